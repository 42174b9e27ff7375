"""The passages of many texts, as flat arrays."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from supertopics.core.arrays import Array


@dataclass(frozen=True, eq=False)
class Passages:
    """Passages in the order of their rows, and within a row in reading order.

    Attributes
    ----------
    indptr : (rows + 1,) row r has the passages `indptr[r]:indptr[r + 1]`, which may be none
    start, end : (passages,) offsets into the text as the user gave it, in characters
    texts : (passages,) the cleaned strings
    """

    indptr: Array
    start: Array
    end: Array
    texts: Array

    def __len__(self) -> int:
        return len(self.start)

    @property
    def n_rows(self) -> int:
        """The number of texts, including those without a passage."""
        return len(self.indptr) - 1

    @cached_property
    def row(self) -> Array:
        """The row of each passage."""
        return np.repeat(np.arange(self.n_rows), np.diff(self.indptr))

    def positions(self, rows: Any) -> Array:
        """Where the passages of `rows` (numbers, a mask or a slice) are in the flat arrays."""
        first, sizes = self.indptr[:-1][rows], np.diff(self.indptr)[rows]
        found: Array = np.repeat(first - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())
        return found

    def take(self, rows: Any) -> "Passages":
        """The passages of `rows`, which are numbered again from 0."""
        kept = self.positions(rows)
        indptr = np.concatenate([[0], np.cumsum(np.diff(self.indptr)[rows])])
        return Passages(indptr, self.start[kept], self.end[kept], self.texts[kept])
