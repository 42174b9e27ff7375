"""Keeping a predicted number on its scale, with parts that still add up to it."""

from dataclasses import dataclass, replace

import numpy as np

from supertopics.core.arrays import Array
from supertopics.core.predictions import AssignedPassages, Predictions
from supertopics.core.state import SavedState, State


@dataclass(frozen=True)
class Bounds:
    """An open end is infinite."""

    low: float = -np.inf
    high: float = np.inf

    def keep(self, said: Predictions) -> Predictions:
        if said.output is None:
            return said
        return replace(said, output=said.output.clip(self.low, self.high))

    def shrinkage(self, scores: Array, baselines: Array) -> Array:
        """The factor on all that a text adds to its baseline which brings its score in bounds."""
        added = scores - baselines
        kept = np.clip(scores, self.low, self.high) - baselines
        return np.asarray(np.divide(kept, added, out=np.ones_like(added), where=added != 0))

    def keep_passages(self, passages: AssignedPassages, scores: Array) -> AssignedPassages:
        """`scores` are the rows' predictions before they are kept in bounds."""
        added = np.bincount(passages.row, passages.contribution, len(scores))
        factors = self.shrinkage(scores, scores - added)
        return replace(passages, contribution=passages.contribution * factors[passages.row])

    def export_state(self) -> State:
        return {end: value if np.isfinite(value) else None for end, value in vars(self).items()}

    @classmethod
    def from_state(cls, state: SavedState) -> "Bounds":
        return cls(**{end: state.number(end) for end in ("low", "high") if state.has(end)})
