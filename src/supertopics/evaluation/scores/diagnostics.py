"""The numbers behind the figures that the page and `supertopics.plots` draw."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from supertopics.core.arrays import Array, effective_size
from supertopics.evaluation.stats.clustered import MIN_ROWS
from supertopics.evaluation.stats.intervals import wilson_interval
from supertopics.evaluation.themes.segments import cut_periods

# Enough points to show a trend, and few enough to tell apart on a small chart.
_FEWEST_PERIODS, _MOST_PERIODS = 6, 36
_PRECISIONS = (0.8, 0.9, 0.95, 0.98, 0.99)


@dataclass(frozen=True)
class Automation:
    """The largest `share` of rows that is right so often: those with at least this confidence.

    `low` and `high` bound how often rows above that `threshold` are right.
    """

    precision: float
    share: float
    threshold: float
    low: float
    high: float


@dataclass(frozen=True)
class Timeline:
    """Periods in order, without the empty ones.

    Attributes
    ----------
    starts : (periods,) datetime64 or numbers
    names : each period in words
    sizes : (periods,) documents
    shares : (periods, topics) means
    """

    starts: Array
    names: list[str]
    sizes: Array
    shares: Array


def calibration_bins(confidence: Array, correct: Array) -> pd.DataFrame:
    """Per band of confidence: its mean, the share `correct` with `low` and `high`, and `n`."""
    n_bins = 10 if len(confidence) >= 500 else 5
    bands = np.minimum((confidence * n_bins).astype(int), n_bins - 1)
    rows = pd.DataFrame({"confidence": confidence, "correct": correct.astype(float)})
    bins = rows.groupby(bands).mean().assign(n=rows.groupby(bands).size()).reset_index(drop=True)
    low, high = wilson_interval(bins["correct"], bins["n"])
    return bins.assign(low=np.minimum(low, bins["correct"]), high=np.maximum(high, bins["correct"]))


def automation(confidence: Array, correct: Array, weights: Array | None = None) -> list[Automation]:
    """For each precision that can be reached, without those that a higher one makes pointless."""
    order = np.argsort(-confidence, kind="stable")
    sureness, weights = (
        confidence[order],
        np.ones(len(order)) if weights is None else weights[order],
    )
    total, sizes = weights.cumsum(), np.arange(1, len(order) + 1)
    right = (weights * correct[order]).cumsum() / np.where(total > 0, total, np.inf)
    # No threshold parts rows of equal confidence.
    can_cut = np.append(sureness[1:] < sureness[:-1], True) & (sizes >= MIN_ROWS)
    found = {}
    for precision in _PRECISIONS:
        # It takes 100 rows to tell 99% from 100%.
        can_tell = sizes >= round(1 / (1 - precision))
        for last in np.flatnonzero(can_cut & can_tell & (right >= precision - 1e-12))[-1:].tolist():
            low, high = wilson_interval(min(right[last], 1), effective_size(weights[: last + 1]))
            share = total[last] / total[-1]
            found[last] = Automation(precision, share, sureness[last], low, min(high, 1))
    return list(found.values())


def timeline(shares: Array, times: Array) -> Timeline:
    """Mean shares by the finest round period that leaves few periods. Thin ones are pooled."""
    most = int(np.clip(len(times) // MIN_ROWS, _FEWEST_PERIODS, _MOST_PERIODS))
    periods = cut_periods(times, most, min(MIN_ROWS, len(times) // (2 * most)))
    known = periods.codes >= 0
    sizes = np.bincount(periods.codes[known])
    means = pd.DataFrame(shares[known]).groupby(periods.codes[known]).mean().to_numpy()
    return Timeline(periods.starts, periods.names, sizes, means)
