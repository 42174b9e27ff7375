"""How unlike the training texts a text is, as a rank among ordinary texts that were not seen."""

from dataclasses import dataclass

import numpy as np

from supertopics.core.arrays import Array
from supertopics.core.state import SavedState, State

# The ranks are kept to a two-hundredth, which no sample of a usual size can improve on.
_N_QUANTILES = 201


@dataclass(frozen=True)
class Novelty:
    """Turns a model's `strangeness` into 0 to 1, so that 5% of ordinary new texts exceed 0.95.

    Attributes
    ----------
    scores, ranks : rising points of the ordinary texts' distribution
    """

    scores: Array
    ranks: Array

    @classmethod
    def calibrate(cls, strangeness: Array) -> "Novelty | None":
        """From ordinary texts that the model was not fitted on; None if they are all alike."""
        known = strangeness[np.isfinite(strangeness)].astype(float)
        if len(known) == 0 or known.min() == known.max():
            return None
        # The i-th of n scores exceeds a new one with probability i / (n + 1), as in conformal
        # prediction. Equal scores share the middle of their ranks.
        ranks = np.linspace(1, len(known), min(len(known), _N_QUANTILES)) / (len(known) + 1)
        scores, place = np.unique(np.quantile(known, ranks, method="weibull"), return_inverse=True)
        return cls(scores, np.bincount(place, ranks) / np.bincount(place))

    def rank(self, strangeness: Array) -> Array:
        """Beyond the strangest ordinary text it goes on rising, so that texts keep their order."""
        scores = np.asarray(strangeness, dtype=float)
        width = self.scores[-1] - self.scores[0]
        above = 1 / (1 + np.maximum(scores - self.scores[-1], 0) / width)
        below = 1 / (1 + np.maximum(self.scores[0] - scores, 0) / width)
        return np.asarray(1 - (1 - np.interp(scores, self.scores, self.ranks) * below) * above)

    def export_state(self) -> State:
        """For model.zip."""
        return {"scores": self.scores, "ranks": self.ranks}

    @classmethod
    def from_state(cls, state: SavedState) -> "Novelty":
        """The inverse of `export_state`."""
        scores = state.array("scores", (None,))
        if len(scores) < 2 or (np.diff(scores) <= 0).any():
            raise state.damaged("scores", "does not rise")
        return cls(scores, state.array("ranks", scores.shape, low=0, high=1))
