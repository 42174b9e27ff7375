"""The outcome on all mentions together, since alone a vague theme takes credit for the others."""

from dataclasses import dataclass

import numpy as np
import scipy
from scipy import linalg
from scipy.special import stdtrit

from supertopics.core.arrays import Array
from supertopics.evaluation.stats.clustered import MIN_ROWS, ClusteredErrors, Clusters, p_value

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
    clusters: Clusters
    covariates: Array | None = None


@dataclass(frozen=True)
class Regression:
    """The effects of all themes, each given the others.

    Attributes
    ----------
    estimate, margin, p_value : (themes, outcomes); NaN where the rows don't tell
    rare : (themes,) too few clusters mention it, or too few don't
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
    """Least squares under any survey weights, with 95% margins.

    `shares` is each theme's share of all texts.
    """
    n_rows, n_themes = sample.mentions.shape
    estimate, margin, p_values = np.full((3, n_themes, sample.outcomes.shape[1]), np.nan)
    # With too few clusters for any interval, the estimates are still given.
    counted = Clusters.of(n_rows, None) if sample.clusters.shortage() else sample.clusters
    used = has_enough_cases(sample.mentions, counted)
    entangled = np.zeros(n_themes, dtype=bool)
    if not used.any():
        return Regression(estimate, margin, p_values, ~used, entangled)
    mentions = sample.mentions[:, used].astype(float)
    against_average = _lacks_a_reference(mentions)
    roots = sample.clusters.roots
    basis = orthonormal_basis(roots, sample.covariates)
    average = shares[used] if against_average else None
    weights, span, identified = _weights(mentions, basis, roots, average)
    if n_rows - span.shape[1] < MIN_ROWS // 2:
        return Regression(estimate, margin, p_values, ~used, entangled, crowded=True)

    entangled[used] = ~identified
    themes, weights = np.flatnonzero(used & ~entangled), weights[identified]
    errors = None
    if len(themes) and sample.clusters.shortage() is None:
        errors = ClusteredErrors(weights * roots.T, span, sample.clusters)
    binary = sample.outcomes.dtype == bool
    for start in range(0, sample.outcomes.shape[1], _BATCH):
        batch = slice(start, start + _BATCH)
        outcomes = beyond(sample.outcomes[:, batch], basis, roots)
        estimate[themes, batch] = np.where(outcomes.any(axis=0), weights @ outcomes, np.nan)
        if errors is not None:
            residuals = (outcomes - span @ (span.T @ outcomes)) / roots
            tested = _test(estimate[themes, batch], residuals, errors, binary=binary)
            margin[themes, batch], p_values[themes, batch] = tested

    untested = np.isnan(estimate)
    if binary:
        untested |= ~has_enough_cases(sample.outcomes, sample.clusters)
    margin[untested] = p_values[untested] = np.nan
    return Regression(estimate, margin, p_values, ~used, entangled, against_average)


def _lacks_a_reference(mentions: Array) -> bool:
    """Whether one theme only ever takes another's place, as when each text mentions just one."""
    counts = np.bincount(mentions.sum(axis=1).astype(int))
    if counts[1:].max() >= _EQUALLY_MANY * len(mentions) and mentions.shape[1] > 1:
        return True
    totals = mentions.sum(axis=0)
    constant_explained = totals @ linalg.pinvh(mentions.T @ mentions, rtol=1e-10) @ totals
    return bool(len(mentions) - constant_explained < 1e-6)


def _weights(
    mentions: Array, basis: Array, roots: Array, shares: Array | None
) -> tuple[Array, Array, Array]:
    """Least squares, solved for any outcome. With `shares`, effects average 0 over the texts.

    Returns
    -------
    weights : (themes, rows), which turn an outcome, times the `roots`, into the effects
    span : (rows, terms) orthonormal columns that span the `basis` and the mentions
    identified : (themes,) whether the rows tell its effect from those of the others
    """
    # Each column is a combination of effects that the constraint leaves free.
    free = np.eye(mentions.shape[1]) if shares is None else linalg.null_space(shares[None])
    design = beyond(mentions @ free, basis, roots)
    variances, directions = linalg.eigh(design.T @ design)
    varies = variances > 1e-9 * len(mentions)
    whitening = directions[:, varies] / np.sqrt(variances[varies])
    span = design @ whitening
    weights = free @ whitening @ span.T

    # An effect that has a part in a direction without variance could take any value.
    determined = np.linalg.norm(free @ directions[:, ~varies], axis=1) < 1e-6
    squares = (weights * roots.T) ** 2
    n_effective = squares.sum(axis=1) ** 2 / np.maximum((squares**2).sum(axis=1), 1e-300)
    return weights, np.hstack([basis, span]), determined & (n_effective >= _LEAST_EFFECTIVE_ROWS)


def _test(
    estimate: Array, residuals: Array, errors: ClusteredErrors, *, binary: bool
) -> tuple[Array, Array]:
    """Margins and p-values, (themes, outcomes)."""
    ordinary, robust = errors.variances(residuals)
    # One more case, so that a label that a theme happens never to meet doesn't look sure.
    one_more = binary * errors.spread / errors.n_effective
    both = np.sqrt([ordinary, robust + one_more])
    ordinary_p, robust_p = p_value(estimate, both, errors.freedom)
    if binary:
        # Under Student's tail, not even a rare label in 7 of a theme's 7 texts would be a
        # finding among many tests. A whole cluster of cases more allows for a small count too.
        padded = p_value(estimate, np.sqrt(robust + errors.typical_cluster), errors.freedom[0])
        robust_p = np.minimum(robust_p, padded)
    return (stdtrit(errors.freedom, 0.975) * both).max(axis=0), np.maximum(ordinary_p, robust_p)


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


def orthonormal_basis(roots: Array, controls: Array | None) -> Array:
    """Orthonormal columns that span a constant and any controls, each times `Clusters.roots`."""
    return np.asarray(
        scipy.linalg.orth(roots if controls is None else np.hstack([roots, roots * controls]))
    )


def beyond(columns: Array, basis: Array, roots: Array) -> Array:
    """What the basis leaves of the columns times the `roots`; zero where only rounding is left."""
    columns = np.asarray(columns, dtype=float)
    centred = (columns - columns[0]) * roots
    rest = centred - basis @ (basis.T @ centred)
    rounding = 1e-7 * np.linalg.norm(centred, axis=0) + 1e-13 * np.linalg.norm(columns, axis=0)
    return np.where(np.linalg.norm(rest, axis=0) > rounding, rest, 0.0)


def has_enough_cases(indicator: Array, clusters: Clusters) -> Array:
    """For each column, whether enough clusters have it and enough lack it."""
    with_label, without = clusters.sums(indicator) > 0, clusters.sums(indicator == 0) > 0
    return np.asarray(np.minimum(with_label.sum(axis=0), without.sum(axis=0)) >= MIN_CASES)
