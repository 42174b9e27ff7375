"""What a job learns about a model besides its vectorizer and estimator."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from supertopics.core.options import ReadOptions
from supertopics.core.state import SavedState, State
from supertopics.core.themes import Themes, Topic
from supertopics.evaluation.novelty import Novelty
from supertopics.evaluation.waves import Wave
from supertopics.models.bounds import Bounds


@dataclass(frozen=True)
class FitRecord:
    """A model that was put together by hand, or saved in format 1, has `reading` at most.

    Attributes
    ----------
    reading : the options without which the model's columns would mean something else
    themes : the names in it are those of the last edit; `TextModel.topic_names` overrides them
    bounds : the scale that a predicted number must stay on
    parents : each label's ancestors, nearest first
    wave : the fitted corpus's totals by theme, for `track`
    """

    reading: Mapping[str, Any] = field(default_factory=dict)
    themes: Themes | None = None
    novelty: Novelty | None = None
    bounds: Bounds | None = None
    parents: Mapping[Any, Sequence[Any]] | None = None
    wave: Wave | None = None

    def export_state(self) -> State:
        lines = self.parents and [[label, *line] for label, line in self.parents.items()]
        return {
            "reading": dict(self.reading),
            "topics": self.themes and [asdict(topic) for topic in self.themes],
            "novelty": self.novelty and self.novelty.export_state(),
            "bounds": self.bounds and self.bounds.export_state(),
            "lineages": lines,
            "wave": self.wave and self.wave.export_state(),
        }

    @classmethod
    def from_state(cls, state: SavedState, n_topics: int) -> "FitRecord":
        reading = state.value("reading", dict)
        ReadOptions(**reading)
        return cls(
            reading,
            _themes(state, n_topics) if state.has("topics") else None,
            Novelty.from_state(state.section("novelty")) if state.has("novelty") else None,
            Bounds.from_state(state.section("bounds")) if state.has("bounds") else None,
            _parents(state) if state.has("lineages") else None,
            Wave.from_state(state.section("wave"), n_topics) if state.has("wave") else None,
        )


def _themes(state: SavedState, n_topics: int) -> Themes:
    topics = state.sections("topics")
    if len(topics) != n_topics:
        raise state.damaged("topics", f"has {len(topics)} entries instead of {n_topics}")
    kinds: dict[str, Any] = {entry.name: entry.type for entry in fields(Topic)}
    return Themes(
        tuple(Topic(**{n: t.value(n, kind) for n, kind in kinds.items()}) for t in topics)
    )


def _parents(state: SavedState) -> dict[Any, list[Any]]:
    return {label: ancestors for label, *ancestors in state.value("lineages", list)}
