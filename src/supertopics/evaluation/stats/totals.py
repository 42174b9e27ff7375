"""Sums from which means, their differences and clustered intervals follow without the rows."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from scipy import sparse
from scipy.special import stdtrit

from supertopics.core.arrays import Array, Counts
from supertopics.core.state import Checked, Saved, SavedState
from supertopics.evaluation.stats.clustered import MIN_GROUPS, MIN_ROWS, one_hot, p_value, pooled
from supertopics.evaluation.stats.intervals import share_interval


@dataclass(frozen=True)
class Difference:
    """By column: the estimate, the half-width of its 95% interval, and its p-value."""

    estimate: Array
    margin: Array
    p_value: Array


@dataclass(frozen=True)
class SufficientStatistics(Saved):
    """Sufficient statistics of some columns. Those of rows that share no cluster add up.

    Under survey weights, each value counts times its weight and a cluster's size is its weight.
    Means are then ratios, and their variances design-based, by linearisation.

    Attributes
    ----------
    sizes : the numbers of rows and of clusters, and the sum of the clusters' squared sizes
    sums : (4, columns) Σ value and Σ value² over rows; Σ total² and Σ size × total over clusters
    weights, by_weight : Σ weight and Σ weight², and (columns,) Σ weight × value; None unweighted
    """

    sizes: Annotated[Array, Checked(3, low=0)]
    sums: Annotated[Array, Checked(4, "columns")]
    weights: Annotated[Array | None, Checked(2, low=0)] = None
    by_weight: Annotated[Array | None, Checked("columns")] = None

    given_sizes = ("columns",)

    @classmethod
    def of(
        cls, values: Array | Counts, clusters: Array | None = None, weights: Array | None = None
    ) -> "SufficientStatistics":
        """From (rows, columns) values, and a code for each row's group or text."""
        rows = sparse.csr_matrix(values, dtype=float)
        codes = np.arange(rows.shape[0]) if clusters is None else clusters
        if weights is not None:
            kept = weights > 0
            rows, codes, weights = rows[kept], codes[kept], weights[kept]
            rows = rows.multiply(weights[:, None]).tocsr()
        if not len(codes):
            return cls(np.zeros(3), np.zeros((4, rows.shape[1])))
        codes = np.unique(codes, return_inverse=True)[1]
        sizes, by_cluster = np.bincount(codes, weights).astype(float), one_hot(codes).T @ rows
        sums = [rows.sum(axis=0), rows.power(2).sum(axis=0), by_cluster.power(2).sum(axis=0)]
        totals = cls(
            np.array([len(codes), len(sizes), sizes @ sizes]),
            np.asarray(np.vstack([*sums, by_cluster.T @ sizes])),
        )
        if weights is None:
            return totals
        # Summed in the same order as the values, so that rounding takes no share beyond 1.
        moments = np.array([weights.cumsum()[-1], weights @ weights])
        return replace(totals, weights=moments, by_weight=rows.T @ weights)

    def __add__(self, other: "SufficientStatistics") -> "SufficientStatistics":
        both = SufficientStatistics(self.sizes + other.sizes, self.sums + other.sums)
        if self.weights is None and other.weights is None:
            return both
        return replace(
            both,
            weights=self._weights + other._weights,
            by_weight=self._by_weight + other._by_weight,
        )

    def scaled(self, factors: Array | float) -> "SufficientStatistics":
        """As if each column's values were multiplied by its factor."""
        return replace(
            self,
            sums=self.sums * factors ** np.array([[1], [2], [2], [1]]),
            by_weight=None if self.by_weight is None else self.by_weight * factors,
        )

    @property
    def _weights(self) -> Array:
        return self.sizes[[0, 0]] if self.weights is None else self.weights

    @property
    def _by_weight(self) -> Array:
        return self.sums[0] if self.by_weight is None else self.by_weight

    @property
    def n(self) -> int:
        """The number of rows: the unweighted base."""
        return int(self.sizes[0])

    @property
    def weight(self) -> float:
        """The sum of their weights: the weighted base."""
        return float(self._weights[0])

    @property
    def effective(self) -> float:
        """Kish's effective base."""
        return self.n and float(self.weight**2 / self._weights[1])

    @property
    def thin(self) -> bool:
        """Whether there are too few rows, or clusters, for an interval."""
        return bool(round(self.effective) < MIN_ROWS or self.sizes[1] < MIN_GROUPS)

    @property
    def mean(self) -> Array:
        """By column; NaN without rows."""
        return np.asarray(self.sums[0] / (self.weight or np.nan))

    @property
    def freedom(self) -> float:
        """One less than the number of equal clusters that would weigh as these do."""
        return float(self.weight**2 / self.sizes[2] - 1)

    @property
    def variance(self) -> Array:
        """Of each mean, clustered by cluster."""
        freedom = max(self.freedom, 1e-9)
        return np.asarray(self.scatter[1] / self.effective**2 * (freedom + 1) / freedom)

    @property
    def margin(self) -> Array:
        """Half the width of each mean's 95% interval."""
        return np.asarray(stdtrit(max(self.freedom, 1), 0.975) * np.sqrt(self.variance))

    def interval(self, *, binary: bool) -> Array:
        """(2, columns) at 95%. A thin mean has none; a share is no surer than its base allows."""
        if not self.n or (self.thin and not binary):
            return np.full((2, len(self.mean)), np.nan)
        if not binary:
            return np.asarray(self.mean + [[-1], [1]] * self.margin)
        return np.array(share_interval(self.mean, self.margin, self.effective))

    @property
    def scatter(self) -> Array:
        """(2, columns) squared deviations from the mean, summed over rows and over clusters.

        The weights are scaled to sum to the effective base, as their squares then do too.
        """
        (_, squares, cluster_squares, cross), mean = self.sums, self.mean
        by_row = squares - 2 * mean * self._by_weight + mean**2 * self._weights[1]
        by_cluster = cluster_squares - 2 * mean * cross + mean**2 * self.sizes[2]
        return np.asarray(np.maximum([by_row, by_cluster], 0) * (self.effective / self.weight) ** 2)

    def check_state(self, state: SavedState) -> None:
        """No cluster is empty."""
        if (self.weights is None) != (self.by_weight is None) or (
            self.n and not self._weights.all()
        ):
            raise state.damaged("weights", "doesn't go with the other sums")
        if not (self.sizes[1] <= self.sizes[0] and self._weights[1] <= self.sizes[2] * (1 + 1e-9)):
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
    own = [side.variance + binary / side.effective**2 + 1e-150 for side in sides]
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


def _pooled_variance(first: SufficientStatistics, second: SufficientStatistics) -> Array:
    """With one variance, and one correlation within a cluster, on both sides."""
    by_row, by_cluster = first.scatter + second.scatter
    n = np.array([first.effective, second.effective])
    n_pairs = (n**2 / (np.array([first.freedom, second.freedom]) + 1) - n).clip(0)
    variance, covariance = pooled(by_row, by_cluster, n.sum() - 2, n_pairs.sum())
    return np.asarray(variance * (1 / n).sum() + covariance * (n_pairs / n**2).sum())
