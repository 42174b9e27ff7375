"""Sums from which means, their differences and clustered intervals follow without the rows."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from scipy import sparse
from scipy.special import stdtrit

from supertopics.core.arrays import Array, Counts
from supertopics.core.state import Checked, Saved, SavedState
from supertopics.evaluation.stats.clustered import MIN_GROUPS, MIN_ROWS, one_hot, p_value, pooled


@dataclass(frozen=True)
class Difference:
    """By column: the estimate, the half-width of its 95% interval, and its p-value."""

    estimate: Array
    margin: Array
    p_value: Array


@dataclass(frozen=True)
class SufficientStatistics(Saved):
    """Sufficient statistics of some columns. Those of rows that share no cluster add up.

    Attributes
    ----------
    sizes : the numbers of rows and of clusters, and the sum of the clusters' squared sizes
    sums : (4, columns) Σ value and Σ value² over rows; Σ total² and Σ size × total over clusters
    """

    sizes: Annotated[Array, Checked(3, low=0)]
    sums: Annotated[Array, Checked(4, "columns")]

    given_sizes = ("columns",)

    @classmethod
    def of(cls, values: Array | Counts, clusters: Array | None = None) -> "SufficientStatistics":
        """From (rows, columns) values, and a code for each row's group or text."""
        rows = sparse.csr_matrix(values, dtype=float)
        n_rows = rows.shape[0]
        if n_rows == 0:
            return cls(np.zeros(3), np.zeros((4, rows.shape[1])))
        codes = (
            np.arange(n_rows) if clusters is None else np.unique(clusters, return_inverse=True)[1]
        )
        sizes, by_cluster = np.bincount(codes).astype(float), one_hot(codes).T @ rows
        sums = [rows.sum(axis=0), rows.power(2).sum(axis=0), by_cluster.power(2).sum(axis=0)]
        return cls(
            np.array([n_rows, len(sizes), sizes @ sizes]),
            np.asarray(np.vstack([*sums, by_cluster.T @ sizes])),
        )

    def __add__(self, other: "SufficientStatistics") -> "SufficientStatistics":
        return SufficientStatistics(self.sizes + other.sizes, self.sums + other.sums)

    def scaled(self, factors: Array) -> "SufficientStatistics":
        """As if each column's values were multiplied by its factor."""
        return SufficientStatistics(
            self.sizes, self.sums * [factors, factors**2, factors**2, factors]
        )

    @property
    def n(self) -> int:
        """The number of rows."""
        return int(self.sizes[0])

    @property
    def thin(self) -> bool:
        """Whether there are too few rows, or clusters, for an interval."""
        return bool(self.n < MIN_ROWS or self.sizes[1] < MIN_GROUPS)

    @property
    def mean(self) -> Array:
        """By column; NaN without rows."""
        return np.asarray(self.sums[0] / (self.n or np.nan))

    @property
    def freedom(self) -> float:
        """One less than the number of equal clusters that would weigh as these do."""
        return float(self.n**2 / self.sizes[2] - 1)

    @property
    def variance(self) -> Array:
        """Of each mean, clustered by cluster."""
        freedom = max(self.freedom, 1e-9)
        return np.asarray(_scatter(self)[1] / self.n**2 * (freedom + 1) / freedom)

    def check_state(self, state: SavedState) -> None:
        """No cluster is empty."""
        if not self.sizes[1] <= self.sizes[0] <= self.sizes[2]:
            raise state.damaged("sizes", "holds counts that contradict each other")


def mean_difference(
    first: SufficientStatistics, second: SufficientStatistics, *, binary: bool
) -> Difference:
    """The first mean less the second. Where either side is thin there is only the estimate.

    As for effects, the larger of two errors stands: Welch's clustered one, which fails when a
    small group happens to have no case, and the pooled one, which fails when it has a single one.
    """
    estimate = first.mean - second.mean
    if first.thin or second.thin:
        return Difference(estimate, *np.full((2, len(estimate)), np.nan))
    sides = (first, second)
    # One more case a side, as in Agresti and Caffo's interval, so that no count of 0 looks sure.
    own = [side.variance + binary / side.n**2 + 1e-150 for side in sides]
    freedom = 1 / sum(
        (part / sum(own)) ** 2 / side.freedom for part, side in zip(own, sides, strict=True)
    )
    error = np.sqrt(np.maximum(sum(own), _pooled_variance(first, second)))
    # Means that differ by rounding alone, as those of a constant do, don't differ.
    beyond_rounding = np.abs(estimate) > 1e-12 * np.abs(first.mean)
    p_values = np.where(beyond_rounding, p_value(estimate, error, freedom), 1.0)
    return Difference(estimate, stdtrit(freedom, 0.975) * error, p_values)


def product_margin(first: Array, first_margin: Array, second: Array, second_margin: Array) -> Array:
    """The 95% margin of a product of two independent estimates (Goodman 1960)."""
    both = first_margin * second_margin / 2
    return np.asarray(
        np.sqrt((first * second_margin) ** 2 + (second * first_margin) ** 2 + both**2)
    )


def _scatter(totals: SufficientStatistics) -> Array:
    """(2, columns) squared deviations from the mean, summed over rows and over clusters."""
    (n, _, size_squares), (_, squares, cluster_squares, cross) = totals.sizes, totals.sums
    mean = totals.mean
    by_cluster = cluster_squares - 2 * mean * cross + mean**2 * size_squares
    return np.asarray(np.maximum([squares - n * mean**2, by_cluster], 0))


def _pooled_variance(first: SufficientStatistics, second: SufficientStatistics) -> Array:
    """With one variance, and one correlation within a cluster, on both sides."""
    by_row, by_cluster = _scatter(first) + _scatter(second)
    n = np.array([first.n, second.n], dtype=float)
    n_pairs = np.array([first.sizes[2], second.sizes[2]]) - n
    variance, covariance = pooled(by_row, by_cluster, n.sum() - 2, n_pairs.sum())
    return np.asarray(variance * (1 / n).sum() + covariance * (n_pairs / n**2).sum())
