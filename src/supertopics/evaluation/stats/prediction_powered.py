"""Figures from a model's codes, corrected by a random sample of rows whose truth is known.

Counting a model's codes gives a narrow interval around the wrong number. Prediction-powered
inference starts from the sample's own figure, and adds the difference that the model sees between
the other rows and the sample, times a tuned weight (Angelopoulos, Duchi and Zrnic 2023). So a
biased model does no harm, and a useless one gets no weight.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from supertopics.core.arrays import Array
from supertopics.evaluation.stats.clustered import Clusters
from supertopics.evaluation.stats.intervals import wilson_interval

# With fewer held-out rows of a label, the classifier's errors on it are too uncertain to use.
_MIN_CASES = 8
# The coder is credited with this much of a right answer, so that it stands where no check tells.
_CREDIT = 0.5


@dataclass(frozen=True)
class PartlyChecked:
    """Each array is (rows, columns) bool.

    Attributes
    ----------
    values : the truth where `checked`, and elsewhere the coder's
    coded : the same, but where `random` the coder's too
    random : the checks that are a random sample of themselves and the unchecked rows
    """

    values: Array
    coded: Array
    checked: Array
    random: Array

    def take(self, rows: Array | slice, columns: Array | slice = slice(None)) -> "PartlyChecked":
        """Some that were chosen without regard to what the checks found."""
        return PartlyChecked(*(part[rows][:, columns] for part in vars(self).values()))

    @property
    def n_random(self) -> Array:
        return np.asarray(self.random.sum(axis=0))


def corrected_shares(rows: PartlyChecked) -> tuple[Array, Array, Array]:
    """Each column's share of these very rows, and the ends of its 95% interval.

    For a yes or a no, the tuned weight comes to this: of the unchecked rows with each answer, as
    many are taken to be cases as of the sample's rows with that answer. The two rates' Wilson
    intervals are combined as in Newcombe's, so that errors which the sample missed still count.
    """
    total = (rows.values & rows.checked).sum(axis=0).astype(float)
    distances = np.zeros((2, len(total)))
    for answer in (False, True):
        sample, rest = (part & (rows.coded == answer) for part in (rows.random, ~rows.checked))
        n, n_rest = sample.sum(axis=0) + _CREDIT, rest.sum(axis=0)
        rate = ((rows.values & sample).sum(axis=0) + _CREDIT * answer) / n
        ends = wilson_interval(rate, 1 / (1 / n + 1 / np.maximum(n_rest, 1)))
        total += n_rest * rate
        distances += (n_rest * (ends - rate)) ** 2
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
    weights = np.where(random, 1 + (~checked).sum() / random.sum(), checked)
    n_columns = rows.values.shape[1]
    (truth, own, n_effective), (sample, in_sample, _), (whole, in_whole, _) = (
        _least_squares(np.hstack([columns, covariates]), outcome, counts, n_columns)
        for columns, counts in [
            (rows.values, weights),
            (rows.coded, weights),
            (rows.coded, np.ones(len(outcome))),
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


def share_of_unlabelled(
    known: float, n_labelled: int, *, positives: Array, negatives: Array, unlabelled: Array
) -> tuple[float, float]:
    """The estimate and its margin, from the probabilities given to three sets of rows.

    It starts from the share that is `known` of all labelled rows, though only the held-out ones
    show the classifier's errors, and moves by how much more of the label the classifier sees in
    the unlabelled rows than in held-out rows of that same mix.
    """
    sampling = known * (1 - known) * (1 / n_labelled + 1 / len(unlabelled))
    n_cases = min(len(positives), len(negatives))
    if n_cases < _MIN_CASES:
        return known, float(scipy.stats.norm.ppf(0.975) * np.sqrt(sampling))
    mix = np.array([known, 1 - known])
    means = np.array([positives.mean(), negatives.mean()])
    sizes = np.array([len(positives), len(negatives)])
    separation = means[0] - means[1]
    # A good classifier may make no error in a small sample, so allow for part of one on each side.
    variances = np.array([positives.var(ddof=1), negatives.var(ddof=1)]) + separation**2 / sizes / 4
    noise = (mix**2 * variances / sizes).sum() + mix @ variances / len(unlabelled)
    weight = np.clip(sampling * separation / (sampling * separation**2 + noise + 1e-300), 0, 1)
    variance = sampling * (1 - weight * separation) ** 2 + weight**2 * noise
    # Satterthwaite: only the part of the variance that few held-out rows estimate is in doubt.
    doubt = ((weight**2 * mix**2 * variances / sizes) ** 2 / (sizes - 1)).sum()
    freedom = min(variance**2 / doubt, n_labelled) if doubt > 0 else n_labelled
    share = known + weight * (unlabelled.mean() - mix @ means)
    return float(np.clip(share, 0, 1)), float(scipy.stats.t.ppf(0.975, freedom) * np.sqrt(variance))
