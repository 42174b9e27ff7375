"""The numbers behind the figures that both the page and `supertopics.plots` draw."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from statsmodels.stats.proportion import proportion_confint

from supertopics.core.arrays import Array

_MAX_PERIODS = 36
_CALENDAR = (("h", "%Y-%m-%d %H:00"), ("D", "%Y-%m-%d"), ("W", "%Y-%m-%d"), ("M", "%Y-%m"))


@dataclass(frozen=True)
class Timeline:
    """Periods in order, without the empty ones.

    Attributes
    ----------
    starts : (periods,) datetime64 or numbers
    names : each period's start in words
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
    low, high = proportion_confint(bins["correct"] * bins["n"], bins["n"], method="wilson")
    return bins.assign(low=np.minimum(low, bins["correct"]), high=np.maximum(high, bins["correct"]))


def timeline(shares: Array, times: Array) -> Timeline:
    """Mean shares by the finest round period that leaves few, and not too thin, periods."""
    known = ~pd.isna(times)
    shares, times = shares[known], times[known]
    most = int(np.clip(len(times) // 20, 6, _MAX_PERIODS))
    if times.dtype.kind == "M":
        starts, pattern = _calendar_starts(pd.DatetimeIndex(times), most)
    else:
        starts, pattern = _round_starts(times.astype(float), most), ""
    means = pd.DataFrame(shares).groupby(starts).mean()
    names = [start.strftime(pattern) if pattern else f"{start:.10g}" for start in means.index]
    sizes = np.unique(starts, return_counts=True)[1]
    return Timeline(means.index.to_numpy(), names, sizes, means.to_numpy())


def _calendar_starts(times: pd.DatetimeIndex, most: int) -> tuple[Array, str]:
    for unit, pattern in (*_CALENDAR, ("Q", "%Y-%m")):
        first, last = times.min().to_period(unit), times.max().to_period(unit)
        if (last - first).n < most and (unit != "h" or (times != times.normalize()).any()):
            return times.to_period(unit).start_time.to_numpy(), pattern
    years = _round_starts(times.year.to_numpy(dtype=float), most).astype(int)
    return (years - 1970).astype("datetime64[Y]").astype("datetime64[s]"), "%Y"


def _round_starts(values: Array, most: int) -> Array:
    if len(np.unique(values)) <= most:
        return values
    least = np.ptp(values) / (most - 1)
    widths = 10 ** np.floor(np.log10(least)) * np.array([1, 2, 5, 10])
    width = widths[widths >= least][0]
    return np.asarray(np.floor(values / width + 1e-9) * width)
