"""What a model says about some rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from supertopics.core.arrays import Array


@dataclass(frozen=True)
class Predictions:
    """
    Attributes
    ----------
    shares : (rows, topics)
    output : (rows,) numbers or (rows, labels) probabilities; None if unsupervised
    chosen : (rows, labels) bool, the predicted labels; None for numbers
    mentions : (rows, topics) bool, whether a passage of the text is assigned to the topic
    strangeness : (rows,) on any scale; higher for a text unlike the training texts
    """

    shares: Array
    output: Array | None = None
    chosen: Array | None = None
    mentions: Array | None = None
    strangeness: Array | None = None

    def take(self, rows: Array | slice) -> "Predictions":
        parts: list[Any] = [None if part is None else part[rows] for part in vars(self).values()]
        return Predictions(*parts)

    @classmethod
    def concatenate(cls, batches: Sequence["Predictions"]) -> "Predictions":
        columns = zip(*(vars(batch).values() for batch in batches), strict=True)
        parts: list[Any] = [None if rows[0] is None else np.concatenate(rows) for rows in columns]
        return cls(*parts)

    @classmethod
    def without_topics(
        cls, n_rows: int, output: Array | None = None, chosen: Array | None = None
    ) -> "Predictions":
        return cls(np.empty((n_rows, 0)), output, chosen)
