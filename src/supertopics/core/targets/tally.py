"""Scores as functions of sums over rows, so that leaving rows out is a subtraction."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from supertopics.core.arrays import Array, Counts


@dataclass(frozen=True)
class Tally:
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
