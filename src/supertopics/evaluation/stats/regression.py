"""The outcome on all mentions together, since alone a vague theme takes credit for the others.

As for effects, an ordinary and a robust error are both computed, and the larger stands.
"""

from dataclasses import dataclass

import numpy as np
import scipy
from scipy import linalg
from scipy.special import stdtr, stdtrit

from supertopics.core.arrays import Array
from supertopics.evaluation.stats.intervals import MIN_ROWS, Clusters, one_hot

# If this share of texts mention equally many themes, too few show what one more mention does.
_EQUALLY_MANY = 0.95
# An effect that rests on fewer rows than this is left blank: two themes differ only in those.
_LEAST_EFFECTIVE_ROWS = 3.5
# Outcomes are taken this many at a time, which bounds the memory with thousands of labels.
_BATCH = 256
# A label needs this many held-out rows, or groups, with it and without it.
MIN_CASES = 5
FINDING_LEVEL = 0.05


@dataclass(frozen=True)
class Sample:
    """The labelled rows that effects are estimated on.

    Attributes
    ----------
    mentions : (rows, themes) bool
    outcomes : (rows, 1) numbers, or (rows, labels) bool
    covariates : (rows, columns) to hold equal, without a constant
    """

    mentions: Array
    outcomes: Array
    units: Clusters
    covariates: Array | None = None


@dataclass(frozen=True)
class Regression:
    """The effects of all themes, each given the others.

    Attributes
    ----------
    estimate, margin, p_value : (themes, outcomes); NaN where the rows don't tell
    rare : (themes,) too few units mention it, or too few don't
    entangled : (themes,) the other themes and the covariates all but determine it
    against_average : effects are against the average text, and not against no mention
    crowded : the rows are too few for so many themes and covariates
    """

    estimate: Array
    margin: Array
    p_value: Array
    rare: Array
    entangled: Array
    against_average: bool = False
    crowded: bool = False


def regress(sample: Sample, shares: Array) -> Regression:
    """Least squares with 95% margins. `shares` is each theme's share of all texts."""
    n_rows, n_themes = sample.mentions.shape
    estimate, margin, p_value = np.full((3, n_themes, sample.outcomes.shape[1]), np.nan)
    # With too few units for any interval, the estimates are still given.
    counted = Clusters.of(n_rows, None) if sample.units.shortage() else sample.units
    used = has_enough_cases(sample.mentions, counted)
    entangled = np.zeros(n_themes, dtype=bool)
    if not used.any():
        return Regression(estimate, margin, p_value, ~used, entangled)
    mentions = sample.mentions[:, used].astype(float)
    against_average = _lacks_a_reference(mentions)
    basis = orthonormal_basis(n_rows, sample.covariates)
    weights, span, identified = _weights(mentions, basis, shares[used] if against_average else None)
    if n_rows - span.shape[1] < MIN_ROWS // 2:
        return Regression(estimate, margin, p_value, ~used, entangled, crowded=True)

    entangled[used] = ~identified
    themes, weights = np.flatnonzero(used & ~entangled), weights[identified]
    errors = None
    if len(themes) and sample.units.shortage() is None:
        errors = _Errors(weights, span, sample.units)
    binary = sample.outcomes.dtype == bool
    for start in range(0, sample.outcomes.shape[1], _BATCH):
        batch = slice(start, start + _BATCH)
        outcomes = beyond(sample.outcomes[:, batch], basis)
        estimate[themes, batch] = np.where(outcomes.any(axis=0), weights @ outcomes, np.nan)
        if errors is not None:
            residuals = outcomes - span @ (span.T @ outcomes)
            tested = errors.test(estimate[themes, batch], residuals, binary=binary)
            margin[themes, batch], p_value[themes, batch] = tested

    untested = np.isnan(estimate)
    if binary:
        untested |= ~has_enough_cases(sample.outcomes, sample.units)
    margin[untested] = p_value[untested] = np.nan
    return Regression(estimate, margin, p_value, ~used, entangled, against_average)


def _lacks_a_reference(mentions: Array) -> bool:
    """Whether one theme only ever takes another's place, as when each text mentions just one."""
    counts = np.bincount(mentions.sum(axis=1).astype(int))
    if counts[1:].max() >= _EQUALLY_MANY * len(mentions) and mentions.shape[1] > 1:
        return True
    totals = mentions.sum(axis=0)
    constant_explained = totals @ linalg.pinvh(mentions.T @ mentions, rtol=1e-10) @ totals
    return bool(len(mentions) - constant_explained < 1e-6)


def _weights(mentions: Array, basis: Array, shares: Array | None) -> tuple[Array, Array, Array]:
    """What turns outcomes into effects, (themes, rows); the fit's span; the effects it can tell.

    With `shares` the effects are held to average 0 over the texts.
    """
    free = np.eye(mentions.shape[1]) if shares is None else linalg.null_space(shares[None])
    design = beyond(mentions @ free, basis)
    variances, directions = linalg.eigh(design.T @ design)
    real = variances > 1e-9 * len(mentions)
    whitening = directions[:, real] / np.sqrt(variances[real])
    span = design @ whitening
    weights = free @ whitening @ span.T
    squares = weights**2
    n_effective = squares.sum(axis=1) ** 2 / np.maximum((squares**2).sum(axis=1), 1e-300)
    determined = np.linalg.norm(free @ directions[:, ~real], axis=1) < 1e-6
    return weights, np.hstack([basis, span]), determined & (n_effective >= _LEAST_EFFECTIVE_ROWS)


class _Errors:
    """The parts of both standard errors that all outcomes share."""

    def __init__(self, weights: Array, span: Array, units: Clusters) -> None:
        sizes = np.bincount(units.codes)
        self.units, self.alone = units, sizes[units.codes] == 1
        self.n_pairs = (sizes**2).sum() - len(span)
        self.freedom = len(span) - span.shape[1]
        unit_spread = units.sums(weights.T**2)
        self.spread = unit_spread.sum(axis=0)[:, None]
        unit_squares = units.sums(weights.T) ** 2
        self.overlap = np.maximum(unit_squares.sum(axis=0)[:, None] - self.spread, 0)
        unit_squares = np.maximum(unit_squares, unit_spread)
        self.typical_unit = ((unit_squares**2).sum(axis=0) / unit_squares.sum(axis=0))[:, None]
        # A theme that few units mention rests on those few, however many rows there are.
        self.n_effective = self.spread**2 / (unit_spread**2).sum(axis=0)[:, None]
        leverage = (span[self.alone] ** 2).sum(axis=1)
        self.lone_weights = weights[:, self.alone] ** 2 / np.maximum(1 - leverage, 1e-6)
        codes = np.unique(units.codes[~self.alone], return_inverse=True)[1]
        self.group_sums = [
            _group_sums(theme[~self.alone], span[~self.alone], codes)
            for theme in (weights if self.n_pairs else [])
        ]

    def test(self, estimate: Array, residuals: Array, *, binary: bool) -> tuple[Array, Array]:
        """Margins and p-values, (themes, outcomes)."""
        robust = self.lone_weights @ residuals[self.alone] ** 2
        grouped = residuals[~self.alone]
        for theme, sums in enumerate(self.group_sums):
            robust[theme] += ((sums @ grouped) ** 2).sum(axis=0)
        # One more case, so that a label that a theme happens never to meet doesn't look sure.
        one_more = binary * self.spread / self.n_effective
        errors = np.sqrt([self._ordinary(residuals), robust + one_more])
        most = min(self.freedom, self.units.count - 1)
        freedom = np.minimum([np.full_like(self.n_effective, most), self.n_effective], most)
        ordinary_p, robust_p = _p_value(estimate, errors, freedom)
        if binary:
            # Under Student's tail, not even a rare label in 7 of a theme's 7 texts would be a
            # finding among many tests. A whole unit of cases more allows for a small count too.
            padded = _p_value(estimate, np.sqrt(robust + self.typical_unit), most)
            robust_p = np.minimum(robust_p, padded)
        return (stdtrit(freedom, 0.975) * errors).max(axis=0), np.maximum(ordinary_p, robust_p)

    def _ordinary(self, residuals: Array) -> Array:
        """With equal variances, and equal correlation within a group (Moulton 1986)."""
        squares = (residuals**2).sum(axis=0)
        within = (self.units.sums(residuals) ** 2).sum(axis=0) - squares
        variance = squares / self.freedom
        covariance = np.clip(within / max(self.n_pairs, 1), 0, variance)
        return np.asarray(self.spread * variance + self.overlap * covariance)


def _p_value(estimate: Array, error: Array, freedom: Array | int) -> Array:
    return np.asarray(2 * stdtr(freedom, -np.abs(estimate) / np.maximum(error, 1e-150)))


def _group_sums(weights: Array, span: Array, codes: Array) -> Array:
    """(groups, rows) sparse: sums each group's weighted residuals, enlarged for its leverage."""
    sums = one_hot(codes).T.multiply(weights).tocsr()
    spread = np.maximum(np.bincount(codes, weights**2), 1e-300)
    leverage = ((sums @ span) ** 2).sum(axis=1) / spread
    enlarged: Array = sums.multiply(np.maximum(1 - leverage, 1e-6)[:, None] ** -0.5).tocsr()
    return enlarged


def holm(p_values: Array) -> Array:
    """Holm's step-down adjustment; NaN marks a test that was not made.

    statsmodels' runs the garbage collector on every call, which takes a tenth of a second.
    """
    flat = p_values.ravel()
    order = np.argsort(flat)[: np.count_nonzero(~np.isnan(flat))]
    adjusted = np.full(len(flat), np.nan)
    adjusted[order] = np.maximum.accumulate(flat[order] * np.arange(len(order), 0, -1))
    return np.asarray(np.minimum(adjusted, 1).reshape(p_values.shape))


def holm_at_half(p_values: Array) -> Array:
    """Twice Holm's. Themes' effects and their shares each get half of the 5% of false findings."""
    return np.asarray(np.minimum(2 * holm(p_values), 1))


def orthonormal_basis(n_rows: int, controls: Array | None) -> Array:
    """Orthonormal columns that span a constant and the controls, however redundant they are."""
    constant = np.ones((n_rows, 1))
    return np.asarray(
        scipy.linalg.orth(constant if controls is None else np.hstack([constant, controls]))
    )


def beyond(columns: Array, basis: Array) -> Array:
    """What the basis leaves unexplained; exactly zero where only rounding is left."""
    columns = np.asarray(columns, dtype=float)
    centred = columns - columns[0]
    rest = centred - basis @ (basis.T @ centred)
    rounding = 1e-7 * np.linalg.norm(centred, axis=0) + 1e-13 * np.linalg.norm(columns, axis=0)
    return np.where(np.linalg.norm(rest, axis=0) > rounding, rest, 0.0)


def has_enough_cases(indicator: Array, units: Clusters) -> Array:
    """For each column, whether enough units have it and enough lack it."""
    with_label, without = units.sums(indicator) > 0, units.sums(indicator == 0) > 0
    return np.asarray(np.minimum(with_label.sum(axis=0), without.sum(axis=0)) >= MIN_CASES)
