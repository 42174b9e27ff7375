"""Documents as the page shows them: a row number, an id and a short excerpt."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from supertopics.core.arrays import Array

Span = tuple[int, int, int]
Annotate = Callable[[str], tuple[str, list[Span]]]

_SEARCHED_CHARACTERS = 30_000
_ID_LENGTH = 80


@dataclass(frozen=True)
class Quoter:
    """Without `texts`, documents are only referred to."""

    texts: Sequence[str] | None
    ids: Sequence[str] | None
    annotate: Annotate
    row_numbers: Array
    length: int

    def document(self, row: int, weights: Mapping[int, float] | None = None) -> dict[str, Any]:
        """The passage where the vocabulary columns in `weights` weigh most, or else the opening."""
        identifier = None if self.ids is None else self.ids[row]
        return {
            "row": int(self.row_numbers[row]),
            "id": str(identifier)[:_ID_LENGTH] if identifier else None,
            "quote": None if self.texts is None else self._excerpt(self.texts[row], weights or {}),
        }

    def _excerpt(self, text: str, weights: Mapping[int, float]) -> list[str]:
        """Pieces that alternate between plain and highlighted, starting with a plain one."""
        cleaned, spans = self.annotate(text[:_SEARCHED_CHARACTERS])
        spans = [span for span in spans if span[2] in weights]
        # Scripts of wide characters say as much in half as many.
        wide = sum(ord(character) >= 0x2E80 for character in cleaned[:100]) > 30
        start, end = _passage(cleaned, spans, weights, self.length // 2 if wide else self.length)
        pieces, reached = [], start
        for first, last, _ in spans:
            if reached <= first and last <= end:
                pieces += [cleaned[reached:first], cleaned[first:last]]
                reached = last
        pieces.append(
            cleaned[reached:end].rstrip() + ("\N{NO-BREAK SPACE}…" if end < len(cleaned) else "")
        )
        pieces[0] = ("… " if start else "") + pieces[0].lstrip()
        return pieces


def typical_rows(shares: Array, n_words: Array, limit: int) -> Array:
    """Rows with the most of one topic. A handful of words is weak evidence, so it counts less."""
    merit = shares * n_words / (n_words + 5)
    rows = np.argsort(-merit, kind="stable")[: 50 * limit]
    rows = rows[n_words[rows] > 0]
    # Copies of one text have the same merit.
    return np.asarray(rows[np.sort(np.unique(merit[rows], return_index=True)[1])][:limit])


def _passage(
    text: str, spans: list[Span], weights: Mapping[int, float], length: int
) -> tuple[int, int]:
    if len(text) <= length:
        return 0, len(text)
    start = 0
    if spans:
        lead_in = length // 5
        starts = np.array([span[0] for span in spans])
        ends = np.searchsorted(starts, starts + length - lead_in)
        merits = [
            sum(weights[column] for column in {span[2] for span in spans[first:last]})
            for first, last in enumerate(ends)
        ]
        anchor = min(int(starts[np.argmax(merits)]), len(text) - length + lead_in)
        start = _clean_start(text, anchor, lead_in)
    end = min(start + length, len(text))
    space = text.rfind(" ", end - 25, end + 1)
    return start, space if end < len(text) and space > start else end


def _clean_start(text: str, anchor: int, reach: int) -> int:
    """Shortly before `anchor`: the start of a sentence if there is one, or else of a word."""
    earliest = anchor - reach
    if earliest <= 0:
        return 0
    sentence = max(text.rfind(stop, earliest, anchor) for stop in (". ", "? ", "! ", "。", "\n"))
    return 1 + (sentence if sentence >= 0 else max(text.find(" ", earliest, anchor), earliest - 1))
