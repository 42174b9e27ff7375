"""Figures from a model's codes, corrected by a random sample of rows whose truth is known.

Counting a model's codes gives a narrow interval around the wrong number. Prediction-powered
inference starts from the sample's own figure, and adds the difference that the model sees between
the other rows and the sample, times a tuned weight (Angelopoulos, Duchi and Zrnic 2023). So a
biased model does no harm, and a useless one gets no weight.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from supertopics.core.arrays import Array, effective_size, weights_of
from supertopics.evaluation.stats.clustered import Clusters
from supertopics.evaluation.stats.intervals import wilson_interval

# With fewer held-out rows of a label, the classifier's errors on it are too uncertain to use.
_MIN_CASES = 8
# The coder is credited with this much of a right answer, so that it stands where no check tells.
_CREDIT = 0.5


@dataclass(frozen=True)
class PartlyChecked:
    """Each array is (rows, columns) bool, but for the rows' survey `weights`.

    Attributes
    ----------
    values : the truth where `checked`, and elsewhere the coder's
    coded : the same, but where `random` the coder's too
    random : the checks that are a random sample of themselves and the unchecked rows
    is_bare : whether it is known to have no check
    """

    values: Array
    coded: Array
    checked: Array
    random: Array
    weights: Array | None = None
    is_bare: bool = False

    @classmethod
    def unchecked(cls, values: Array, weights: Array | None) -> "PartlyChecked":
        """Which holds one array, and not four."""
        none = np.broadcast_to(False, values.shape)
        return cls(values, values, none, none, weights, is_bare=True)

    def take(self, rows: Array | slice, columns: Array | slice = slice(None)) -> "PartlyChecked":
        """Some that were chosen without regard to what the checks found."""
        values, weights = self.values[rows][:, columns], weights_of(self.weights, rows)
        if self.is_bare:
            return PartlyChecked.unchecked(values, weights)
        others = (part[rows][:, columns] for part in (self.coded, self.checked, self.random))
        coded, checked, random = others
        return PartlyChecked(values, coded, checked, random, weights)

    def totals(self, cells: Array) -> tuple[Array, Array]:
        """By column: the true cells' weight, where rows average 1, and their effective base."""
        if self.weights is None:
            return (counts := cells.sum(axis=0)), counts
        weights = self.weights / self.weights.mean()
        total, squares = (np.einsum("r,rc->c", each, cells) for each in (weights, weights**2))
        return total, total**2 / np.maximum(squares, 1e-300)

    @property
    def n_random(self) -> Array:
        return np.asarray(self.random.sum(axis=0))


def corrected_shares(rows: PartlyChecked) -> tuple[Array, Array, Array]:
    """Each column's share of these very rows, and the ends of its 95% interval.

    For a yes or a no, the tuned weight comes to this: of the unchecked rows with each answer, as
    many are taken to be cases as of the sample's rows with that answer. The two rates' Wilson
    intervals are combined as in Newcombe's, so that errors which the sample missed still count.
    """
    total = rows.totals(rows.values & rows.checked)[0].astype(float)
    distances = np.zeros((2, len(total)))
    for answer in (False, True):
        sample, rest = (part & (rows.coded == answer) for part in (rows.random, ~rows.checked))
        (weight, n), (weight_of_rest, n_rest) = rows.totals(sample), rows.totals(rest)
        found = rows.totals(rows.values & sample)[0] / np.maximum(weight, 1e-300)
        rate = (found * n + _CREDIT * answer) / (n + _CREDIT)
        ends = wilson_interval(rate, 1 / (1 / (n + _CREDIT) + 1 / np.maximum(n_rest, 1)))
        total += weight_of_rest * rate
        distances += (weight_of_rest * (ends - rate)) ** 2
    share, below, above = np.array([total, *np.sqrt(distances)]) / max(len(rows.values), 1)
    return share, share - below, share + above


def corrected_slopes(
    rows: PartlyChecked, covariates: Array, outcome: Array, clusters: Clusters
) -> tuple[Array, Array, Array]:
    """Least squares on the true columns: their slopes, standard errors and degrees of freedom.

    As in design-based supervised learning (Egami et al. 2023), a checked row weighs as many as it
    stands for, and nothing is assumed about the coder's errors. The slopes are corrected, and not
    the cross-products, which a small sample can leave without an inverse. The error is NaN where
    the checked rows don't determine a slope.
    """
    checked, random = rows.checked.all(axis=1), rows.random.all(axis=1)
    surveyed = clusters.roots[:, 0] ** 2
    weights = surveyed * np.where(random, 1 + (~checked).sum() / random.sum(), checked)
    n_columns = rows.values.shape[1]
    (truth, own, n_effective), (sample, in_sample, _), (whole, in_whole, _) = (
        _least_squares(np.hstack([columns, covariates]), outcome, counts, n_columns)
        for columns, counts in [
            (rows.values, weights),
            (rows.coded, weights),
            (rows.coded, surveyed),
        ]
    )
    own, shift = clusters.sums(own), clusters.sums(in_sample - in_whole)
    weight = np.clip((own * shift).sum(axis=0) / ((shift**2).sum(axis=0) + 1e-300), 0, 1)
    # One more miscoded case, so that a coder that happens never to err doesn't look sure.
    one_more = (own**2).sum(axis=0) / n_effective * (~checked).mean()
    variance = ((own - weight * shift) ** 2).sum(axis=0) + one_more
    freedom = np.minimum(n_effective, clusters.count - 1)
    return truth + weight * (whole - sample), np.sqrt(variance), freedom


def _least_squares(
    design: Array, outcome: Array, weights: Array, n_slopes: int
) -> tuple[Array, Array, Array]:
    """The first slopes, each row's part in their errors (HC3), and how many rows each rests on."""
    weighted = design * weights[:, None]
    gram = design.T @ weighted
    inverse = scipy.linalg.pinvh(gram, rtol=1e-10)
    solver = weighted @ inverse
    slopes, leverage = outcome @ solver, (solver * design).sum(axis=1)
    residuals = (outcome - design @ slopes) / np.maximum(1 - leverage, 1e-6)
    determined = np.isclose((inverse @ gram).diagonal(), 1)
    solver = np.where(determined, solver, np.nan)[:, :n_slopes]
    n_effective = (solver**2).sum(axis=0) ** 2 / (solver**4).sum(axis=0)
    return slopes[:n_slopes], solver * residuals[:, None], n_effective


class Moments(NamedTuple):
    """Of some rows' values, with their effective base as `n`."""

    mean: float
    variance: float
    n: float

    @classmethod
    def of(cls, values: Array, weights: Array) -> "Moments":
        """Under survey `weights`."""
        if not (n := effective_size(weights)):
            return cls(0.0, 0.0, 0.0)
        mean = float(np.average(values, weights=weights))
        spread = float(np.average((values - mean) ** 2, weights=weights))
        return cls(mean, spread * n / max(n - 1, 1), n)


def share_of_unlabelled(
    known: float, n_labelled: float, *, positives: Moments, negatives: Moments, unlabelled: Moments
) -> tuple[float, float]:
    """The estimate and its margin, from the probabilities given to three sets of rows.

    It starts from the share that is `known` of all labelled rows, though only the held-out ones
    show the classifier's errors, and moves by how much more of the label the classifier sees in
    the unlabelled rows than in held-out rows of that same mix.
    """
    sampling = known * (1 - known) * (1 / n_labelled + 1 / unlabelled.n)
    if min(positives.n, negatives.n) < _MIN_CASES:
        return known, float(scipy.stats.norm.ppf(0.975) * np.sqrt(sampling))
    mix = np.array([known, 1 - known])
    means, variances, sizes = np.transpose([positives, negatives])
    separation = means[0] - means[1]
    # A good classifier may make no error in a small sample, so allow for part of one on each side.
    variances = variances + separation**2 / sizes / 4
    noise = (mix**2 * variances / sizes).sum() + mix @ variances / unlabelled.n
    weight = np.clip(sampling * separation / (sampling * separation**2 + noise + 1e-300), 0, 1)
    variance = sampling * (1 - weight * separation) ** 2 + weight**2 * noise
    # Satterthwaite: only the part of the variance that few held-out rows estimate is in doubt.
    doubt = ((weight**2 * mix**2 * variances / sizes) ** 2 / (sizes - 1)).sum()
    freedom = min(variance**2 / doubt, n_labelled) if doubt > 0 else n_labelled
    share = known + weight * (unlabelled.mean - mix @ means)
    return float(np.clip(share, 0, 1)), float(scipy.stats.t.ppf(0.975, freedom) * np.sqrt(variance))
