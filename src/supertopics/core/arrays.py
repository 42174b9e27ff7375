"""The array types that the modules pass to each other."""

from abc import ABC, abstractmethod
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
# A scipy.sparse CSR matrix of documents × words. SciPy ships no type information.
Counts: TypeAlias = Any


class Stored(ABC):
    """A column that stays on a cluster's workers, where rows can be chosen without moving it."""

    @abstractmethod
    def take(self, rows: Array) -> Self: ...

    @abstractmethod
    def fetch(self) -> Any:
        """Bring it into this machine's memory."""


class StoredCounts(Stored):
    """What is known here about counts that stay on the workers.

    Attributes
    ----------
    lengths, n_distinct, identities : (rows,) tokens, distinct words, and `row_identities`
    """

    shape: tuple[int, int]
    lengths: Array
    n_distinct: Array
    identities: Array

    def __getitem__(self, rows: Array) -> Self:
        return self.take(rows)

    def getnnz(self, axis: int) -> Array:
        """As a sparse matrix's, along each row."""
        return self.n_distinct


def in_memory(column: Any) -> Any:
    return column.fetch() if isinstance(column, Stored) else column


def runs(n_rows: int, size: int) -> list[Array]:
    """The rows in order, so many at a time. There is a run even of none."""
    return [np.arange(start, min(start + size, n_rows)) for start in range(0, n_rows or 1, size)]


def ragged_positions(starts: Array, sizes: Array) -> Array:
    """The positions in runs of these `starts` and `sizes`, end to end: `take` on a ragged array."""
    return np.asarray(
        np.repeat(starts - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())
    )


def scale_rows_to_unit(weights: Counts) -> Counts:
    """In place; a row of zeros stays. Importing scikit-learn's `normalize` outlasts scoring."""
    rows = np.repeat(np.arange(weights.shape[0]), np.diff(weights.indptr))
    lengths = np.sqrt(np.bincount(rows, np.square(weights.data, dtype=float), weights.shape[0]))
    weights.data /= np.where(lengths > 0, lengths, 1)[rows]
    return weights


def effective_size(weights: Array) -> float:
    """Kish's: how many rows of equal weight would tell as much. 0 without any weight."""
    return float(weights.sum() ** 2 / (weights @ weights)) if weights.any() else 0.0


def weights_of(weights: Array | None, rows: Array | slice) -> Array | None:
    """Those of some rows, where there are any."""
    return None if weights is None else weights[rows]
