"""Passages with the topic that a model gives each."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from supertopics.core.arrays import Array

NO_TOPIC = -1


@dataclass(frozen=True)
class AssignedPassages:
    """Every array has one entry per passage, in the order of the rows and then of the text.

    Attributes
    ----------
    row : the position of its text in the corpus
    start, end : offsets into the user's own text
    topic : `NO_TOPIC` where it fits none
    probability : of that topic
    contribution : what it adds to the predicted number, or to the likeliest label's logit; NaN
        where the model predicts nothing
    typicality : higher for a passage that would make a better example of its topic. None stands
        for `probability`
    """

    row: Array
    start: Array
    end: Array
    topic: Array
    probability: Array
    contribution: Array
    typicality: Array | None = None

    @classmethod
    def none(cls) -> "AssignedPassages":
        whole, real = np.empty(0, dtype=int), np.empty(0)
        return cls(whole, whole, whole, whole, real, real)

    def take(self, rows: Array) -> "AssignedPassages":
        """Those of the texts at the positions `rows`, which `row` then counts from 0."""
        starts, ends = np.searchsorted(self.row, [rows, rows + 1])
        sizes = ends - starts
        places = np.arange(sizes.sum()) + np.repeat(ends - np.cumsum(sizes), sizes)
        parts: dict[str, Any] = {n: p if p is None else p[places] for n, p in vars(self).items()}
        return AssignedPassages(**parts | {"row": np.repeat(np.arange(len(rows)), sizes)})

    def mentions(self, n_rows: int, n_topics: int) -> Array:
        """(rows, topics) bool."""
        found, assigned = np.zeros((n_rows, n_topics), dtype=bool), self.topic != NO_TOPIC
        found[self.row[assigned], self.topic[assigned]] = True
        return found
