"""Batches of texts as arrays of word numbers, and the counts of terms in them."""

import itertools
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from supertopics.core import progress
from supertopics.core.arrays import Array, Counts, ragged_positions
from supertopics.text.cleaning.rules import TextRules
from supertopics.text.tokens.tokenizer import Tokenizer, is_wordlike

_BATCH_CHARACTERS = 4_000_000
_REMEMBERED_CHUNKS = 300_000
# Longer chunks, such as Chinese sentences, seldom come twice.
_LONGEST_REMEMBERED_CHUNK = 30

_NO_TERM = -1
_SKIPPED = -2  # a stop phrase, or a later word of any phrase


@dataclass(frozen=True)
class WordStream:
    """Consecutive texts, each followed by a break."""

    words: list[str]  # sorted, so BREAK is number 0
    is_content: Array  # per word: neither a stop word, nor a number or the like
    tokens: Array  # positions in `words`
    lengths: Array  # tokens per text

    def rows(self) -> Array:
        """The text that each token belongs to."""
        return np.repeat(np.arange(len(self.lengths), dtype=np.int32), self.lengths)

    def without(self, stop_words: Set[str]) -> "WordStream":
        """The same texts, where these are no content words either."""
        return replace(self, is_content=self.is_content & [w not in stop_words for w in self.words])


def read_streams(
    texts: Sequence[str], rules: TextRules, stop_words: Set[str], *, cleaned: bool = False
) -> Iterator[WordStream]:
    """Texts as streams, a few megabytes of them at a time. They are raw unless `cleaned`."""
    remembered: dict[str, tuple[str, ...]] = {}
    with progress.task("Reading words", len(texts)) as advance:
        for batch in batches(texts):
            if len(remembered) > _REMEMBERED_CHUNKS:
                remembered.clear()
            texts_read = batch if cleaned else map(rules.clean, batch)
            yield _read_batch(texts_read, rules.tokenizer, stop_words, remembered)
            advance(len(batch))


def batches(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    """Consecutive texts, a few megabytes at a time."""
    start = size = 0
    for end, text in enumerate(texts, 1):
        size += len(text) + 1
        if size >= _BATCH_CHARACTERS or end == len(texts):
            yield texts[start:end]
            start, size = end, 0


def _read_batch(
    texts: Iterable[str],
    tokenizer: Tokenizer,
    stop_words: Set[str],
    remembered: dict[str, tuple[str, ...]],
) -> WordStream:
    # Python touches each chunk once to number it, and splits only the distinct ones.
    chunk_numbers = _numbering()
    chunks, last_chunks = array("i"), []
    for text in texts:
        chunks.extend(map(chunk_numbers.__getitem__, tokenizer.chunks(text)))
        last_chunks.append(len(chunks))
        chunks.append(chunk_numbers["."])

    word_numbers = _numbering()
    chunk_words, chunk_sizes = array("i"), array("i")
    for chunk in chunk_numbers:
        words = remembered.get(chunk)
        if words is None:
            words = tokenizer.chunk_words(chunk)
            if len(chunk) <= _LONGEST_REMEMBERED_CHUNK:
                remembered[chunk] = words
        chunk_words.extend(map(word_numbers.__getitem__, words))
        chunk_sizes.append(len(words))

    sizes = np.asarray(chunk_sizes)[chunks]
    starts = np.cumsum(chunk_sizes)[chunks] - sizes
    tokens = np.asarray(chunk_words)[ragged_positions(starts, sizes)]
    lengths = np.diff(np.cumsum(sizes)[last_chunks], prepend=0)
    return _sorted_stream(word_numbers, tokens, lengths, stop_words)


def _numbering() -> defaultdict[str, int]:
    return defaultdict(itertools.count().__next__)


def _sorted_stream(
    numbers: dict[str, int], tokens: Array, lengths: Array, stop_words: Set[str]
) -> WordStream:
    words = sorted(numbers)
    places = np.empty(len(words), dtype=np.min_scalar_type(len(words)))
    places[[numbers[word] for word in words]] = np.arange(len(words))
    is_content = np.array([word not in stop_words and is_wordlike(word) for word in words])
    return WordStream(words, is_content, places[tokens], lengths)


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

    def match(self, stream: WordStream) -> Array:
        """Per token, the column of the term that starts there, or else a negative number."""
        numbers = np.array([self._numbers.get(word, 0) for word in stream.words])[stream.tokens]
        columns = self._columns[numbers]
        phrase_columns, phrase_lengths = self._longest_phrases(numbers)
        starts = _without_overlaps(phrase_lengths)
        columns[starts] = phrase_columns[starts]
        for step in range(1, phrase_lengths.max()):
            inside = starts[phrase_lengths[starts] > step] + step
            columns[inside] = _SKIPPED
        return np.asarray(columns)

    def count(self, stream: WordStream) -> tuple[Counts, Array]:
        """Texts × terms, and the number of content words in each text that no term took."""
        columns = self.match(stream)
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
