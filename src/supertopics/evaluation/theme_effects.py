"""The effects that turn a difference in mentions into a difference in outcome."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from supertopics.core.arrays import Array
from supertopics.core.state import SavedState, State


@dataclass(frozen=True)
class ThemeEffects:
    """Each array has an entry per row of drivers.csv, though not in its order.

    Attributes
    ----------
    labels : the outcomes' names; [""] for a number, and without a target
    theme, outcome : positions among the themes and among `labels`
    estimate, margin : the effect and the half-width of its interval; NaN where there is none
    """

    labels: list[Any]
    theme: Array
    outcome: Array
    estimate: Array
    margin: Array

    def export_state(self) -> State:
        """For model.zip, whose arrays are finite."""
        values = np.array([self.estimate, self.margin])
        return {
            "labels": self.labels,
            "theme": self.theme,
            "outcome": self.outcome,
            "values": np.nan_to_num(values),
            "known": ~np.isnan(values),
        }

    @classmethod
    def from_state(cls, state: SavedState, n_themes: int) -> "ThemeEffects":
        """The inverse of `export_state`."""
        labels = saved_labels(state)
        shape = (None if n_themes else 0,)
        theme = state.array("theme", shape, np.int64, low=0, high=n_themes - 1)
        outcome = state.array("outcome", theme.shape, np.int64, low=0, high=len(labels) - 1)
        known = state.array("known", (2, len(theme)), bool)
        return cls(
            labels, theme, outcome, *np.where(known, state.array("values", known.shape), np.nan)
        )


def saved_labels(state: SavedState) -> list[Any]:
    """The outcomes' names."""
    labels = state.value("labels", list)
    if not labels or not all(isinstance(label, str | int | float) for label in labels):
        raise state.damaged("labels", "holds something other than text and numbers")
    return labels
