"""Passages with the topic that a model gives each."""

from dataclasses import dataclass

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

    def mentions(self, n_rows: int, n_topics: int) -> Array:
        """(rows, topics) bool."""
        found, assigned = np.zeros((n_rows, n_topics), dtype=bool), self.topic != NO_TOPIC
        found[self.row[assigned], self.topic[assigned]] = True
        return found
