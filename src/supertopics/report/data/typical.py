"""The texts that show each topic best: by its passages or, for want of those, by its words."""

from collections.abc import Iterator, Mapping
from itertools import islice

import numpy as np
import scipy

from supertopics.core.arrays import Array
from supertopics.core.predictions import AssignedPassages
from supertopics.evaluation.scored import ScoredCorpus
from supertopics.report.data.plain import Data
from supertopics.report.data.quotes import Quoter

# Looking at this many times the texts that are wanted leaves enough once copies are skipped.
_SPARE = 50
# A passage of so many characters, or a text of so many words, has half the merit of a long one.
_SHORT_PASSAGE, _SHORT_TEXT = 12, 5


class TypicalTexts:
    """Quotes a corpus's texts, each with its share of the topic and its own outcome."""

    def __init__(self, scored: ScoredCorpus, quoter: Quoter) -> None:
        self._scored, self._quoter, self._n_words = scored, quoter, scored.corpus.n_words

    def of(self, topic: int, words: Mapping[int, float], limit: int) -> list[Data]:
        """`words` weighs the vocabulary columns to highlight if the topic has no passage."""
        passages, shares = self._scored.passages, self._scored.predictions.shares[:, topic]
        found = [] if passages is None else list(islice(self._by_passages(passages, topic), limit))
        if not found:
            found = [
                (row, self._quoter.document(row, words)) for row in self._by_share(shares)[:limit]
            ]
        target = self._scored.corpus.target
        return [
            document
            | {"share": shares[row], "outcome": None if target is None else target.values[row]}
            for row, document in found
        ]

    def _by_passages(self, passages: AssignedPassages, topic: int) -> Iterator[tuple[int, Data]]:
        """The most typical first, and one of any that share their wording, text or group."""
        corpus, own = self._scored.corpus, np.flatnonzero(passages.topic == topic)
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
