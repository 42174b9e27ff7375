"""A random sample of bounded size from rows that stream past."""

from collections.abc import Sequence

import numpy as np

from supertopics.core.arrays import Array


class RandomRows:
    """Every row draws a lot, and those with the lowest stay while they fit.

    Attributes
    ----------
    columns : of the rows kept, in the order that they came; empty until some have
    """

    def __init__(self, most_rows: int, most_size: float) -> None:
        self.columns: list[Array] = []
        self._most_rows, self._most_size = most_rows, most_size
        self._lots, self._sizes = np.empty(0), np.empty(0)
        self._bar = np.inf  # the lowest lot that was turned away
        self._random = np.random.default_rng(0)

    def __len__(self) -> int:
        return len(self._lots)

    def add(self, columns: Sequence[Array], sizes: Array) -> None:
        """Offer some rows, each of a size in the unit of `most_size`."""
        lots = np.concatenate([self._lots, self._random.random(len(sizes))])
        sizes = np.concatenate([self._sizes, sizes])
        order = np.argsort(lots)
        n_fit = int(np.searchsorted(np.cumsum(sizes[order]), self._most_size, side="right"))
        if (n_kept := min(max(n_fit, 1), self._most_rows)) < len(lots):
            self._bar = min(self._bar, lots[order[n_kept]])
        kept = lots < self._bar
        earlier = self.columns or [column[:0] for column in columns]
        self.columns = [np.concatenate(pair)[kept] for pair in zip(earlier, columns, strict=True)]
        self._lots, self._sizes = lots[kept], sizes[kept]
