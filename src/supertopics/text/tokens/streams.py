"""Batches of texts as arrays of word numbers, and the counts of terms in them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from itertools import chain, count

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from supertopics.core import progress
from supertopics.core.arrays import Array, Counts, ragged_positions
from supertopics.text.cleaning.characters import PARAGRAPH_BREAK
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
    distinct, chunks, ends = _numbered_chunks(texts)
    split = []
    for chunk in distinct:
        own = remembered.get(chunk)
        if own is None:
            own = tokenizer.chunk_words(chunk)
            if len(chunk) <= _LONGEST_REMEMBERED_CHUNK:
                remembered[chunk] = own
        split.append(own)

    words = sorted(set(chain.from_iterable(split)))
    numbers = map(dict(zip(words, count())).__getitem__, chain.from_iterable(split))
    chunk_words = np.fromiter(numbers, np.min_scalar_type(len(words)))
    chunk_sizes = np.fromiter(map(len, split), np.int64)
    sizes = chunk_sizes[chunks]
    tokens = chunk_words[ragged_positions(np.cumsum(chunk_sizes)[chunks] - sizes, sizes)]
    is_content = np.array([word not in stop_words and is_wordlike(word) for word in words])
    return WordStream(words, is_content, tokens, np.diff(np.cumsum(sizes)[ends - 1], prepend=0))


def _numbered_chunks(texts: Iterable[str]) -> tuple[list[str], Array, Array]:
    """The distinct runs of text between spaces, which each use is, and where each text's end.

    A paragraph break and the end of a text count as full stops.
    """
    stopped = [text.replace(PARAGRAPH_BREAK, " . ") + " ." for text in texts]
    # Arrow's own pool would keep this memory from the rest of the fit.
    pool = {"memory_pool": pa.system_memory_pool()}
    by_text = pc.utf8_split_whitespace(pa.array(stopped, pa.large_string(), **pool), **pool)
    chunks = pc.dictionary_encode(by_text.values, **pool)
    return chunks.dictionary.to_pylist(), chunks.indices.to_numpy(), by_text.offsets.to_numpy()[1:]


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
