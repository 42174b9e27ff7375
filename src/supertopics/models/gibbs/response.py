"""What the sampler needs of a target: a number, one label or several, as Gaussian responses."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
import scipy
from scipy import sparse

from supertopics.core.arrays import Array
from supertopics.core.labels import Link
from supertopics.models.gibbs.count_tables import Check, as_shares
from supertopics.models.label_hierarchy import Siblings, membership
from supertopics.models.linear.calibration import calibrate
from supertopics.models.linear.ridge import ridge
from supertopics.models.words.codebook import Seeds

# Of a labelled document's tokens, the share that starts in the topics set aside for its target.
_GUIDED = 0.8
# Shares are at most 1, so this weighs as a tenth of one document that lies wholly in a topic.
_RIDGE_PENALTY = 0.1
# A slope outside these comes from validation rows that are too few or too odd to follow.
_SLOPE_RANGE = (0.05, 2)

# Two classes then lie as far apart as the targets -1 and +1.
_LABEL_SCALE = 2**0.5
# The share of the topics that no label starts with, left for what all documents talk about.
_SHARED_TOPICS = 0.2
# A normal prior of variance 30 on a topic's logit, since a pure topic may all but decide a label.
_LOGIT_PENALTY = 1 / 30
# The loss is made nearly round, so it is as good as settled within this many steps.
_MOST_STEPS = 40
# With more labels than this, there are about as many topics, and a step costs their product. The
# search then starts from each topic's mix of labels, which is near enough to need few steps.
_FEW_LABELS, _STEPS_FROM_MIX = 50, 5
# Rows × topics × labels beyond which even those steps would cost more than the sweeps.
_MOST_STEP_WORK = 2e9
# A topic's mix of labels is smoothed by so many documents' worth of the corpus's own.
_MIX_SMOOTHING = 0.5
# More rows no longer move the coefficients, and cost as much as the sweeps.
_MOST_ROWS = 30_000


@dataclass(frozen=True)
class Correction:
    """Calibrated scores = slope · scores + offsets. `thresholds` are for several labels."""

    slope: float
    offsets: Array
    thresholds: Array | None = None

    def __call__(self, scores: Array) -> Array:
        return self.slope * scores + self.offsets


@dataclass(frozen=True)
class Response(ABC):
    """What a shard must know about the targets of the whole corpus.

    *Targets* are (documents, outputs): the number, or a 0/1 column per label, with NaN in the
    rows that have none. *Scores* have that shape too: the standardised number, or logits.

    Attributes
    ----------
    means : the mean target, or each label's frequency
    """

    means: tuple[float, ...]
    # How many topics a codebook's theme gets, so that the target can tell them apart.
    n_sides: ClassVar[int] = 1
    # Whether a long document's tokens start in few of the topics set aside for its target.
    starts_clumped: ClassVar[bool] = False

    @property
    @abstractmethod
    def n_labels(self) -> int:
        """How many labels want a topic of their own."""

    @property
    @abstractmethod
    def prior_scores(self) -> Array:
        """The scores of a document about which nothing is known."""

    @abstractmethod
    def encode(self, targets: Array) -> Array:
        """The centred responses y of Eq. 1."""

    @abstractmethod
    def scores_of(self, responses: Array) -> Array:
        """The scores that go with predicted responses."""

    @abstractmethod
    def losses(self, scores: Array, targets: Array) -> Array:
        """Each document's squared error or log loss."""

    @abstractmethod
    def errors(self, scores: Array, targets: Array) -> Array:
        """What Eq. 8 weighs by: each document's squared error, or its share of wrong decisions."""

    @abstractmethod
    def merits(self, mean_errors: Array) -> Array:
        """The members' weights in Eq. 8 and 9, up to a factor."""

    @abstractmethod
    def label_parts(self, targets: Array) -> Array:
        """(documents, outputs): how much each document counts towards each output's topics."""

    @abstractmethod
    def fit_readout(self, shares: Array, targets: Array, check: Check) -> Array:
        """(topics, outputs): a regression on the shares, shrunk towards the prior's scores.

        Shares sum to 1, so a row is also the score of a document that lies wholly in that topic.
        """

    @abstractmethod
    def fit_correction(self, scores: Array, targets: Array, *, fit_offsets: bool) -> Correction:
        """From the scores of labelled rows that their model did not train on."""

    def no_correction(self) -> Correction:
        """The correction that leaves scores as they are."""
        return Correction(1.0, np.zeros(len(self.means)))

    def strata(self, targets: Array) -> Array:
        """A number per document, 0 without a target: its rarest label, or its number's band."""
        return np.where(is_labelled(targets), self._bands(targets) + 1, 0)

    def starting_topics(self, n_topics: int, seed_words: Seeds = ()) -> Callable[[Array], Array]:
        """A function from responses to weights for the documents' first topics."""
        own_topics = self._own_topics(n_topics, seed_words)

        def preferences(responses: Array) -> Array:
            own = own_topics(responses)
            own = own / np.maximum(own.sum(axis=1, keepdims=True), 1e-30)
            return np.asarray(_GUIDED * own + (1 - _GUIDED) / n_topics)

        return preferences

    @abstractmethod
    def _bands(self, targets: Array) -> Array: ...

    @abstractmethod
    def _own_topics(self, n_topics: int, seed_words: Seeds) -> Callable[[Array], Array]: ...


@dataclass(frozen=True)
class NumberResponse(Response):
    """A number, standardised by its mean and its standard `deviation`."""

    deviation: float = 1.0
    n_sides: ClassVar[int] = 2
    # Neighbouring topics draw from the same documents, and would take many sweeps to part.
    starts_clumped: ClassVar[bool] = True

    @classmethod
    def of(cls, targets: Array) -> Self:
        known = targets[is_labelled(targets)]
        if known.min() == known.max():
            return cls((float(known.min()),), 0.0)
        size = np.abs(known).max()  # Keeps the squares in range, whatever the units.
        return cls((float((known / size).mean() * size),), float((known / size).std() * size))

    @property
    def n_labels(self) -> int:
        return 0

    @property
    def prior_scores(self) -> Array:
        """The mean, which is 0 once standardised."""
        return np.zeros(1)

    def encode(self, targets: Array) -> Array:
        """Rounding makes the responses equal whatever units the number came in."""
        centred = targets - np.array(self.means, dtype=targets.dtype)
        return np.asarray(np.round(centred / (self.deviation or 1.0), 4), dtype=np.float32)

    def scores_of(self, responses: Array) -> Array:
        return responses

    def losses(self, scores: Array, targets: Array) -> Array:
        return np.asarray(((scores - self.encode(targets)) ** 2).sum(axis=1))

    def errors(self, scores: Array, targets: Array) -> Array:
        return self.losses(scores, targets)

    def merits(self, mean_errors: Array) -> Array:
        """1 / MSE."""
        return 1 / (mean_errors + 1e-12)

    def label_parts(self, targets: Array) -> Array:
        """Every document counts wholly."""
        return np.ones_like(targets)

    def fit_readout(self, shares: Array, targets: Array, check: Check) -> Array:
        """Ridge regression."""
        return ridge(shares.T @ shares, shares.T @ self.encode(targets), _RIDGE_PENALTY)

    def fit_correction(self, scores: Array, targets: Array, *, fit_offsets: bool) -> Correction:
        """A slope by least squares, as if one more row had been predicted perfectly."""
        slope = ((scores * self.encode(targets)).sum() + 1) / ((scores**2).sum() + 1)
        return replace(self.no_correction(), slope=float(np.clip(slope, *_SLOPE_RANGE)))

    def _bands(self, targets: Array) -> Array:
        # About a third of a normal target lies in each.
        return np.digitize(self.encode(targets)[:, 0], [-0.5, 0.5])

    def _own_topics(self, n_topics: int, seed_words: Seeds) -> Callable[[Array], Array]:
        """Topics are spread over two deviations each way, and each draws from half of one.

        A theme's two sides, which have the same seed words, lie one deviation each way.
        """
        sides = np.zeros(len(seed_words))
        if seed_words[::2] == seed_words[1::2]:
            sides[::2], sides[1::2] = 1, -1
        centres = np.append(sides, np.linspace(-2, 2, n_topics - len(seed_words)))
        return lambda responses: np.exp(-2 * (responses.clip(-2, 2) - centres) ** 2)


def is_labelled(targets: Array) -> Array:
    """Which rows of (documents, outputs) targets have one."""
    return np.asarray(~np.isnan(targets[:, 0]))


@dataclass(frozen=True)
class LabelResponse(Response):
    """Each label's response is √2 (1[it applies] - its frequency), and its score a logit.

    Each group of `siblings` has a response too, which draws its documents to the same topics,
    and coefficients that its labels add to their own.
    """

    link: Link
    siblings: Siblings = ()

    @classmethod
    def of(cls, targets: Array, link: Link, siblings: Siblings = ()) -> Self:
        means = targets.mean(axis=0, dtype=np.float64, where=is_labelled(targets)[:, None])
        return cls(tuple(means.tolist()), link, siblings)

    @property
    def n_labels(self) -> int:
        return len(self.means)

    @property
    def prior_scores(self) -> Array:
        """Those of the labels' frequencies."""
        return self.link.logits(self._frequencies())

    def losses(self, scores: Array, targets: Array) -> Array:
        return self.link.log_losses(scores, targets)

    def encode(self, targets: Array) -> Array:
        """The centred and scaled indicators of the labels, and then of the groups of siblings."""
        centred = self._with_groups(targets - np.array(self.means, dtype=targets.dtype))
        return np.asarray(centred * _LABEL_SCALE, dtype=np.float32)

    def scores_of(self, responses: Array) -> Array:
        """The logit's tangent at one half."""
        return np.asarray(4 * (responses[:, : self.n_labels] / _LABEL_SCALE + self.means - 0.5))

    def merits(self, mean_errors: Array) -> Array:
        """Accuracy."""
        return np.asarray(1 - mean_errors + 1e-12)

    def label_parts(self, targets: Array) -> Array:
        """A document counts mostly towards its rarest label, which says the most about it."""
        return as_shares(targets / np.maximum(self.means, 1e-12))

    def fit_readout(self, shares: Array, targets: Array, check: Check) -> Array:
        """Logistic regression."""
        stride = math.ceil((len(shares) + 1) / _MOST_ROWS)
        if stride > 1:
            rows = np.argsort(self.strata(targets), kind="stable")[::stride]
            return self.fit_readout(shares[rows], targets[rows], check)

        prior, many = self.prior_scores, self.n_labels > _FEW_LABELS
        first = self._mix_of_labels(shares, targets) if many else prior
        if many and shares.size * self.n_labels > _MOST_STEP_WORK:
            return first
        # In these coordinates the loss is nearly round. A logit's curvature is at most 1/4.
        curvature, axes = np.linalg.eigh(shares.T @ shares / max(4, len(prior)))
        basis = axes / np.sqrt(np.abs(curvature) + _LOGIT_PENALTY)
        features, base = shares @ basis, shares @ first if many else prior

        members = membership(self.siblings, self.n_labels)

        def by_label(position: Array) -> Array:
            return np.asarray(position[:, : self.n_labels] + position[:, self.n_labels :] @ members)

        def loss_and_gradient(flat: Array) -> tuple[float, Array]:
            check()
            position = flat.reshape(len(basis), -1)
            scores, departures = features @ by_label(position) + base, basis @ position
            loss = self.losses(scores, targets).sum() + _LOGIT_PENALTY * (departures**2).sum() / 2
            errors = self.link.probabilities(scores) - targets
            gradient = self._with_groups(features.T @ errors)
            return loss, (gradient + _LOGIT_PENALTY * basis.T @ departures).ravel()

        start = np.zeros(len(basis) * (self.n_labels + len(self.siblings)))
        options = {"maxiter": _STEPS_FROM_MIX if many else _MOST_STEPS, "ftol": 1e-4}
        best = scipy.optimize.minimize(
            loss_and_gradient, start, jac=True, method="L-BFGS-B", options=options
        ).x
        return np.asarray(basis @ by_label(best.reshape(len(basis), -1)) + first)

    def _mix_of_labels(self, shares: Array, targets: Array) -> Array:
        """(topics, labels): the score of each label's share of a topic's documents."""
        masses = shares.T @ sparse.csr_matrix(targets) + _MIX_SMOOTHING * self._frequencies()
        return self.link.logits(masses / (shares.sum(axis=0)[:, None] + _MIX_SMOOTHING))

    def errors(self, scores: Array, targets: Array) -> Array:
        """1 where the best label is wrong, or the share of the labels that are decided wrongly."""
        wrong = self.link.decide(self.link.probabilities(scores), 0.5) != (targets > 0)
        return np.asarray(wrong.any(axis=1) if self.link.exclusive else wrong.mean(axis=1), float)

    def no_correction(self) -> Correction:
        """With the thresholds that no rows give."""
        none = np.empty((0, self.n_labels), bool)
        return replace(super().no_correction(), thresholds=self.link.thresholds(none, none))

    def fit_correction(self, scores: Array, targets: Array, *, fit_offsets: bool) -> Correction:
        """A slope and offsets, by log loss, and any thresholds."""
        # The prior is a second source, so that scores without signal shrink to it.
        prior = self.prior_scores
        sources = np.stack([scores, np.broadcast_to(prior, scores.shape)])
        fitted = calibrate(sources, targets > 0, self.link, fit_offsets=fit_offsets)
        correction = Correction(float(fitted.slopes[0]), fitted.slopes[1] * prior + fitted.offsets)
        thresholds = self.link.thresholds(self.link.probabilities(correction(scores)), targets > 0)
        return replace(correction, thresholds=thresholds)

    def _with_groups(self, by_label: Array) -> Array:
        """(rows, labels + groups), where a group's column is the sum of its labels'."""
        if not self.siblings:
            return by_label
        return np.hstack([by_label, by_label @ membership(self.siblings, self.n_labels).T])

    def _frequencies(self) -> Array:
        return np.clip(self.means, 1e-6, 1 - 1e-6)

    def _bands(self, targets: Array) -> Array:
        return np.asarray(((targets > 0) * (2 - np.array(self.means))).argmax(axis=1))

    def _own_topics(self, n_topics: int, seed_words: Seeds) -> Callable[[Array], Array]:
        allotment = np.zeros((self.n_labels + 1, n_topics))
        if n_free := n_topics - len(seed_words):
            allotment[:, -n_free:] = self._allot(n_free)

        def own(responses: Array) -> Array:
            present: Array = responses[:, : self.n_labels] > 0
            has_label = present.any(axis=1, keepdims=True)
            return np.asarray(
                np.where(has_label, sparse.csr_matrix(present) @ allotment[:-1], allotment[-1])
            )

        return own

    def _allot(self, n_topics: int) -> Array:
        """(labels + 1, topics): a topic for each label and more for common ones, then the rest."""
        n_labels = len(self.means)
        frequencies = np.abs(self.means)
        allotment = np.zeros((n_labels + 1, n_topics))
        allotment[np.argsort(-frequencies, kind="stable"), np.arange(n_labels) % n_topics] = 1
        for topic in range(n_labels, round(n_topics * (1 - _SHARED_TOPICS))):
            claims = np.sqrt(frequencies) / (allotment[:-1].sum(axis=1) + 0.5)
            allotment[claims.argmax(), topic] = 1
        allotment[-1] = ~allotment.any(axis=0)
        return np.asarray(allotment / np.maximum(allotment.sum(axis=1, keepdims=True), 1))
