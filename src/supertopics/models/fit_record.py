"""What a job learns about a model besides its vectorizer and estimator."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from supertopics.core.options import ReadOptions
from supertopics.core.state import SavedState, State


@dataclass(frozen=True)
class FitRecord:
    """
    Attributes
    ----------
    reading : the options without which the model's columns would mean something else
    """

    reading: Mapping[str, Any] = field(default_factory=dict)

    def export_state(self) -> State:
        return {"reading": dict(self.reading)}

    @classmethod
    def from_state(cls, state: SavedState) -> "FitRecord":
        reading = state.value("reading", dict)
        ReadOptions(**reading)
        return cls(reading)
