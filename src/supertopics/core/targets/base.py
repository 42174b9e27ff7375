"""What every kind of target must answer for."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np

from supertopics.core.arrays import Array, Counts
from supertopics.core.errors import InputError
from supertopics.core.labels import Task
from supertopics.core.notes import Note, caution
from supertopics.core.options import spell
from supertopics.core.predictions import Predictions
from supertopics.core.splits import Split
from supertopics.core.terminal import shown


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

    def weighted(self, weights: Array | None) -> "ScoreStatistics":
        """With each row counted so many times."""
        if weights is None:
            return self
        return replace(self, terms=self.terms.multiply(weights[:, None]).tocsr())

    def overall(self) -> dict[str, float]:
        """The scores of all the rows."""
        sums = np.asarray(self.terms.sum(axis=0))
        return {name: float(values[0]) for name, values in self.scores(sums).items()}


@dataclass(frozen=True)
class Outliers:
    """A column's `n` outliers, the furthest `values`, and the range of the other values."""

    column: str
    n: int
    values: list[float]
    low: float
    high: float

    def note(self) -> Note:
        named = ", ".join(f"{value:.10g}" for value in self.values)
        return caution(
            "outliers",
            "{column!r} has {how_many} far from the rest ({named}); the others run from "
            "{low:.10g} to {high:.10g}. So that no single row decides a finding, effects, drivers "
            "and the gain over the controls count {them} as the nearer end of that range.",
            how_many="a value" if self.n == 1 else f"{self.n:,} values",
            named=named + ", ..." * (self.n > len(self.values)),
            them="it" if self.n == 1 else "them",
            **vars(self),
        )


def ratio(top: Array, bottom: Array) -> Array:
    """0 where there is nothing to divide by."""
    return np.asarray(np.divide(top, bottom, out=np.zeros(np.shape(top)), where=bottom > 0))


@dataclass(frozen=True)
class Target(ABC):
    """One value per row.

    Attributes
    ----------
    reason : why this kind, as a clause that can follow "because"
    values : as an estimator's `fit` takes them, with NaN or None where a row is unlabelled
    scale : the number that each answer on a short scale was read as, None for no answer
    better : the good end of `ranking`, "high" or "low", if the user or the kind says
    task : the kind's name in `--task`
    family : how its cells are read, and which estimators and baselines fit it
    description, trivial_guess : the kind and its trivial baseline, in words
    score_names : the main score first
    exclusive : whether each row has exactly one of the `classes`
    measure, unit : what its mean is called, and what a difference in it is counted in, if known
    answers : the numbers that its cells may hold, which are never taken for codes
    value_names : what its values stand for, where they are not the user's own
    """

    name: str
    reason: str
    values: Array
    scale: Mapping[str, float | None] | None = field(default=None, kw_only=True)
    better: str | None = field(default=None, kw_only=True)

    task: ClassVar[str]
    family: ClassVar[Task]
    description: ClassVar[str]
    trivial_guess: ClassVar[str]
    score_names: ClassVar[tuple[str, str]]
    exclusive: ClassVar[bool] = False
    measure: ClassVar[str] = ""
    unit: ClassVar[str] = ""
    answers: ClassVar[tuple[float, ...]] = ()
    value_names: ClassVar[Mapping[float, str]] = {}

    @classmethod
    def of(cls, values: Array, name: str = "target", reason: str = "it was asked for") -> Self:
        """From the values that an estimator's `fit` would take."""
        return cls(name, reason, values)

    @classmethod
    def from_family(cls, read: "Target", place: Callable[[int], str]) -> Self:
        """From the cells as its `family` reads them. `place` names a row for a message."""
        return replace(cls.of(read.values, read.name, read.reason), scale=read.scale)

    @classmethod
    def suggestions(cls, read: "Target") -> list[Note]:
        """If a target that was taken as another kind looks like one of this."""
        return []

    def with_better(self, end: str) -> Self:
        """With the good end that the user gave."""
        if self.ranking is None:
            raise InputError(
                f"{spell('better')} needs a number or two classes, but {self.name!r} was taken as "
                f"{len(self.classes):,} labels. If they are a scale, give them in order to "
                f"{spell('scale')}."
            )
        return replace(self, better=end)

    def take(self, rows: Array) -> Self:
        """The rows at these positions, or where this mask is true."""
        return replace(self, values=self.values[rows])

    def among(self, has_text: Array) -> Self:
        """The same rows, without what only those that have no text could teach."""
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

    @property
    def ranking(self) -> Array | None:
        """(rows,) numbers, if the outcome has a low end and a high one; NaN where unlabelled."""
        return None

    def end(self, which: str) -> str:
        """The "high" or the "low" end of `ranking`, in words."""
        return f"a {which} value"

    def bounds(self) -> tuple[float, float] | None:
        """The ends of the scale that these values are on, infinite if open; None for labels."""
        return None

    def winsorised(self) -> Self:
        """With each outlier counted as the nearest one that is not."""
        return self

    def outliers(self) -> list[Outliers]:
        """What `winsorised` changes."""
        return []

    def check_for_fit(self) -> None:
        """Raise if the labelled rows leave nothing to learn."""
        if not self.outcomes[self.labelled].size:
            raise InputError(
                f"The target {shown(self.name)} has no label in any row. Label some rows, or find "
                f"topics without a target: {spell('model', 'etm')}, ecrtm or prodlda."
            )
        if (value := self._only_value()) is not None:
            spelt = f"{value:.15g}" if isinstance(value, float) else str(value)
            raise InputError(
                f"The target {shown(self.name)} is {shown(spelt)} in every labelled row, so there "
                "is nothing to tell apart. It needs at least two different values; a blank counts "
                "as unlabelled."
            )

    def _only_value(self) -> object:
        values = set(self.values[self.labelled].tolist())
        return values.pop() if len(values) == 1 else None

    def can_teach(self, rows: Array) -> bool:
        """Whether a model can be fitted to these rows."""
        return True

    @abstractmethod
    def doubts(self, has_text: Array, split: Split) -> list[Note]:
        """Warnings about what can be learnt and tested with this split."""

    def aligned(self, predictions: Predictions, classes: Array) -> Predictions:
        """With a column for each of our classes, from a model that knew only its own `classes`."""
        return predictions

    def statistics(self, predictions: Predictions) -> ScoreStatistics:
        """What each labelled row adds to the scores."""
        said, known = self._said(predictions), self.labelled
        if said is None or not known.any():
            raise InputError("Scores need predictions, and at least one row with a target.")
        return self._statistics(known, said[known])

    def scores(self, predictions: Predictions) -> dict[str, float]:
        """By name, the main one first. Unlabelled rows are left out."""
        return self.statistics(predictions).overall()

    def main_score(self, predictions: Predictions) -> float:
        """The score that models are compared by."""
        return self.scores(predictions)[self.score_names[0]]

    @abstractmethod
    def _said(self, predictions: Predictions) -> Array | None:
        """The part of the predictions that is scored."""

    @abstractmethod
    def _statistics(self, rows: Array, said: Array) -> ScoreStatistics: ...

    @abstractmethod
    def decide(self, scores: Array) -> Predictions:
        """From a linear model's scores."""

    @abstractmethod
    def trivial_scores(self, n_new: int, weights: Array | None) -> Array:
        """The best constant guess under any survey `weights`, for `decide`."""

    @abstractmethod
    def sureness(self, predictions: Predictions, rows: Array) -> tuple[Array, Array]:
        """For unlabelled `rows`: a kind to take turns over, and how little a label would teach."""
