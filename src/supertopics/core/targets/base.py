"""What every kind of target must answer for."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
import sklearn
from scipy.special import expit, logit

from supertopics.core.arrays import Array, Counts
from supertopics.core.errors import InputError
from supertopics.core.labels import Task
from supertopics.core.predictions import Predictions
from supertopics.core.splits import Split


@dataclass(frozen=True)
class ScoreStatistics:
    """What each row adds to the scores.

    Attributes
    ----------
    terms : (rows, terms) sparse
    scores : from sums of `terms`, (samples, terms), to each score's (samples,)
    """

    terms: Counts
    scores: Callable[[Array], dict[str, Array]]

    def overall(self) -> dict[str, float]:
        """The scores of all the rows."""
        sums = np.asarray(self.terms.sum(axis=0))
        return {name: float(values[0]) for name, values in self.scores(sums).items()}


def ratio(top: Array, bottom: Array) -> Array:
    """0 where there is nothing to divide by."""
    return np.asarray(np.divide(top, bottom, out=np.zeros(np.shape(top)), where=bottom > 0))


# A second opinion on each row's target, from a model that did not see the row.
#
# Suppose that one target in twenty is wrong, and is then drawn like any other row's. Bayes' rule
# gives the chance that a row's is, from how much likelier it is by chance than by its text.


ERROR_RATE = 0.05


@dataclass(frozen=True)
class Opinion:
    """What the texts say of the rows' targets.

    Attributes
    ----------
    suggested : (rows,) in the form of the target's values
    doubt : (rows,) the chance that the row's target is wrong; 0 where nothing else is suggested
    probabilities : (rows, labels) probabilities; None for numbers
    """

    suggested: Array
    doubt: Array
    probabilities: Array | None = None


def chance_of_error(log_by_chance: Array, log_by_text: Array) -> Array:
    """From the log likelihoods of the given target. It is `ERROR_RATE` if the text says nothing."""
    return np.asarray(expit(logit(ERROR_RATE) + log_by_chance - log_by_text), dtype=float)


@dataclass(frozen=True)
class Target(ABC):
    """One value per row.

    Attributes
    ----------
    reason : why this kind, as a clause that can follow "because"
    values : as an estimator's `fit` takes them, with NaN or None where a row is unlabelled
    scale : the number that each answer on a short scale was read as, None for no answer
    task : the kind's name in `--task`
    family : how its cells are read, and which of a model's estimators fits it
    description, trivial_guess : the kind and its trivial baseline, in words
    score_names : the main score first
    penalties, cuts : those that a linear baseline tries. The first is the default, and wins a tie
    """

    name: str
    reason: str
    values: Array
    scale: Mapping[str, float | None] | None = field(default=None, kw_only=True)

    task: ClassVar[str]
    family: ClassVar[Task]
    description: ClassVar[str]
    trivial_guess: ClassVar[str]
    score_names: ClassVar[tuple[str, str]]
    penalties: ClassVar[tuple[float, ...]]
    cuts: ClassVar[tuple[float, ...]] = (0.0,)

    @classmethod
    def of(cls, values: Array, name: str = "target", reason: str = "it was asked for") -> Self:
        """From the values that an estimator's `fit` would take."""
        return cls(name, reason, values)

    def take(self, rows: Array) -> Self:
        """The rows at these positions, or where this mask is true."""
        return replace(self, values=self.values[rows])

    def among(self, has_text: Array) -> Self:
        """The same rows, of which only those with text can teach or test anything."""
        return self

    @property
    @abstractmethod
    def labelled(self) -> Array:
        """(rows,) bool."""

    @property
    @abstractmethod
    def outcomes(self) -> Array:
        """(rows, outputs): the number, or an indicator for each of `classes`."""

    @property
    def classes(self) -> Array:
        """The labels, if it has any."""
        return np.empty(0)

    @property
    def strata(self) -> Array | None:
        """A code per row, of which every part of a split should get its share."""
        return None

    def bounds(self) -> tuple[float, float] | None:
        """The ends of the scale that these values are on, infinite if open; None for labels."""
        return None

    def winsorised(self) -> Self:
        """With each wild value counted as the nearest one that is not."""
        return self

    def outliers(self) -> list[dict[str, Any]]:
        """What `winsorised` changes, as `wild.wild_values` gives it."""
        return []

    def can_teach(self, rows: Array) -> bool:
        """Whether a model can be fitted to these rows."""
        return True

    @abstractmethod
    def doubts(self, has_text: Array, split: Split) -> list[str]:
        """Warnings about what can be learnt and tested with this split."""

    def aligned(self, predictions: Predictions, classes: Array) -> Predictions:
        """With a column for each of our classes, from a model that knew only its own `classes`."""
        return predictions

    def tally(self, predictions: Predictions) -> ScoreStatistics:
        """What each labelled row adds to the scores."""
        said, known = self._said(predictions), self.labelled
        if said is None or not known.any():
            raise InputError("Scores need predictions, and at least one row with a target.")
        return self._tally(known, said[known])

    def scores(self, predictions: Predictions) -> dict[str, float]:
        """By name, the main one first. Unlabelled rows are left out."""
        return self.tally(predictions).overall()

    def main_score(self, predictions: Predictions) -> float:
        """The score that models are compared by."""
        return self.scores(predictions)[self.score_names[0]]

    @abstractmethod
    def _said(self, predictions: Predictions) -> Array | None:
        """The part of the predictions that is scored."""

    @abstractmethod
    def _tally(self, rows: Array, said: Array) -> ScoreStatistics: ...

    @abstractmethod
    def decide(self, scores: Array) -> Predictions:
        """From a linear model's scores."""

    @abstractmethod
    def trivial_scores(self, n_new: int) -> Array:
        """The best constant guess, for `decide`."""

    @abstractmethod
    def linear_scores(self, features: Counts, new: Counts, penalty: float, seed: int) -> Array:
        """Fit a linear model to these rows' `features`, and score the `new` ones."""

    def dense_scores(self, embeddings: Array, new: Array) -> Array:
        """As `linear_scores`, but quick on embeddings of length 1."""
        ridge = sklearn.linear_model.Ridge().fit(embeddings, self.outcomes.astype(embeddings.dtype))
        return np.asarray(ridge.predict(new))

    @abstractmethod
    def second_opinion(self, sources: Array) -> Opinion:
        """Judge each row by its out-of-fold (sources, rows, outputs) scores, which are finite."""

    @abstractmethod
    def control_sources(self, design: Counts, new: Counts, from_text: Array) -> Array:
        """(sources, new rows[, labels]): what the controls predict, and last what the text does."""

    @abstractmethod
    def join(self, sources: Array, new: Array) -> Array:
        """Weigh these rows' `control_sources` to fit them, and score the `new` sources."""

    @abstractmethod
    def sureness(self, predictions: Predictions, rows: Array) -> tuple[Array, Array]:
        """For unlabelled `rows`: a kind to take turns over, and how little a label would teach."""
