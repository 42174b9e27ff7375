"""Documents and count tables, laid out as the kernels read them, with padded rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from supertopics.core.arrays import Array, Counts, StoredCounts
from supertopics.core.errors import InputError

# float32 values in a 512-bit register, which is also one cache line.
LANES = 16

Blocks = tuple[int, ...]
# Called between kernel calls; it raises to stop the work.
Check = Callable[[], None]
# Tokens × topics in one call of a kernel: some tens of milliseconds, so a stop is seen at once.
WORK_PER_CALL = 1e8
# float32 counts exactly up to here.
MAX_COUNT = 2**24
# In bytes. A block that straddles two lines takes two loads.
_CACHE_LINE = 64
# Rows of more blocks than this are padded to a multiple of four blocks.
_MOST_EXACT_BLOCKS = 8


def blocks_for(n_topics: int) -> Blocks:
    """A tuple as long as a row has blocks. Long rows come in few sizes, to save compiling."""
    n_blocks = -(-n_topics // LANES)
    return (0,) * (n_blocks if n_blocks <= _MOST_EXACT_BLOCKS else -(-n_blocks // 4) * 4)


def group_of(blocks: Blocks) -> Blocks:
    """The equal parts that a row falls into: fours of blocks if it is long, or else all of them."""
    return blocks if len(blocks) <= _MOST_EXACT_BLOCKS else blocks[:4]


def table(n_rows: int, n_topics: int, values: Array | float = 0.0, kind: Any = np.float32) -> Array:
    """Rows that start on a cache line: `values`, then zeros up to the padded width."""
    width = len(blocks_for(n_topics)) * LANES
    rows = _aligned(n_rows * width, np.dtype(kind)).reshape(n_rows, width)
    if np.ndim(values) or values:
        rows[:, :n_topics] = values
    return rows


def records(n_records: int, **fields: Any) -> Array:
    """Zeroed records that each start on a cache line. A field is a type, or one and a length."""
    layout: Any = {"names": list(fields), "formats": list(fields.values())}
    size = -(-np.dtype(layout, align=True).itemsize // _CACHE_LINE) * _CACHE_LINE
    return _aligned(n_records, np.dtype(layout | {"itemsize": size}, align=True))


def _aligned(n_items: int, kind: np.dtype[Any]) -> Array:
    memory = np.zeros(n_items * kind.itemsize + _CACHE_LINE, dtype=np.uint8)
    skip = -memory.ctypes.data % _CACHE_LINE
    return memory[skip : skip + n_items * kind.itemsize].view(kind)


def spans(starts: Array, size: float, max_rows: int = 2048) -> Iterator[slice]:
    """Consecutive runs of documents with about `size` entries each, given where each starts."""
    n_rows = len(starts) - 1
    by_size = np.searchsorted(starts, np.arange(starts[0], starts[-1], max(int(size), 1)))
    cuts = np.unique(np.concatenate([by_size, np.arange(0, n_rows, max_rows), [n_rows]]))
    return (slice(first, last) for first, last in pairwise(cuts.tolist()))


def bounds(starts: Array, span: slice) -> Array:
    """Where each document of `span` starts, and where the last one ends."""
    return starts[span.start : span.stop + 1]


def whole_counts(counts: Counts) -> Counts:
    """A sampler needs whole tokens: round to the nearest, but keep every word that is present."""
    whole = counts.data
    # Most counts are whole already, and to look at them in parts costs far less than a copy.
    parts = (whole[first : first + 2**14] for first in range(0, len(whole), 2**14))
    if any((np.maximum(np.rint(part), 1) != part).any() for part in parts):
        whole = np.maximum(np.rint(whole), 1)
    return sparse.csr_matrix((whole, counts.indices, counts.indptr), shape=counts.shape)


def document_lengths(counts: Counts) -> Array:
    """Each document's number of whole tokens."""
    if isinstance(counts, StoredCounts):
        return counts.lengths
    return np.asarray(whole_counts(counts) @ np.ones(counts.shape[1]))


def as_shares(topic_counts: Array) -> Array:
    """Rows that sum to 1. An empty document's row stays 0."""
    return np.asarray(topic_counts / np.maximum(topic_counts.sum(axis=1, keepdims=True), 1e-300))


@dataclass(frozen=True)
class Rows:
    """Documents as distinct words and their counts: a CSR matrix in the kernels' own types."""

    starts: Array
    words: Array
    counts: Array

    @classmethod
    def of(cls, counts: Counts) -> "Rows":
        """Counts are clipped to a range in which float32 products stay finite."""
        return cls(
            counts.indptr.astype(np.int64),
            counts.indices.astype(np.uint32),
            np.clip(counts.data, 1e-6, 1e12, out=np.empty(counts.nnz, dtype=np.float32)),
        )


@dataclass(frozen=True)
class Tokens:
    """Documents as one word per token."""

    starts: Array
    words: Array

    @classmethod
    def of(cls, counts: Counts) -> "Tokens":
        """Spell out `counts`, rounded to whole tokens."""
        from supertopics.models.gibbs import kernels

        whole = whole_counts(counts)
        lengths = whole @ np.ones(whole.shape[1])
        if lengths.max(initial=0) >= MAX_COUNT:
            raise InputError(
                f"A document has {lengths.max():,.0f} words, and sLDA takes fewer than "
                f"{MAX_COUNT:,} in each. X should hold word counts."
            )
        starts = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)
        words = np.empty(starts[-1], dtype=np.uint32)
        rows = Rows.of(whole)
        kernels.spell_out(rows.starts, rows.words, rows.counts, words)
        return cls(starts, words)
