"""The numbers behind the figures that both the page and `supertopics.plots` draw."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from supertopics.core.arrays import Array
from supertopics.evaluation.stats.clustered import MIN_ROWS
from supertopics.evaluation.stats.intervals import wilson_interval
from supertopics.evaluation.themes.segments import cut_periods

# Enough points to show a trend, and few enough to tell apart on a small chart.
_FEWEST_PERIODS, _MOST_PERIODS = 6, 36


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

    @property
    def thin(self) -> Array:
        """(periods,) bool: too few texts to set a peak, or the axis."""
        return np.asarray(self.sizes < MIN_ROWS)


def calibration_bins(confidence: Array, correct: Array) -> pd.DataFrame:
    """Per band of confidence: its mean, the share `correct` with `low` and `high`, and `n`."""
    n_bins = 10 if len(confidence) >= 500 else 5
    bands = np.minimum((confidence * n_bins).astype(int), n_bins - 1)
    rows = pd.DataFrame({"confidence": confidence, "correct": correct.astype(float)})
    bins = rows.groupby(bands).mean().assign(n=rows.groupby(bands).size()).reset_index(drop=True)
    low, high = wilson_interval(bins["correct"], bins["n"])
    return bins.assign(low=np.minimum(low, bins["correct"]), high=np.maximum(high, bins["correct"]))


def timeline(shares: Array, times: Array) -> Timeline:
    """Mean shares by the finest round period that leaves few periods. Thin ones are pooled."""
    most = int(np.clip(len(times) // MIN_ROWS, _FEWEST_PERIODS, _MOST_PERIODS))
    periods = cut_periods(times, most, min(MIN_ROWS, len(times) // (2 * most)))
    known = periods.codes >= 0
    sizes = np.bincount(periods.codes[known])
    means = pd.DataFrame(shares[known]).groupby(periods.codes[known]).mean().to_numpy()
    return Timeline(periods.starts, periods.names, sizes, means)
