"""Which texts the page quotes, and the excerpts that it shows of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from supertopics.core.arrays import Array
from supertopics.core.corpus import Corpus
from supertopics.core.predictions import SENTIMENTS, AssignedPassages
from supertopics.core.themes import Themes
from supertopics.evaluation.themes.evidence import Outcomes
from supertopics.report.data import Document, Excerpt
from supertopics.report.formats import shorten
from supertopics.text.cleaning.personal import mask_personal

Clean = Callable[[str], str]

N_EXCERPTS = 20
# No page has room for the excerpts of more topics, so the smaller ones keep a few.
_MANY_TOPICS, _N_FEW = 500, 2
# In characters: three lines of a list, two on the first screen, and about a page to unfold.
_QUOTE_LENGTH, _EXAMPLE_LENGTH, _LONGER_LENGTH = 260, 150, 3000
_ID_LENGTH = 80
# How far back a cut may move to spare a word.
_WORD = 25
_BEFORE, _AFTER = "… ", "\N{NO-BREAK SPACE}…"


@dataclass(frozen=True)
class Quoter:
    """Where the corpus has no texts, documents are only referred to."""

    corpus: Corpus
    clean: Clean
    length: int = _QUOTE_LENGTH

    def opening(self, row: int) -> Document:
        """The start of a text and, where that was cut, a `longer` part for the reader to unfold."""
        if self.corpus.texts is None:
            return self._quoting(row, None)
        whole = self.clean(self.corpus.texts[row][: 10 * _LONGER_LENGTH]).strip()
        end = _clean_end(whole, 0, _in_script(whole, self.length))
        if end == len(whole):
            return self._quoting(row, [whole])
        document = self._quoting(row, [whole[:end] + _AFTER])
        return replace(document, longer=shorten(whole, _LONGER_LENGTH))

    def around(self, row: int, spans: Sequence[tuple[int, int]]) -> Document:
        """The text around the first of `spans`, with all of them that fit highlighted."""
        if self.corpus.texts is None or not spans:
            return replace(self.opening(row), longer="")
        text = self.corpus.texts[row]
        start, end = _around(text, spans[0], _in_script(text, self.length))
        pieces, reached = [], start
        for first, last in sorted(spans):
            if reached <= first < end:
                pieces += [text[reached:first], text[first : (reached := min(last, end))]]
        pieces = [self._readable(piece) for piece in (*pieces, text[reached:end])]
        pieces[0] = _BEFORE * bool(text[:start].strip()) + pieces[0].lstrip()
        pieces[-1] = pieces[-1].rstrip() + _AFTER * bool(text[end:].strip())
        return self._quoting(row, pieces)

    def _quoting(self, row: int, quote: list[str] | None) -> Document:
        shown = str(self.corpus.ids[row])[:_ID_LENGTH] if self.corpus.ids else ""
        # The page is passed on. Where an id may be a person's address or number, the row will do.
        public = shown if shown and mask_personal(shown) == shown else None
        return Document(int(self.corpus.positions[row]) + 1, public, quote)

    def _readable(self, piece: str) -> str:
        """Without markup, and still apart from its neighbours."""
        before, after = (" " * end.isspace() for end in (piece[:1], piece[-1:]))
        return before + self.clean(piece).strip() + after if piece.strip() else before


def draw_excerpts(
    quoter: Quoter,
    mentions: Array,
    passages: AssignedPassages | None,
    outcomes: Outcomes,
    themes: Themes,
) -> list[list[Excerpt]]:
    """For each topic and sentiment, the texts that come first in one random order of all rows.

    The first of several such samples are a random sample of their union, so topics can be merged
    without the texts. A correction changes only the excerpts that it bears on.
    """
    order = np.random.default_rng(0).permutation(len(mentions))
    small = np.argsort(-np.count_nonzero(mentions, axis=0), kind="stable")[_MANY_TOPICS:]
    passages, drawn = passages or AssignedPassages.none(), []
    place, topic_of, confidence = passages.entries()
    row_of, tones = passages.row[place], passages.sentiment_names()[place]

    def excerpt(lot: int, topic: int, sentiment: str) -> Excerpt:
        row = int(order[lot])
        own = np.arange(*np.searchsorted(row_of, [row, row + 1]))
        own = own[(topic_of[own] == topic) & ((tones[own] == sentiment) | (not sentiment))]
        best = place[own[np.argsort(-confidence[own], kind="stable")]]
        spans = zip(passages.start[best].tolist(), passages.end[best].tolist(), strict=True)
        found = vars(quoter.around(row, list(spans)))
        return Excerpt(**found, sentiment=sentiment, lot=lot, outcome=_outcome(outcomes, row))

    for k, topic in enumerate(themes):
        column, n = mentions[order, k].astype(np.uint8), _N_FEW if k in small else N_EXCERPTS
        bits = {s: 1 << bit for bit, s in enumerate(SENTIMENTS)} if topic.sentiment else {"": 255}
        lots = {s: np.flatnonzero(column & bit)[:n].tolist() for s, bit in bits.items()}
        drawn.append([excerpt(lot, k, s) for s, own in lots.items() for lot in own])
    return drawn


def best_passage(excerpts: list[Excerpt], sentiment: str) -> str:
    """Of those with this sentiment, the one that is neither a fragment nor too long to show."""
    quotes = (each.quote or [] for each in excerpts if each.sentiment == sentiment)
    found = [piece.strip() for quote in quotes for piece in quote[1::2] or quote]
    return min(found, key=lambda piece: abs(len(piece) - _EXAMPLE_LENGTH // 2), default="")


def as_example(passage: str) -> str:
    """Cut to fit the first screen."""
    return shorten(passage, _EXAMPLE_LENGTH)


def _outcome(outcomes: Outcomes, row: int) -> object:
    if not outcomes.labelled[row]:
        return None
    if outcomes.values.dtype != bool:
        return float(outcomes.values[row, 0])
    return [outcomes.labels[n] for n in np.flatnonzero(outcomes.values[row])]


def _in_script(text: str, length: int) -> int:
    """Scripts of wide characters say as much in half as many."""
    wide = sum(ord(character) >= 0x2E80 for character in text[:100]) > 30
    return length // 2 if wide else length


def _around(text: str, passage: tuple[int, int], length: int) -> tuple[int, int]:
    """A stretch of about `length` characters that holds as much of the passage as it can."""
    if len(text) <= length:
        return 0, len(text)
    first, last = passage
    spare = max(length - (last - first), 0)
    start = (
        _clean_start(text, first, max(spare // 2, spare - (len(text) - last))) if spare else first
    )
    end = _clean_end(text, start, length)
    return start, max(end, last) if last <= start + length else end


def _clean_end(text: str, start: int, length: int) -> int:
    """About `length` after `start`, at the end of a word if there is one near."""
    end = min(start + length, len(text))
    space = text.rfind(" ", max(end - _WORD, 0), end + 1)
    return space if end < len(text) and space > start else end


def _clean_start(text: str, anchor: int, reach: int) -> int:
    """Shortly before `anchor`: the start of a sentence if there is one, or else of a word."""
    earliest = anchor - reach
    if earliest <= 0:
        return 0
    sentence = max(text.rfind(stop, earliest, anchor) for stop in (". ", "? ", "! ", "。", "\n"))
    return 1 + (sentence if sentence >= 0 else max(text.find(" ", earliest, anchor), earliest - 1))
