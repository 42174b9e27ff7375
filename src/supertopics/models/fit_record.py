"""What a job learns about a model besides its vectorizer and estimator."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from supertopics.core.options import ReadOptions
from supertopics.core.state import SavedState, State
from supertopics.core.themes import Themes
from supertopics.evaluation.drift import Novelty
from supertopics.evaluation.themes.gaps import Wave
from supertopics.models.bounds import Bounds
from supertopics.models.label_hierarchy import lineages, saved_parents
from supertopics.models.reference import Reference


@dataclass(frozen=True)
class FitRecord:
    """A model that was put together by hand, or saved in format 1, has `reading` at most.

    Attributes
    ----------
    reading : the options without which the model's columns would mean something else
    themes : the names in it are those of the last edit; `TextModel.topic_names` overrides them
    bounds : the scale that a predicted number must stay on
    parents : each label's ancestors, nearest first
    wave, reference : the fitted corpus's totals by theme, and its words and errors, for `track`
    source, target_columns, task, quotes : of the fit, which `track` follows
    """

    reading: Mapping[str, Any] = field(default_factory=dict)
    themes: Themes | None = None
    novelty: Novelty | None = None
    bounds: Bounds | None = None
    parents: Mapping[Any, Sequence[Any]] | None = None
    wave: Wave | None = None
    reference: Reference | None = None
    source: str = ""
    target_columns: Sequence[str] = ()
    task: str | None = None
    quotes: bool = True

    def export_state(self) -> State:
        parts = {name: getattr(self, name) for name in ("novelty", "bounds", "wave", "reference")}
        return {
            "reading": dict(self.reading),
            "topics": self.themes and self.themes.export_state(),
            "lineages": self.parents and lineages(self.parents),
            **{name: None if part is None else part.export_state() for name, part in parts.items()},
            "source": self.source,
            "target_columns": list(self.target_columns),
            "task": self.task,
            "quotes": self.quotes,
        }

    @classmethod
    def from_state(cls, state: SavedState, n_topics: int) -> "FitRecord":
        def part(name: str, read: Callable[..., Any], *details: Any) -> Any:
            return read(state.section(name), *details) if state.has(name) else None

        return cls(
            saved_reading(state),
            Themes.from_state(state, n_topics),
            part("novelty", Novelty.from_state),
            part("bounds", Bounds.from_state),
            saved_parents(state, "lineages") if state.has("lineages") else None,
            part("wave", Wave.from_state, n_topics),
            part("reference", Reference.from_state),
            state.value("source", str),
            state.strings("target_columns"),
            state.value("task", str) if state.has("task") else None,
            state.value("quotes", bool),
        )


def saved_reading(state: SavedState) -> dict[str, Any]:
    reading = state.value("reading", dict)
    if unknown := reading.keys() - {option.name for option in fields(ReadOptions)}:
        raise state.damaged("reading", f"has the unknown option {min(unknown)!r}")
    ReadOptions(**reading)
    return reading
