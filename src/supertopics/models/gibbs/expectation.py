"""Eq. 4 on expected counts. A few documents are done before the compiler could even be loaded."""

import sys
from typing import Any

import numpy as np
from scipy import sparse

from supertopics.core.arrays import Array
from supertopics.models.gibbs.count_tables import Rows, blocks_for
from supertopics.models.gibbs.sweep_inputs import LANES

# More rounds no longer change a prediction's error.
N_ROUNDS = 12
# Distinct words of documents × topics, up to which NumPy takes less time than loading Numba.
_MOST_PLAIN_WORK = 2**19


def expect(
    rows: Rows, usage: Array, inverse_sizes: Array, alphas: Array, beta: Any
) -> tuple[Array, Array]:
    """`kernels.expect`'s `expected` and `mixtures`. Both ways give the same bits."""
    loaded = f"{__package__}.kernels" in sys.modules
    small = len(rows.words) * usage.shape[1] <= _MOST_PLAIN_WORK
    way = in_numpy if small and not loaded else compiled
    return way(rows, usage, inverse_sizes, alphas, beta)


def compiled(
    rows: Rows, usage: Array, inverse_sizes: Array, alphas: Array, beta: Any
) -> tuple[Array, Array]:
    """One document after another."""
    from supertopics.models.gibbs import kernels

    expected, mixtures = np.empty((2, len(rows.starts) - 1, usage.shape[1]), np.float32)
    blocks, documents = blocks_for(usage.shape[1]), (rows.starts, rows.words, rows.counts)
    model = (usage, inverse_sizes, alphas, beta)
    kernels.expect(blocks, *documents, *model, N_ROUNDS, expected, mixtures)
    return expected, mixtures


def in_numpy(
    rows: Rows, usage: Array, inverse_sizes: Array, alphas: Array, beta: Any
) -> tuple[Array, Array]:
    """All documents at once, with the kernel's float32 operations in the kernel's order."""
    n_entries, lengths = len(rows.words), np.diff(rows.starts)
    by_document = sparse.csr_matrix(
        (np.ones(n_entries, np.float32), np.arange(n_entries), rows.starts),
        shape=(len(lengths), n_entries),
    )
    usage = usage[rows.words] + beta
    expected = np.zeros((len(lengths), usage.shape[1]), np.float32)
    for _ in range(N_ROUNDS):
        mixtures = (expected + alphas) * inverse_sizes
        totals = _total(usage * np.repeat(mixtures, lengths, axis=0))
        expected = (by_document @ (usage * (rows.counts[:, None] / totals))) * mixtures
    return expected, mixtures


def _total(weights: Array) -> Array:
    """(entries, 1): `vectors.total`, which adds up halves of the blocks, and then of the lanes."""
    sums = _lane_totals(weights)
    while half := sums.shape[1] // 2:
        sums = sums[:, :half] + sums[:, half:]
    return sums


def _lane_totals(weights: Array) -> Array:
    half = weights.shape[1] // LANES // 2 * LANES
    return _lane_totals(weights[:, :half]) + _lane_totals(weights[:, half:]) if half else weights
