"""Texts to passages."""

import re
from array import array
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import regex

from supertopics.core.errors import ModelFileError
from supertopics.text.markup import mask_markup
from supertopics.text.mending import PADDING
from supertopics.text.passages.clauses import LONGEST_BYTES, clauses
from supertopics.text.passages.container import Passages
from supertopics.text.passages.sentences import sentences
from supertopics.text.rules import COVERED, TextRules
from supertopics.text.tokenizer import Tokenizer

# Saved with a model. Raise it, and keep the old rules, when a change would move a boundary.
PASSAGE_RULES = 1

_LINK = re.compile(r"(?:https?://|ftp://|www\.|mailto:)[!#-&(-;=?-~]*(?<![.,;:!?)\]])", re.I)
_LETTER_OR_DIGIT = re.compile(r"[^\W_]")
_EMOJI = regex.compile(r"[\p{Extended_Pictographic}\p{Regional_Indicator}]")
_LEADING = re.compile(r"(?:[\s,，、;:•*>\u200b\ufeff]|[-–—](?!\d))*+")


def split_passages(
    texts: Iterable[str], cleaner: TextRules | None = None, rules: int = PASSAGE_RULES
) -> Passages:
    """Split each text into sentences, and those into clauses at "but" and the like.

    Every letter and digit outside markup, links and what `cleaner` sets aside is in exactly one
    passage. A text is split without regard to the others, in time linear in its length.

    >>> split_passages(["Lovely food, but we waited an hour."]).texts.tolist()
    ['Lovely food', 'but we waited an hour.']
    """
    if rules != PASSAGE_RULES:
        raise ModelFileError(
            f"The model splits passages by version {rules} of the rules, and this release has "
            f"version {PASSAGE_RULES}. Upgrade supertopics."
        )
    cleaner = cleaner or TextRules(Tokenizer(["en"]))
    indptr, starts, ends, cleaned = array("q", [0]), array("q"), array("q"), []
    for text in texts:
        prose, layout, places = _read(text, cleaner)
        for start, end in _spans(layout):
            passage = " ".join(cleaner.mend(prose[start:end]).split())
            if _LETTER_OR_DIGIT.search(passage) or _EMOJI.search(passage):
                starts.append(places[start])
                ends.append(places[end])
                cleaned.append(passage)
        indptr.append(len(cleaned))
    return Passages(np.array(indptr), np.array(starts), np.array(ends), np.array(cleaned, object))


def _read(text: str, cleaner: TextRules) -> tuple[str, str, Sequence[int]]:
    """The prose, the same as it is split, and where each character and its end are in `text`."""
    # The first release's rules leave tags in place, to remove them later.
    masked = mask_markup(text) if cleaner.version == 1 else cleaner.mask(text)
    places: Sequence[int] = range(len(text) + 1)
    if cleaner.version < 3:
        prose = _prose(masked)
        return prose, prose, places
    if PADDING in masked:
        places = [place for place, character in enumerate(masked + " ") if character != PADDING]
    prose = _prose(masked.replace(PADDING, ""))
    # A covered detail is no row of bullets.
    return prose, COVERED.sub(lambda run: "#" * len(run[0]), prose), places


def _prose(text: str) -> str:
    text = text.replace("&nbsp;", " " * len("&nbsp;"))
    if "://" in text or "www." in text or "WWW." in text or "mailto:" in text:
        return _LINK.sub(lambda link: " " * len(link[0]), text)
    return text


def _spans(text: str) -> list[tuple[int, int]]:
    """Emoji join the passage before them, and stand alone only in a text without words."""
    spans: list[tuple[int, int]] = []
    wordless = []
    for start, end in _trimmed_clauses(text):
        if _LETTER_OR_DIGIT.search(text, start, end):
            spans.append((start, end))
        elif _EMOJI.search(text, start, end):
            if spans and _fits(text, spans[-1][0], end):
                spans[-1] = spans[-1][0], end
            else:
                wordless.append((start, end))
    return spans or wordless


def _fits(text: str, start: int, end: int) -> bool:
    short = end - start <= LONGEST_BYTES
    return short and len(text[start:end].encode(errors="replace")) <= LONGEST_BYTES


def _trimmed_clauses(text: str) -> Iterator[tuple[int, int]]:
    for sentence in sentences(text):
        for start, end in clauses(text, *sentence):
            leading = _LEADING.match(text, start, end)
            start = leading.end() if leading else start
            yield start, start + len(text[start:end].rstrip().rstrip(",，、•–—- ").rstrip())
