"""Which texts the page quotes for a topic, and the excerpts that it shows of them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import scipy

from supertopics.core.arrays import Array
from supertopics.core.predictions import SENTIMENTS, AssignedPassages
from supertopics.evaluation.scored import ScoredCorpus
from supertopics.report.data import Document, TypicalText
from supertopics.text.cleaning.personal import mask_personal

Span = tuple[int, int, int]
Annotate = Callable[[str], tuple[str, list[Span]]]

_SEARCHED_CHARACTERS = 30_000
_ID_LENGTH = 80
# What a reader can unfold of a text: about a page, so that the report stays small.
_LONGER_LENGTH = 4000
# How far back a cut may move to spare a word.
_WORD = 25
_BEFORE, _AFTER = "… ", "\N{NO-BREAK SPACE}…"
# Looking at this many times the texts that are wanted leaves enough once copies are skipped.
_SPARE = 50
# A passage of so many characters, or a text of so many words, has half the merit of a long one.
_SHORT_PASSAGE, _SHORT_TEXT = 12, 5


@dataclass(frozen=True)
class Quoter:
    """Without `texts`, documents are only referred to."""

    texts: Sequence[str] | None
    ids: Sequence[str] | None
    annotate: Annotate
    row_numbers: Array
    length: int

    def document(self, row: int, weights: Mapping[int, float] | None = None) -> Document:
        """The passage where the vocabulary columns in `weights` weigh most, or else the opening."""
        quote = None if self.texts is None else self._excerpt(self.texts[row], weights or {})
        return self._quoting(row, quote)

    def opening(self, row: int) -> Document:
        """The start of a text and, where that was cut, a `longer` part for the reader to unfold."""
        document = self.document(row)
        if self.texts is not None and document.quote and document.quote[-1].endswith(_AFTER):
            cleaned = self.annotate(self.texts[row][:_SEARCHED_CHARACTERS])[0].strip()
            cut = len(cleaned) > _LONGER_LENGTH
            return replace(document, longer=cleaned[:_LONGER_LENGTH] + _AFTER * cut)
        return document

    def passages(self, row: int, best: tuple[int, int], spans: Array) -> Document:
        """The text around the passage `best`, with those of `spans` that fit highlighted.

        Offsets are into the user's own text, and `spans` are in order and include `best`.
        """
        if self.texts is None:
            return self.document(row)
        text = self.texts[row]
        start, end = _around(text, best, _in_script(text, self.length))
        pieces, reached = [], start
        for first, last in spans.tolist():
            if reached <= first < end:
                pieces += [text[reached:first], text[first : (reached := min(last, end))]]
        pieces = [self._readable(piece) for piece in (*pieces, text[reached:end])]
        pieces[0] = _BEFORE * bool(text[:start].strip()) + pieces[0].lstrip()
        pieces[-1] = pieces[-1].rstrip() + _AFTER * bool(text[end:].strip())
        return self._quoting(row, pieces)

    def _quoting(self, row: int, quote: list[str] | None) -> Document:
        identifier = None if self.ids is None else self.ids[row]
        shown = str(identifier)[:_ID_LENGTH] if identifier else None
        # The page is passed on. Where an id may be a person's address or number, the row will do.
        private = shown is not None and mask_personal(shown) != shown
        return Document(int(self.row_numbers[row]), None if private else shown, quote)

    def _readable(self, piece: str) -> str:
        """Without markup, and still apart from its neighbours."""
        before, after = (" " * end.isspace() for end in (piece[:1], piece[-1:]))
        return before + self.annotate(piece)[0].strip() + after if piece.strip() else before

    def _excerpt(self, text: str, weights: Mapping[int, float]) -> list[str]:
        """Pieces that alternate between plain and highlighted, starting with a plain one."""
        cleaned, spans = self.annotate(text[:_SEARCHED_CHARACTERS])
        spans = [span for span in spans if span[2] in weights]
        start, end = _densest(cleaned, spans, weights, _in_script(cleaned, self.length))
        pieces, reached = [], start
        for first, last, _ in spans:
            if reached <= first and last <= end:
                pieces += [cleaned[reached:first], cleaned[first:last]]
                reached = last
        pieces.append(cleaned[reached:end].rstrip() + _AFTER * (end < len(cleaned)))
        pieces[0] = _BEFORE * bool(start) + pieces[0].lstrip()
        return pieces


class TypicalTexts:
    """Quotes a corpus's texts, each with its share of the topic and its own outcome."""

    def __init__(self, scored: ScoredCorpus, quoter: Quoter) -> None:
        self._scored, self._quoter, self._n_words = scored, quoter, scored.corpus.n_words

    def of(
        self, topic: int, sentiment: str, words: Mapping[int, float], limit: int
    ) -> list[TypicalText]:
        """`words` weighs the vocabulary columns to highlight if the topic has no passage."""
        passages, shares = self._scored.passages, self._scored.predictions.shares[:, topic]
        found = []
        if passages is not None:
            found = list(
                islice(self._by_passages(passages, _own(passages, topic, sentiment)), limit)
            )
        # Words alone would not bear a sentiment out.
        if not found and not sentiment:
            rows = self._by_share(shares)[:limit]
            found = [(row, self._quoter.document(row, words)) for row in rows]
        target = self._scored.corpus.target
        return [
            TypicalText(**vars(document), share=shares[row], outcome=target and target.values[row])
            for row, document in found
        ]

    def _by_passages(
        self, passages: AssignedPassages, own: Array
    ) -> Iterator[tuple[int, Document]]:
        """The most typical first, and one of any that share their wording, text or group."""
        corpus = self._scored.corpus
        assert corpus.texts is not None
        rows, spans = passages.row[own], np.column_stack([passages.start[own], passages.end[own]])
        typicality = passages.probability if passages.typicality is None else passages.typicality
        # A longer passage would leave no room to show the text around it.
        length, longest = np.diff(spans).ravel(), self._quoter.length / 2
        fit = length / (length + _SHORT_PASSAGE) * np.minimum(longest / np.maximum(length, 1), 1)
        # Models measure typicality on scales of their own, so only its order counts.
        merit = scipy.stats.rankdata(typicality[own], method="max") * fit
        seen: set[tuple[str, object]] = set()
        for place in np.argsort(-merit, kind="stable")[: _SPARE * _SPARE]:
            row, (start, end) = int(rows[place]), spans[place].tolist()
            keys = {
                ("wording", corpus.texts[row][start:end].casefold()),
                ("text", row if corpus.copies is None else corpus.copies[row]),
                ("group", row if corpus.groups is None else corpus.groups[row]),
            }
            if seen.isdisjoint(keys):
                seen |= keys
                yield row, self._quoter.passages(row, (start, end), spans[rows == row])

    def _by_share(self, shares: Array) -> Array:
        merit = shares * self._n_words / (self._n_words + _SHORT_TEXT)
        rows = np.argsort(-merit, kind="stable")[: _SPARE * _SPARE]
        rows = rows[self._n_words[rows] > 0]
        # Copies of one text have the same merit.
        return np.asarray(rows[np.sort(np.unique(merit[rows], return_index=True)[1])])


def _own(passages: AssignedPassages, topic: int, sentiment: str) -> Array:
    """Those with the topic's sentiment that are mainly about it or, for want of any, mention it."""
    fits = np.ones(len(passages.row), dtype=bool)
    if sentiment and passages.sentiment is not None:
        fits = passages.sentiment == SENTIMENTS.index(sentiment)
    if len(main := np.flatnonzero(fits & (passages.topic == topic))):
        return main
    mentioning, topics, _ = passages.entries()
    return np.asarray(mentioning[(topics == topic) & fits[mentioning]])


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


def _densest(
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
    return start, _clean_end(text, start, length)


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
