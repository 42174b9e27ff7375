"""The rules by which a fitted model reads a text, which it keeps for good."""

import heapq
import re
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from supertopics.core.state import SavedState, State
from supertopics.text.cleaning.boilerplate import Boilerplate, find_boilerplate, says_anything
from supertopics.text.cleaning.captions import caption_spans, find_captions
from supertopics.text.cleaning.characters import (
    PADDING,
    between_padding,
    clean,
    mend_as_version_2,
    mend_in_place,
)
from supertopics.text.cleaning.languages import (
    LANGUAGE_NAMES,
    in_other_language,
)
from supertopics.text.cleaning.markup import (
    is_placeholder,
    mask_formatting,
    mask_handles,
    mask_headers,
    mask_markup,
    mask_spans,
)
from supertopics.text.cleaning.personal import COVER, mask_personal
from supertopics.text.cleaning.quoting import find_markers, quoted_mail, translators_additions
from supertopics.text.tokens.tokenizer import Tokenizer

# Saved with a model. Raise it, and keep the old way, when a change would make a saved model count
# differently. 1 is `characters.clean` alone; 2 adds markup, mending, handles and boilerplate;
# 3 mends first, covers personal details, and sets aside quoted mail, captions and the originals of
# translations.
RULES_VERSION = 3
# One alone is a bullet.
COVERED = re.compile(f"{COVER}++@{COVER}++|{COVER}{{2,}}")
_COVERED_LINK = re.compile(rf"(?:https?://|www\.)[!-~]{{0,2000}}+{COVER}[!-~{COVER}]*+")
_STAND_IN = re.compile("0@0*")
# Boilerplate is looked for in at most so many texts and characters, whatever the corpus's size.
_SAMPLE_TEXTS, _SAMPLE_CHARACTERS = 3_000, 1_000_000
_FEWEST_SAMPLED = 400
_SPACES = re.compile("  +")


@dataclass(frozen=True)
class TextRules:
    """How to clean a text and split it into words.

    `boilerplate` is None where the user keeps it, and handles and placeholders with it.
    """

    tokenizer: Tokenizer
    boilerplate: Boilerplate | None = None
    version: int = RULES_VERSION

    @classmethod
    def with_boilerplate_of(cls, texts: Sequence[str], tokenizer: Tokenizer) -> Self:
        """Rules that set aside what `texts` repeat."""
        mended = (_covered_and_mended(text).replace(PADDING, "") for text in sample_texts(texts))
        sample = [_mask_mail(_with_stand_ins(text)) for text in mended]
        captions = find_captions(sample, tokenizer)
        uncaptioned = [mask_spans(text, caption_spans(text, captions)) for text in sample]
        markers = find_markers(uncaptioned)
        own = [_mask_translation(text, markers) for text in uncaptioned]
        lines = find_boilerplate(own, tokenizer)
        shown = (_STAND_IN.sub(lambda run: COVER * len(run[0]), line) for line in lines.examples)
        examples = tuple(line for line in shown if line.strip(COVER))
        return cls(tokenizer, replace(lines, examples=examples, captions=captions, markers=markers))

    def mask(self, text: str) -> str:
        """`text` at the same length, with white space over whatever is set aside.

        Personal details are covered, and damaged characters are mended and padded.
        """
        if self.version >= 3:
            return between_padding(self._screen, _covered_and_mended(text))
        if self.version == 1:
            return text
        if self.boilerplate is None:
            return mask_markup(text)
        if is_placeholder(text):
            return " " * len(text)
        text = mask_handles(mask_markup(text))
        return mask_spans(text, self.boilerplate.spans(text)) if self.boilerplate.hashes else text

    def mend(self, text: str) -> str:
        """A masked text, or a part of one, without padding, escapes and damage. Offsets move."""
        if self.version > 1:
            text = mend_as_version_2(text) if self.version == 2 else text.replace(PADDING, "")
        text = clean(text)
        return _SPACES.sub(" ", text) if "  " in text else text

    def clean(self, text: str) -> str:
        """The writer's own words, with their case and punctuation."""
        return self.mend(self.mask(text))

    def export_state(self) -> State:
        return {
            "tokenizer": self.version,
            "languages": list(self.tokenizer.languages),
            "boilerplate": self.boilerplate and self.boilerplate.export_state(),
        }

    @classmethod
    def from_state(cls, state: SavedState) -> Self:
        """The rules that `export_state` wrote, in this release or an earlier one."""
        version, languages = state.value("tokenizer", int), state.strings("languages")
        if not 1 <= version <= RULES_VERSION:
            raise state.damaged("tokenizer", "is of a version that this release doesn't have")
        if not languages or not set(languages) <= set(LANGUAGE_NAMES):
            raise state.damaged("languages", "doesn't name known languages")
        if not state.has("boilerplate"):
            return cls(Tokenizer(languages), None, version)
        boilerplate = Boilerplate.from_state(state.section("boilerplate"))
        return cls(Tokenizer(languages), boilerplate, version)

    def _screen(self, text: str) -> str:
        masked = _with_stand_ins(text)
        if self.boilerplate is None:
            masked = mask_headers(mask_formatting(masked))
        elif is_placeholder(text):
            return " " * len(text)
        else:
            masked = _mask_mail(masked)
            masked = _unless_all(masked, caption_spans(masked, self.boilerplate.captions))
            masked = _mask_translation(masked, self.boilerplate.markers)
            if self.boilerplate.hashes:
                masked = _unless_all(masked, self.boilerplate.spans(masked))
        if COVER not in text:
            return masked
        pairs = zip(text, masked, strict=True)
        return "".join(new if new.isspace() else old for old, new in pairs)


def _covered_and_mended(text: str) -> str:
    covered = mask_personal(text)
    mended = mend_in_place(covered)
    # The damage may have hidden an address.
    return mended if mended == covered else between_padding(mask_personal, mended)


def _with_stand_ins(text: str) -> str:
    """With an address for each covered detail, since mail and signatures are told by theirs."""
    if COVER not in text:
        return text
    text = _COVERED_LINK.sub(lambda link: " " * len(link[0]), text)
    return COVERED.sub(lambda run: "0@".ljust(len(run[0]), "0"), text)


def _mask_mail(text: str) -> str:
    marked_up, text = text, mask_formatting(text)
    own = mask_spans(text, quoted_mail(text, marked_up))
    masked = mask_handles(mask_headers(own))
    return masked if own is text or says_anything(masked) else mask_handles(mask_headers(text))


def _mask_translation(text: str, markers: frozenset[str]) -> str:
    return _unless_all(text, translators_additions(text, markers, in_other_language))


def _unless_all(text: str, spans: Iterable[tuple[int, int]]) -> str:
    """Boilerplate is what comes with a text, so it is never the whole of one."""
    masked = mask_spans(text, spans)
    return masked if masked is text or says_anything(masked) else text


def sample_texts(texts: Sequence[str]) -> list[str]:
    """Distinct texts, chosen by hash so that the order of the rows doesn't matter."""
    hashed = {zlib.crc32(text.encode(errors="ignore")): text for text in texts if text}
    sample, size = [], 0
    for key in heapq.nsmallest(_SAMPLE_TEXTS, hashed):
        sample.append(hashed[key])
        size += len(hashed[key])
        if size > _SAMPLE_CHARACTERS and len(sample) >= _FEWEST_SAMPLED:
            break
    return sample
