"""Labels in any of the forms that users have as one indicator matrix, their link and their tree."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit, log_expit, log_softmax, logit, softmax
from sklearn.utils.validation import column_or_1d

from supertopics.core.arrays import Array, Counts
from supertopics.core.errors import InputError

Task = Literal["class", "number", "multilabel"]
# How the labels came, which is also how predictions go back.
LabelForm = Literal["single", "lists", "indicator"]
_COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)
# exp(-60) is nothing beside 1, and is still above float32's denormals, which are slow.
_LOWEST_LOG = -60.0
# Probabilities are kept this far from 0 and 1, where their logits would not be finite.
_CLEARANCE = 1e-15
# With fewer positive rows, a label's own best cut-off is mostly noise.
_ROWS_FOR_OWN_THRESHOLD = 30


@dataclass(frozen=True)
class Link(ABC):
    """How logits become probabilities and those become labels. Arrays are (rows, labels)."""

    task: ClassVar[Task]
    # Whether exactly one label applies to a row.
    exclusive: ClassVar[bool]

    @abstractmethod
    def probabilities(self, logits: Array) -> Array: ...

    @abstractmethod
    def logits(self, probabilities: Array) -> Array:
        """The inverse of `probabilities`, kept finite."""

    @abstractmethod
    def canonical(self, logits: Array) -> Array:
        """Of all that give the same probabilities, those that `logits` would give."""

    @abstractmethod
    def normalise(self, logits: Array) -> float:
        """Make them probabilities in place. The log loss is the result less the true logits."""

    @abstractmethod
    def log_losses(self, logits: Array, targets: Array) -> Array:
        """Each row's, from targets of 0 and 1."""

    @abstractmethod
    def n_outcomes(self, n_labels: int) -> int:
        """How many outcomes share the probability of which a label has a part."""

    def base_rates(self, totals: Array, n_rows: int) -> Array:
        """From how many rows have each label, with half a row more for each outcome."""
        return np.asarray((totals + 0.5) / (n_rows + self.n_outcomes(len(totals)) / 2))

    @abstractmethod
    def thresholds(self, probabilities: Array, indicator: Array) -> Array | None:
        """(labels,) the cut-offs that suit validation rows; None if `decide` needs none."""

    @abstractmethod
    def decide(self, probabilities: Array, thresholds: Any) -> Array:
        """The indicator of the labels that are predicted."""

    @abstractmethod
    def draw(self, probabilities: Array, rng: np.random.Generator) -> Array:
        """The indicator of labels that are drawn at random."""

    @abstractmethod
    def confidence(self, probabilities: Array, chosen: Array) -> Array:
        """(rows,) in the decision."""

    @abstractmethod
    def values(self, chosen: Array, classes: Array) -> Array:
        """(rows,) a label for each, or a list."""

    @abstractmethod
    def parents(self, level: "Level", probabilities: Array, chosen: Array) -> tuple[Array, Array]:
        """Each row's `parent_prediction` and `parent_confidence`."""


class Softmax(Link):
    """One of several labels applies."""

    task, exclusive = "class", True

    def probabilities(self, logits: Array) -> Array:
        return np.asarray(softmax(logits, axis=1))

    def logits(self, probabilities: Array) -> Array:
        return np.asarray(np.log(np.maximum(probabilities, np.finfo(float).tiny)))

    def canonical(self, logits: Array) -> Array:
        return np.asarray(log_softmax(logits, axis=1))

    def normalise(self, logits: Array) -> float:
        largest = logits.max(axis=1, keepdims=True)
        logits -= largest
        np.exp(np.maximum(logits, _LOWEST_LOG, out=logits), out=logits)
        totals = logits.sum(axis=1, keepdims=True)
        logits /= totals
        return float((largest + np.log(totals)).sum(dtype=np.float64))

    def log_losses(self, logits: Array, targets: Array) -> Array:
        return np.asarray(-(targets * log_softmax(logits, axis=1)).sum(axis=1))

    def n_outcomes(self, n_labels: int) -> int:
        return n_labels

    def thresholds(self, probabilities: Array, indicator: Array) -> None:
        return None

    def decide(self, probabilities: Array, thresholds: Any) -> Array:
        return _one_hot(probabilities)

    def draw(self, probabilities: Array, rng: np.random.Generator) -> Array:
        return _one_hot(probabilities.cumsum(axis=1) > rng.random((len(probabilities), 1)))

    def confidence(self, probabilities: Array, chosen: Array) -> Array:
        return np.asarray(np.where(chosen, probabilities, 1.0).min(axis=1, initial=1.0))

    def values(self, chosen: Array, classes: Array) -> Array:
        return np.asarray(classes[chosen.argmax(axis=1)])

    def parents(self, level: "Level", probabilities: Array, chosen: Array) -> tuple[Array, Array]:
        """The chosen label's own, so that the two agree, with the sum of its probabilities."""
        parent = level.of_label[chosen.argmax(axis=1)]
        confidence = level.sums(probabilities)[np.arange(len(parent)), parent]
        return level.names[parent], np.minimum(confidence, 1.0)


class Sigmoid(Link):
    """Any of several labels apply: each is a yes or no of its own."""

    task, exclusive = "multilabel", False

    def probabilities(self, logits: Array) -> Array:
        return np.asarray(expit(logits))

    def logits(self, probabilities: Array) -> Array:
        return np.asarray(logit(np.clip(probabilities, _CLEARANCE, 1 - _CLEARANCE)))

    def canonical(self, logits: Array) -> Array:
        return logits

    def normalise(self, logits: Array) -> float:
        total = np.logaddexp(0, logits).sum(dtype=np.float64)
        expit(logits, out=logits)
        return float(total)

    def log_losses(self, logits: Array, targets: Array) -> Array:
        return np.asarray(-log_expit(np.where(targets > 0, logits, -logits)).sum(axis=1))

    def n_outcomes(self, n_labels: int) -> int:
        return 2

    def thresholds(self, probabilities: Array, indicator: Array) -> Array:
        """One cut-off maximises micro-F1.

        A label departs from it only with enough positive rows to judge by, and then only
        half-way, because a cut-off tuned on few rows is mostly noise.
        """
        grid, positives = np.linspace(0.1, 0.9, 33), indicator.sum(axis=0)
        hits = np.array([((probabilities >= cut) & indicator).sum(axis=0) for cut in grid])
        sizes = np.array([(probabilities >= cut).sum(axis=0) for cut in grid]) + positives
        nearer_a_half = -1e-9 * np.abs(grid - 0.5)
        micro = hits.sum(axis=1) / np.maximum(sizes.sum(axis=1), 1)
        shared = grid[(micro + nearer_a_half).argmax()]
        own = grid[(hits / np.maximum(sizes, 1) + nearer_a_half[:, None]).argmax(axis=0)]
        has_own = positives >= _ROWS_FOR_OWN_THRESHOLD
        return np.asarray(np.where(has_own, (own + shared) / 2, shared))

    def decide(self, probabilities: Array, thresholds: Any) -> Array:
        return np.asarray(probabilities >= thresholds)

    def draw(self, probabilities: Array, rng: np.random.Generator) -> Array:
        return np.asarray(rng.random(probabilities.shape) < probabilities)

    def confidence(self, probabilities: Array, chosen: Array) -> Array:
        """A row is as sure as its least sure yes or no."""
        decided = np.where(chosen, probabilities, 1 - probabilities)
        return np.asarray(decided.min(axis=1, initial=1.0))

    def values(self, chosen: Array, classes: Array) -> Array:
        return object_array([classes[row].tolist() for row in chosen])

    def parents(self, level: "Level", probabilities: Array, chosen: Array) -> tuple[Array, Array]:
        """With the likeliest label's confidence: a parent's labels are far from independent."""
        return self.values(level.contain(chosen), level.names), probabilities.max(axis=1)


SOFTMAX, SIGMOID = Softmax(), Sigmoid()
LINKS: Mapping[str, Link] = {"single": SOFTMAX, "lists": SIGMOID, "indicator": SIGMOID}


def _one_hot(scores: Array) -> Array:
    return np.asarray(scores.argmax(axis=1)[:, None] == np.arange(scores.shape[1]))


@dataclass(frozen=True)
class Labels:
    """
    Attributes
    ----------
    classes : (labels,) in sorted order, or in the column order of an indicator matrix
    indicator : (documents, labels) bool; all False where a document is unlabelled
    labelled : (documents,) bool; tells "not yet labelled" from "no label applies"
    """

    classes: Array
    indicator: Array
    labelled: Array
    form: LabelForm

    @property
    def link(self) -> Link:
        return LINKS[self.form]

    @property
    def codes(self) -> Array:
        """Each document's position in `classes`, or -1; of several labels, the rarest."""
        rarest_first = np.argsort(self.indicator.sum(axis=0), kind="stable")
        if not len(rarest_first):
            return np.full(len(self.indicator), -1)
        found = rarest_first[self.indicator[:, rarest_first].argmax(axis=1)]
        return np.where(self.indicator.any(axis=1), found, -1)

    def take(self, rows: Array) -> "Labels":
        return replace(self, indicator=self.indicator[rows], labelled=self.labelled[rows])


def encode_labels(y: Any) -> Labels:
    """Read single labels, lists of labels or an indicator matrix. None and NaN are unlabelled."""
    if sparse.issparse(y):
        y = y.toarray()
    if isinstance(y, Sequence) and not isinstance(y, str):
        y = _sequence_as_array(y)
    values = np.asarray(y)
    if values.ndim == 2 and values.shape[1] > 1:
        names = y.columns if isinstance(y, pd.DataFrame) else range(values.shape[1])
        return _from_indicator(values, as_label_array(list(names)))
    if values.dtype.kind == "c":
        raise InputError("Complex data not supported as labels.")
    values = column_or_1d(values, warn=True)
    if values.dtype == object and any(isinstance(cell, _COLLECTIONS) for cell in values):
        return _from_lists(values)
    labelled = ~pd.isna(values)
    classes = _sorted_classes(values[labelled].tolist())
    indicator = np.zeros((len(values), len(classes)), dtype=bool)
    indicator[labelled, pd.Index(classes).get_indexer(values[labelled])] = True
    return Labels(classes, indicator, labelled, "single")


def decode_labels(indicator: Array, classes: Array, form: LabelForm) -> Array:
    """The inverse of `encode_labels`."""
    return indicator.astype(int) if form == "indicator" else LINKS[form].values(indicator, classes)


def object_array(cells: Sequence[Any]) -> Array:
    """One entry per cell, even where the cells are lists of equal length."""
    return np.fromiter(cells, dtype=object, count=len(cells))


def as_label_array(labels: list[Any]) -> Array:
    """Numbers and booleans keep their type; text stays whole Python strings."""
    kinds = {type(label) for label in labels}
    return np.array(labels) if kinds <= {int, float} or kinds == {bool} else object_array(labels)


def _sequence_as_array(cells: Sequence[Any]) -> Array:
    """Equally long rows of nothing but 0, 1 and gaps are an indicator matrix, not label lists."""
    rectangular = all(isinstance(cell, list | tuple | np.ndarray) for cell in cells) and (
        len({len(cell) for cell in cells}) == 1
    )
    if rectangular and all(pd.isna(value) or value in (0, 1) for cell in cells for value in cell):
        return np.array(cells, dtype=object)
    return object_array(cells)


def _sorted_classes(values: list[Any]) -> Array:
    distinct = {value.item() if isinstance(value, np.generic) else value for value in values}
    for label in distinct:
        if isinstance(label, float) and not label.is_integer():
            raise InputError(
                f"Unknown label type: continuous. The label {label} is not a whole number. For a "
                "numeric target use SLDARegressor; to keep such labels, pass them as text."
            )
    return as_label_array(sorted(distinct, key=lambda label: (isinstance(label, str), label)))


def _from_lists(cells: Array) -> Labels:
    labelled = np.array([isinstance(cell, _COLLECTIONS) or not pd.isna(cell) for cell in cells])
    lists = [list(cell) if isinstance(cell, _COLLECTIONS) else [cell] for cell in cells[labelled]]
    classes = _sorted_classes([label for cell in lists for label in cell])
    position = {label: column for column, label in enumerate(classes.tolist())}
    indicator = np.zeros((len(cells), len(classes)), dtype=bool)
    for row, cell in zip(np.flatnonzero(labelled), lists, strict=True):
        indicator[row, [position[label] for label in cell]] = True
    return Labels(classes, indicator, labelled, "lists")


def _from_indicator(matrix: Array, classes: Array) -> Labels:
    missing = pd.isna(matrix)
    filled = np.where(missing, 0, matrix)
    invalid = (filled != 0) & (filled != 1)
    if invalid.any():
        raise InputError(
            f"Unknown label type: a matrix of labels may hold only 0 and 1, but this one holds "
            f"{filled[invalid][0]!r}. Give one label, or one list of labels, per document."
        )
    return Labels(classes, filled == 1, ~missing.all(axis=1), "indicator")


@dataclass(frozen=True)
class Level:
    """One level of the tree.

    Attributes
    ----------
    names : (parents,)
    of_label : (labels,) each label's position in `names`
    """

    names: Array
    of_label: Array

    def sums(self, by_label: Array) -> Array:
        """From (rows, labels) to (rows, parents)."""
        return np.asarray(by_label @ self._membership)

    def contain(self, indicator: Array) -> Array:
        """(rows, parents) bool: those that hold one of a row's labels."""
        return np.asarray(self.sums(indicator) > 0)

    @property
    def _membership(self) -> Counts:
        n_labels = len(self.of_label)
        return sparse.csr_matrix((np.ones(n_labels), self.of_label, np.arange(n_labels + 1)))


class Hierarchy:
    """The tree over a model's `classes`, from each label's ancestors, nearest first.

    A label with fewer ancestors than others stays in its broadest one, or in itself.
    """

    def __init__(self, classes: Array, parents: Mapping[Any, Sequence[Any]]) -> None:
        lines = [[label, *parents.get(label, ())] for label in classes.tolist()]
        self.levels: list[Level] = []
        for level in range(1, max(2, *map(len, lines))):
            ancestors = [line[min(level, len(line) - 1)] for line in lines]
            position = {name: place for place, name in enumerate(dict.fromkeys(ancestors))}
            of_label = np.array([position[name] for name in ancestors])
            self.levels.append(Level(as_label_array(list(position)), of_label))
