"""Small operations on rows of vectors."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from supertopics.core.arrays import Array, Counts

# The largest temporary array, in cells: what bounds memory for any number of rows and labels.
CELLS_AT_ONCE = 2_000_000


def unit(vectors: Array) -> Array:
    """Each row at length 1. A row of zeros stays as it is."""
    return np.asarray(vectors / np.maximum(lengths(vectors), 1e-12)[..., None])


def lengths(vectors: Array) -> Array:
    """The length of each row."""
    return np.asarray(np.sqrt(np.einsum("...i,...i->...", vectors, vectors)))


def without(vectors: Array, direction: Array) -> Array:
    """Each row at right angles to `direction`, and at length 1."""
    direction = unit(direction)
    return unit(vectors - np.outer(vectors @ direction, direction))


def largest_by_row(chosen: Counts, values: Array) -> Array:
    """For each row of a sparse mask, the largest of the rows of `values` that it picks, or 0."""
    largest, filled = np.zeros((chosen.shape[0], values.shape[1])), np.diff(chosen.indptr) > 0
    if filled.any():
        largest[filled] = np.maximum.reduceat(values[chosen.indices], chosen.indptr[:-1][filled])
    return largest


def blocks(n_rows: int, width: int) -> Iterator[slice]:
    """Runs of rows, few enough for a temporary array of `width` columns."""
    step = max(CELLS_AT_ONCE // max(width, 1), 1)
    return (slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step))


def membership(groups: Array, n_groups: int, weights: Array | None = None) -> Counts:
    """Sparse (groups, items), whose product with an array sums it by group. -1 is in none."""
    items = np.flatnonzero(groups >= 0)
    values = np.ones(len(items), np.float32) if weights is None else weights[items]
    return sparse.csr_matrix((values, (groups[items], items)), shape=(n_groups, len(groups)))
