"""95% intervals for scores and their differences, by leaving out one group at a time.

The jackknife with Student's t keeps its coverage down to few groups, where a bootstrap does not.
"""

from dataclasses import dataclass, field
from statistics import NormalDist
from typing import Any

import numpy as np
import scipy

from supertopics.core.arrays import Array
from supertopics.core.state import FLATTENED
from supertopics.core.targets.base import ScoreStatistics
from supertopics.evaluation.stats.clustered import (
    Clusters,
    one_hot,
)

_Z = NormalDist().inv_cdf(0.975)
# More clusters than this are dealt into this many blocks, which bounds the work.
_MAX_BLOCKS = 1000


@dataclass(frozen=True)
class Scores:
    """Scores by name, the main one first, on `n` rows. Too few rows give no `intervals`."""

    values: dict[str, float] = field(metadata=FLATTENED)
    n: int
    intervals: dict[str, tuple[float, float]] | None

    @classmethod
    def of(cls, statistics: ScoreStatistics, clusters: Clusters) -> "Scores":
        """From what each of the clusters' rows adds to the scores."""
        statistics = statistics.weighted(clusters.weights)
        values, n_rows = statistics.overall(), len(clusters.codes)
        if clusters.shortage() is not None:
            return cls(values, n_rows, None)
        intervals = {
            name: _interval(name, values[name], replicates, clusters.effective)
            for name, replicates in _leave_one_out(statistics, clusters).items()
        }
        return cls(values, n_rows, intervals)

    def bounds(self, name: str) -> tuple[float, float] | tuple[None, None]:
        """The ends of a score's interval."""
        return self.intervals[name] if self.intervals else (None, None)


@dataclass(frozen=True)
class Lead:
    """How far one predictor is ahead of another in the main `score`, on the same rows."""

    score: str
    estimate: float
    low: float | None
    high: float | None

    @classmethod
    def of(cls, first: ScoreStatistics, second: ScoreStatistics, clusters: Clusters) -> "Lead":
        """Of `first` over `second`."""
        first, second = first.weighted(clusters.weights), second.weighted(clusters.weights)
        name, score = next(iter(first.overall().items()))
        lead = score - second.overall()[name]
        if clusters.shortage() is not None:
            return cls(name, lead, None, None)
        ours, theirs = (_leave_one_out(each, clusters)[name] for each in (first, second))
        margin = _margin(ours - theirs)
        return cls(name, lead, lead - margin, lead + margin)

    @property
    def is_ahead(self) -> bool:
        """Beyond chance, or simply ahead where there is no interval to judge by."""
        return (self.estimate if self.low is None else self.low) > 0


def share_interval(share: Any, margin: Any, n_rows: float) -> tuple[Any, Any]:
    """Wilson's interval at the sample size that `margin` implies, but at most `n_rows`.

    Unlike share ± margin it stays within 0 and 1, and keeps a width at either end.
    """
    implies = (margin > 0) & (share > 0) & (share < 1)
    implied = share * (1 - share) * (_Z / np.where(implies, margin, 1)) ** 2
    low, high = wilson_interval(share, np.minimum(n_rows, np.where(implies, implied, np.inf)))
    return np.clip(low, 0, share), np.clip(high, share, 1)


def wilson_interval(share: Any, size: Any) -> tuple[Any, Any]:
    """At 95%, for an effective size that need not be whole."""
    pull = _Z**2 / size
    margin = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return (share + pull / 2 - margin) / (1 + pull), (share + pull / 2 + margin) / (1 + pull)


def _leave_one_out(statistics: ScoreStatistics, clusters: Clusters) -> dict[str, Array]:
    sums = (one_hot(clusters.codes % _MAX_BLOCKS).T @ statistics.terms).toarray()
    return statistics.scores(sums.sum(axis=0) - sums)


def _margin(replicates: Array, *, heavy_tails: bool = False) -> float:
    n, variance = len(replicates), replicates.var()
    freedom = n - 1.0
    if heavy_tails and variance > 0:
        # Satterthwaite: a variance that rests on a few large errors is itself in doubt.
        kurtosis = np.mean(((replicates - replicates.mean()) / np.sqrt(variance)) ** 4)
        freedom = 2 * n / (max(kurtosis - 3, 0) + 2 * n / (n - 1))
    return float(scipy.stats.t.ppf(0.975, freedom) * np.sqrt((n - 1) * variance))


def _interval(name: str, score: float, replicates: Array, n_rows: float) -> tuple[float, float]:
    if name == "rmse":
        return _positive_interval(score, replicates)
    if name == "r2":
        low, high = _positive_interval(1 - score, 1 - replicates)
        return 1 - high, 1 - low
    margin = _margin(replicates)
    if name not in ("accuracy", "micro_f1", "macro_f1"):
        return score - margin, score + margin
    # Micro-F1 counts several labels a row, so it can be surer than a share of the rows.
    return share_interval(score, margin, n_rows if name == "accuracy" or not margin else np.inf)


def _positive_interval(value: float, replicates: Array) -> tuple[float, float]:
    """On the log scale, where a mean of squared errors is far less skewed."""
    if value <= 0:
        return 0.0, 0.0
    logs = np.log(np.maximum(replicates, 1e-6 * value))
    factor = np.exp(min(_margin(logs, heavy_tails=True), 20))
    return float(value / factor), float(value * factor)
