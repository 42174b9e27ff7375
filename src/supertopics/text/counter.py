"""Counting a settled vocabulary's terms in streams of words."""

from collections.abc import Iterable, Mapping

import numpy as np
from scipy import sparse

from supertopics.core.arrays import Array, Counts
from supertopics.text.streams import WordStream

_NO_TERM = -1
_SKIPPED = -2  # a stop phrase, or a later word of any phrase


class TermCounter:
    """Matches terms from left to right, longest first. A word is counted once at most."""

    def __init__(
        self,
        columns: Mapping[tuple[str, ...], int],
        n_columns: int,
        stop_phrases: Iterable[tuple[str, ...]] = (),
    ) -> None:
        """`columns` leads from each run of words that spells a term to the term's column."""
        self.n_columns = n_columns
        columns = {**dict.fromkeys(stop_phrases, _SKIPPED), **columns}
        # A trie. Node 0 is a dead end, and each word's number is the node for that word alone.
        words = dict.fromkeys(word for run in columns for word in run)
        self._numbers = {word: number for number, word in enumerate(words, 1)}
        self._stride = len(words) + 1
        node_columns = [_NO_TERM] * self._stride
        edges: dict[int, int] = {}
        for run, column in columns.items():
            node = self._numbers[run[0]]
            for word in run[1:]:
                node = edges.setdefault(
                    node * self._stride + self._numbers[word], len(node_columns)
                )
                if node == len(node_columns):
                    node_columns.append(_NO_TERM)
            node_columns[node] = column
        self._columns = np.array(node_columns, dtype=np.int32)
        self._edges = np.array(sorted(edges), dtype=np.int64)
        self._edge_targets = np.array([edges[edge] for edge in sorted(edges)], dtype=np.int64)
        self._has_edges = np.zeros(len(node_columns), dtype=bool)
        self._has_edges[self._edges // self._stride] = True

    def match(self, stream: WordStream) -> tuple[Array, Array]:
        """Per token, the column of the term that starts there (else negative), and its length."""
        numbers = np.array([self._numbers.get(word, 0) for word in stream.words])[stream.tokens]
        columns = self._columns[numbers]
        lengths = np.ones(len(numbers), dtype=np.int32)
        phrase_columns, phrase_lengths = self._longest_phrases(numbers)
        starts = _without_overlaps(phrase_lengths)
        columns[starts], lengths[starts] = phrase_columns[starts], phrase_lengths[starts]
        for step in range(1, lengths.max()):
            inside = starts[phrase_lengths[starts] > step] + step
            columns[inside] = _SKIPPED
        return columns, lengths

    def count(self, stream: WordStream) -> tuple[Counts, Array]:
        """Texts × terms, and the number of content words in each text that no term took."""
        columns, _ = self.match(stream)
        rows, n_rows = stream.rows(), len(stream.lengths)
        known = columns >= 0
        counts = sparse.csr_matrix(
            (np.ones(np.count_nonzero(known), dtype=np.int32), (rows[known], columns[known])),
            shape=(n_rows, self.n_columns),
        )
        unknown = (columns == _NO_TERM) & stream.is_content[stream.tokens]
        return counts, np.bincount(rows[unknown], minlength=n_rows)

    def _longest_phrases(self, numbers: Array) -> tuple[Array, Array]:
        columns, lengths = np.zeros((2, len(numbers)), dtype=np.int32)
        starts, nodes, length = np.arange(len(numbers)), numbers.astype(np.int64), 1
        # The break that ends a stream is on no edge, so no walk runs past it.
        while (going_on := self._has_edges[nodes]).any():
            starts = starts[going_on]
            edges = nodes[going_on] * self._stride + numbers[starts + length]
            places = np.searchsorted(self._edges, edges).clip(max=len(self._edges) - 1)
            nodes = np.where(self._edges[places] == edges, self._edge_targets[places], 0)
            length += 1
            complete = self._columns[nodes] != _NO_TERM
            columns[starts[complete]] = self._columns[nodes[complete]]
            lengths[starts[complete]] = length
        return columns, lengths


def _without_overlaps(lengths: Array) -> Array:
    starts = np.flatnonzero(lengths)
    chosen, free_from = [], 0
    for start, length in zip(starts.tolist(), lengths[starts].tolist(), strict=True):
        if start >= free_from:
            chosen.append(start)
            free_from = start + length
    return np.array(chosen, dtype=np.intp)
