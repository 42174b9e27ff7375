"""What the sampler needs of any kind of target, and a number as its Gaussian response."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from supertopics.core.arrays import Array
from supertopics.models.gibbs.count_tables import Check
from supertopics.models.words.codebook import Seeds

# Of a labelled document's tokens, the share that starts in the topics set aside for its target.
_GUIDED = 0.8
# Shares are at most 1, so this weighs as a tenth of one document that lies wholly in a topic.
_RIDGE_PENALTY = 0.1
# A slope outside these comes from validation rows that are too few or too odd to follow.
_SLOPE_RANGE = (0.05, 2)


@dataclass(frozen=True)
class Correction:
    """Calibrated scores = slope · scores + offsets. `thresholds` are for several labels."""

    slope: float
    offsets: Array
    thresholds: Array | None = None

    def __call__(self, scores: Array) -> Array:
        """The calibrated scores."""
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
        """The response for a corpus's targets."""
        known = targets[is_labelled(targets)]
        if known.min() == known.max():
            return cls((float(known.min()),), 0.0)
        size = np.abs(known).max()  # Keeps the squares in range, whatever the units.
        return cls((float((known / size).mean() * size),), float((known / size).std() * size))

    @property
    def n_labels(self) -> int:
        """None."""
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
        """The responses themselves."""
        return responses

    def losses(self, scores: Array, targets: Array) -> Array:
        """Squared errors."""
        return np.asarray(((scores - self.encode(targets)) ** 2).sum(axis=1))

    def errors(self, scores: Array, targets: Array) -> Array:
        """Squared errors."""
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


def ridge(gram: Array, cross: Array, penalty: float) -> Array:
    """Eq. 2 with μ = 0. The floor on the penalty outweighs float32's rounding in `gram`."""
    penalty = max(penalty, 1e-6 * float(gram.diagonal().max()))
    return np.asarray(np.linalg.solve(gram + penalty * np.eye(len(gram)), cross))
