"""Labels in any of the forms that users have, as one indicator matrix, and their hierarchy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.validation import column_or_1d

from supertopics.core.arrays import Array, Counts
from supertopics.core.errors import InputError

Task = Literal["class", "number", "multilabel"]
# How the labels came, which is also how predictions go back.
LabelForm = Literal["single", "lists", "indicator"]
_COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)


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
    def multilabel(self) -> bool:
        return self.form != "single"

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
    if form == "single":
        return np.asarray(classes[indicator.argmax(axis=1)])
    if form == "indicator":
        return indicator.astype(int)
    return object_array([classes[row].tolist() for row in indicator])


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

    def predict(
        self, probabilities: Array, chosen: Array, *, several: bool = False
    ) -> tuple[Array, Array]:
        """Each row's `parent_prediction` and `parent_confidence`, from (rows, labels) arrays.

        The parent is the chosen label's own, so the two always agree, and its confidence is the
        sum of its labels' probabilities. With `several` labels to a row the parents are a list,
        and the confidence is the likeliest label's: a parent's labels are far from independent.
        """
        parents = self.levels[0]
        if several:
            names = [parents.names[row].tolist() for row in parents.contain(chosen)]
            return object_array(names), probabilities.max(axis=1)
        parent = parents.of_label[chosen.argmax(axis=1)]
        confidence = parents.sums(probabilities)[np.arange(len(parent)), parent]
        return parents.names[parent], np.minimum(confidence, 1.0)
