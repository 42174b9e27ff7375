"""What the user's random checks tell: the coder's accuracy, and figures free of its errors.

A correction trades the coder's bias for the noise of a small sample, so each kind of figure has its
own rule for when there are checks enough.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from supertopics.core.arrays import Array
from supertopics.evaluation.stats.clustered import p_value
from supertopics.evaluation.stats.intervals import share_interval
from supertopics.evaluation.stats.prediction_powered import (
    PartlyChecked,
    corrected_shares,
    corrected_slopes,
)
from supertopics.evaluation.stats.regression import (
    FINDING_LEVEL,
    Regression,
    Sample,
    orthonormal_basis,
)
from supertopics.evaluation.stats.totals import SufficientStatistics

# With fewer random checks than this, a single miss would move a share by over two points.
MIN_CHECKS = 50
# A theme's accuracy takes this many checks in which the user or the coder found it.
_MIN_FOUND = 5
# Its effect, and its shares of segments, take this many expected checks with it, and without.
_MIN_CASES = 15
# With more labels than this, the checks hold too few of each.
_MOST_OUTCOMES = 20


def accuracy(rows: PartlyChecked) -> dict[str, Array]:
    """The last columns of themes.csv. `checked` counts the random checks that have the theme."""
    truth, said = rows.values & rows.random, rows.coded & rows.random
    hits, n_true, n_said = (each.sum(axis=0) for each in (truth & said, truth, said))
    enough = (n_true + n_said - hits >= _MIN_FOUND) & (rows.n_random >= MIN_CHECKS)
    bases = {"precision": n_said, "recall": n_true, "f1": (n_true + n_said) / 2}
    scores = {name: hits / np.where(enough & (n > 0), n, np.nan) for name, n in bases.items()}
    return {"checked": n_true, **scores}


@dataclass(frozen=True)
class Shares:
    """By column, with 95% intervals."""

    share: Array
    low: Array
    high: Array

    @classmethod
    def of(cls, rows: PartlyChecked, clusters: Array) -> "Shares":
        """Intervals allow for which texts were written and, given any check, for the coder."""
        totals = SufficientStatistics.of(rows.values, clusters, rows.weights)
        counted = cls(totals.mean, *totals.interval(binary=True))
        sampled = (rows.n_random > 0) & ~rows.checked.all(axis=0)
        if not sampled.any():
            return counted
        share, low, high = corrected_shares(rows)
        # Sampling adds as it would to a count of this size, with the same design effect.
        spread = np.maximum(totals.mean * (1 - totals.mean), 1e-12)
        margins = totals.margin * np.sqrt(np.maximum(share * (1 - share), 0) / spread)
        least, most = share_interval(share.clip(0, 1), margins, totals.effective)
        low = share - joint_distance(share, share - low, share - least)
        high = share + joint_distance(1 - share, high - share, most - share)
        widened = cls(counted.share, np.minimum(low, counted.low), np.maximum(high, counted.high))
        return cls(share, low, high).where(corrects(rows), widened.where(sampled, counted))

    def where(self, kept: Array, other: "Shares | None" = None) -> "Shares":
        """With the `other` ones, or NaN, in the columns that aren't `kept`."""
        rest = np.nan if other is None else list(vars(other).values())
        return Shares(*np.where(kept, list(vars(self).values()), rest))


def corrects(rows: PartlyChecked) -> Array:
    """The columns that have checks enough for a share, and anything left for them to correct."""
    return np.asarray((rows.n_random >= MIN_CHECKS) & ~rows.checked.all(axis=0))


def joint_distance(room: Array, first: Array, second: Array) -> Array:
    """Two independent margins as one, which like each of them stays within `room`."""
    both = first * second / np.maximum(room, np.maximum(np.maximum(first, second), 1e-300))
    return np.asarray(np.sqrt(first**2 + second**2 - both**2))


def correctable(rows: PartlyChecked) -> Array:
    """The columns that are common enough. It doesn't ask what the checks found: that would bias."""
    n_rows, cases = len(rows.coded), rows.coded.sum(axis=0)
    common = np.minimum(cases, n_rows - cases) * rows.n_random >= _MIN_CASES * n_rows
    # Themes are corrected together, so one that came after some of the checks takes no part.
    return np.asarray(common & corrects(rows) & (rows.n_random == rows.n_random.max(initial=0)))


def corrected_regression(
    fit: Regression, sample: Sample, rows: PartlyChecked
) -> tuple[Regression, Array]:
    """`fit` with the effects that the checks can correct, and which: (themes, outcomes)."""
    estimate, margin, p_values = fit.estimate.copy(), fit.margin.copy(), fit.p_value.copy()
    corrected, n_checks = np.zeros(estimate.shape, dtype=bool), rows.n_random.max(initial=0)
    common, n_rows = correctable(rows), len(sample.mentions)
    if fit.against_average or not common.any() or estimate.shape[1] > _MOST_OUTCOMES:
        return fit, corrected
    basis = orthonormal_basis(np.ones((n_rows, 1)), sample.covariates) * n_rows**0.5
    for column, outcome in enumerate(sample.outcomes.T.astype(float)):
        own, own_margin = fit.estimate[:, column], fit.margin[:, column]
        themes = common & ~np.isnan(own_margin)
        rarer = min(outcome.mean(), 1 - outcome.mean()) if sample.outcomes.dtype == bool else 1
        if not themes.any() or rarer * n_checks < _MIN_CASES:
            continue
        # The other themes are held equal as one column, since the checks are too few for each.
        others = rows.values[:, ~themes] @ np.nan_to_num(own[~themes]) / outcome.std()
        chosen = rows.take(slice(None), themes)
        slope, error, freedom = corrected_slopes(
            chosen, np.column_stack([basis, others]), outcome, sample.clusters
        )
        own, own_margin = own[themes], own_margin[themes]
        # What makes a finding among all the tests, with one standard error to spare.
        needed = 1 - stdtrit(freedom, FINDING_LEVEL / 4 / np.isfinite(fit.p_value).sum())
        sharp = (
            (error <= np.abs(own) / needed)  # An effect of the coded size would still be clear,
            | (error <= np.abs(slope - own) / 3.5)  # or the checks refute that size,
            | (error <= outcome.std() / 15)  # or only a slight effect could be missed,
            | (error <= 0.75 * own_margin)  # or the interval grows by half at most.
        )
        cells = np.flatnonzero(themes)[sharp], column
        corrected[cells], estimate[cells] = True, slope[sharp]
        margin[cells] = (stdtrit(freedom, 0.975) * error)[sharp]
        p_values[cells] = p_value(slope, error, freedom)[sharp]
    return replace(fit, estimate=estimate, margin=margin, p_value=p_values), corrected
