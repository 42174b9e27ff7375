"""The rules by which a fitted model reads a text, which it keeps for good."""

import heapq
import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from supertopics.core.state import SavedState, State
from supertopics.text.boilerplate import Boilerplate, find_boilerplate
from supertopics.text.cleaning import clean
from supertopics.text.languages import LANGUAGE_NAMES, detect_languages, language_code
from supertopics.text.markup import mask_handles, mask_markup, mask_spans
from supertopics.text.mending import mend_characters
from supertopics.text.placeholders import is_placeholder
from supertopics.text.tokenizer import Tokenizer

# Saved with a model. Raise it, and keep the old way, when a change would make a saved model count
# differently. 1 is `cleaning.clean` alone; 2 adds markup, mending, handles and boilerplate.
RULES_VERSION = 2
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
    def learn(
        cls, texts: Sequence[str], language: str = "auto", *, keep_boilerplate: bool = False
    ) -> Self:
        """The rules for these training texts, where there is no `Vectorizer` to ask."""
        spoken = detect_languages(texts) if language == "auto" else [language_code(language)]
        tokenizer = Tokenizer(list(spoken) or ["en"])
        return cls(tokenizer) if keep_boilerplate else cls.with_boilerplate_of(texts, tokenizer)

    @classmethod
    def with_boilerplate_of(cls, texts: Sequence[str], tokenizer: Tokenizer) -> Self:
        """Rules that set aside what `texts` repeat."""
        sample = [mask_handles(mask_markup(text)) for text in sample_texts(texts)]
        return cls(tokenizer, find_boilerplate(sample, tokenizer))

    def mask(self, text: str) -> str:
        """`text` at the same length, with white space over whatever is set aside."""
        if self.version == 1:
            return text
        if self.boilerplate is None:
            return mask_markup(text)
        if is_placeholder(text):
            return " " * len(text)
        text = mask_handles(mask_markup(text))
        return mask_spans(text, self.boilerplate.spans(text)) if self.boilerplate.hashes else text

    def mend(self, text: str) -> str:
        """A masked text, or a part of one, without escapes and damage. Offsets move."""
        text = clean(text if self.version == 1 else mend_characters(text))
        return _SPACES.sub(" ", text) if "  " in text else text

    def clean(self, text: str) -> str:
        """The writer's own words, with their case and punctuation."""
        return self.mend(self.mask(text))

    def export_state(self) -> State:
        """What a model file keeps of the rules."""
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
