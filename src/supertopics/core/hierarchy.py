"""Labels in a tree of broader categories."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from supertopics.core.arrays import Array, Counts
from supertopics.core.labels import as_label_array, object_array


@dataclass(frozen=True)
class Families:
    """One level of the tree.

    Attributes
    ----------
    names : (families,)
    of_label : (labels,) each label's position in `names`
    """

    names: Array
    of_label: Array

    def sums(self, by_label: Array) -> Array:
        """From (rows, labels) to (rows, families)."""
        return np.asarray(by_label @ self._membership)

    def contain(self, indicator: Array) -> Array:
        """(rows, families) bool: those that hold one of a row's labels."""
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
        self.levels: list[Families] = []
        for level in range(1, max(2, *map(len, lines))):
            ancestors = [line[min(level, len(line) - 1)] for line in lines]
            position = {name: place for place, name in enumerate(dict.fromkeys(ancestors))}
            of_label = np.array([position[name] for name in ancestors])
            self.levels.append(Families(as_label_array(list(position)), of_label))

    def predict(
        self, probabilities: Array, chosen: Array, *, several: bool = False
    ) -> tuple[Array, Array]:
        """Each row's `parent_prediction` and `parent_confidence`, from (rows, labels) arrays.

        The parent is the chosen label's own, so the two always agree, and its confidence is the
        whole family's probability. With `several` labels to a row the parents are a list, and the
        confidence is that of the likeliest label: labels of one family are far from independent.
        """
        families = self.levels[0]
        if several:
            names = [families.names[row].tolist() for row in families.contain(chosen)]
            return object_array(names), probabilities.max(axis=1)
        family = families.of_label[chosen.argmax(axis=1)]
        confidence = families.sums(probabilities)[np.arange(len(family)), family]
        return families.names[family], np.minimum(confidence, 1.0)
