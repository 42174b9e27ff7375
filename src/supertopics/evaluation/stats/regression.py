"""The outcome on all mentions together, since alone a vague theme takes credit for the others."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy
from scipy import linalg, sparse
from scipy.special import stdtrit

from supertopics.core.arrays import Array, Counts, runs
from supertopics.evaluation.stats.clustered import (
    MIN_ROWS,
    ROWS_AT_ONCE,
    ClusteredErrors,
    Clusters,
    p_value,
)

# If this share of texts mention equally many themes, too few show what one more mention does.
_EQUALLY_MANY = 0.95
# An effect that rests on fewer rows than this is left blank: two themes differ only in those.
_LEAST_EFFECTIVE_ROWS = 3.5
# Outcomes are taken a few at a time, which bounds the memory with many labels or rows.
_CELLS_AT_ONCE = 5_000_000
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
    mentions = sparse.csr_matrix(sample.mentions, dtype=float)[:, used]
    against_average = _lacks_a_reference(mentions)
    roots = sample.clusters.roots
    basis = orthonormal_basis(roots, sample.covariates)
    design = _Design.of(mentions, basis, roots, shares[used] if against_average else None)
    if n_rows - basis.shape[1] - design.whitening.shape[1] < MIN_ROWS // 2:
        return Regression(estimate, margin, p_values, ~used, entangled, crowded=True)

    entangled[used] = ~design.identified
    themes, effects = np.flatnonzero(used & ~entangled), design.whitening[design.identified]

    def terms(rows: Array) -> tuple[Array, Array]:
        span = design.span(rows)
        return effects @ (span * roots[rows]).T, np.hstack([basis[rows], span])

    errors = None
    if len(themes) and sample.clusters.shortage() is None:
        errors = ClusteredErrors(terms, sample.clusters)
    binary, step = sample.outcomes.dtype == bool, max(_CELLS_AT_ONCE // n_rows, 1)
    for start in range(0, sample.outcomes.shape[1], step):
        batch = slice(start, start + step)
        outcomes = beyond(sample.outcomes[:, batch], basis, roots)
        along, explained = design.fit(outcomes)
        estimate[themes, batch] = np.where(outcomes.any(axis=0), effects @ along, np.nan)
        if errors is not None:
            residuals = (outcomes - explained) / roots
            tested = _test(estimate[themes, batch], residuals, errors, binary=binary)
            margin[themes, batch], p_values[themes, batch] = tested

    untested = np.isnan(estimate)
    if binary:
        untested |= ~has_enough_cases(sample.outcomes, sample.clusters)
    margin[untested] = p_values[untested] = np.nan
    return Regression(estimate, margin, p_values, ~used, entangled, against_average)


def _lacks_a_reference(mentions: Counts) -> bool:
    """Whether one theme only ever takes another's place, as when each text mentions just one."""
    (n_rows, n_themes), counts = mentions.shape, np.bincount(mentions.getnnz(axis=1))
    if counts[1:].max() >= _EQUALLY_MANY * n_rows and n_themes > 1:
        return True
    totals, gram = mentions.getnnz(axis=0), (mentions.T @ mentions).toarray()
    constant_explained = totals @ linalg.pinvh(gram, rtol=1e-10) @ totals
    return bool(n_rows - constant_explained < 1e-6 * max(n_rows / 1000, 1))


@dataclass(frozen=True)
class _Design:
    """Least squares, solved for any outcome. Only the sparse mentions are held for every row.

    The span is orthonormal columns for what the `basis` leaves of the mentions.

    Attributes
    ----------
    mentions : (rows, themes) sparse, times the roots of the weights
    on_basis : (basis's columns, themes) the part of them that the `basis` takes
    whitening : (themes, terms) gives the span, and turns coordinates in it into effects
    determined : (themes,) whether the rows tell its effect from those of the others
    """

    mentions: Counts
    basis: Array
    roots: Array
    on_basis: Array
    whitening: Array
    determined: Array

    @classmethod
    def of(cls, mentions: Counts, basis: Array, roots: Array, shares: Array | None) -> "_Design":
        """With `shares`, effects average 0 over the texts."""
        # Each column is a combination of effects that the constraint leaves free.
        free = np.eye(mentions.shape[1]) if shares is None else linalg.null_space(shares[None])
        mentions = sparse.diags(roots[:, 0]) @ mentions
        on_basis = (mentions.T @ basis).T
        gram = (mentions.T @ mentions).toarray() - on_basis.T @ on_basis
        variances, directions = linalg.eigh(free.T @ gram @ free)
        varies = variances > 1e-9 * len(roots)
        whitening = free @ directions[:, varies] / np.sqrt(variances[varies])
        # An effect that has a part in a direction without variance could take any value.
        determined = np.linalg.norm(free @ directions[:, ~varies], axis=1) < 1e-6
        return cls(mentions, basis, roots, on_basis, whitening, determined)

    def span(self, rows: Array) -> Array:
        """(rows, terms)"""
        on_basis = self.basis[rows] @ (self.on_basis @ self.whitening)
        return np.asarray(self.mentions[rows] @ self.whitening - on_basis)

    def fit(self, outcomes: Array) -> tuple[Array, Array]:
        """Of outcomes that are `beyond` the basis: their coordinates, and what those explain."""
        along = self.whitening.T @ (self.mentions.T @ outcomes)
        effects = self.whitening @ along
        return along, self.mentions @ effects - self.basis @ (self.on_basis @ effects)

    @cached_property
    def identified(self) -> Array:
        """(themes,) those that are `determined`, and by more than a few rows."""
        sums = np.zeros((2, len(self.whitening)))
        for rows in runs(len(self.roots), ROWS_AT_ONCE):
            squares = ((self.span(rows) * self.roots[rows]) @ self.whitening.T) ** 2
            sums += squares.sum(axis=0), (squares**2).sum(axis=0)
        n_effective = sums[0] ** 2 / np.maximum(sums[1], 1e-300)
        return np.asarray(self.determined & (n_effective >= _LEAST_EFFECTIVE_ROWS))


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
    cases = clusters.sums(sparse.csr_matrix(indicator, dtype=float)).tocoo()
    is_full = cases.data == clusters.sums(np.ones(len(indicator)))[cases.row]
    n_without = clusters.count - np.bincount(cases.col[is_full], minlength=cases.shape[1])
    return np.asarray(np.minimum(cases.getnnz(axis=0), n_without) >= MIN_CASES)
