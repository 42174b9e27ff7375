"""What each topic is called, and which topics are reported together as one theme."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, NamedTuple

import numpy as np

from supertopics.core.arrays import Array
from supertopics.core.state import SavedState, State


@dataclass(frozen=True)
class Topic:
    """How one topic is shown.

    Attributes
    ----------
    theme : blank if the topic is a theme of its own, under its name
    side : "higher", "lower", or blank if its theme isn't split
    dropped : whether the user left it out of the themes. It still takes part in predictions
    in_codebook : whether the user's codebook gave its theme
    fitted_name, fitted_theme : as the fit gave them, which tells the user's edits apart
    suggested_name, description : what a language model wrote, if one was asked
    """

    name: str
    theme: str = ""
    side: str = ""
    dropped: bool = False
    in_codebook: bool = False
    fitted_name: str = ""
    fitted_theme: str = ""
    suggested_name: str = ""
    description: str = ""

    @classmethod
    def fitted(cls, name: str, theme: str = "", side: str = "", *, coded: bool = False) -> "Topic":
        return cls(name, theme, side, in_codebook=coded, fitted_name=name, fitted_theme=theme)

    @property
    def subject(self) -> str:
        """The name of its theme."""
        return self.theme or self.name

    @property
    def named_by_user(self) -> bool:
        return self.name not in (self.fitted_name, self.suggested_name)

    @property
    def named_by_language_model(self) -> bool:
        return self.name == self.suggested_name != self.fitted_name

    @property
    def named_by(self) -> str:
        if self.named_by_language_model:
            return "language model"
        return "user" if self.named_by_user or self.in_codebook else "supertopics"

    @property
    def themed_by_user(self) -> bool:
        if not self.theme:
            return self.named_by_user
        return self.in_codebook or self.theme != self.fitted_theme


class Group(NamedTuple):
    """The topics of one theme, or of one of its sides."""

    theme: str
    side: str
    topics: tuple[int, ...]


@dataclass(frozen=True)
class Themes:
    """A `Topic` for each of a model's topics, by number."""

    topics: tuple[Topic, ...]

    @classmethod
    def of_names(cls, names: Sequence[str]) -> "Themes":
        return cls(tuple(Topic.fitted(name) for name in names))

    def __iter__(self) -> Iterator[Topic]:
        return iter(self.topics)

    def __len__(self) -> int:
        return len(self.topics)

    @property
    def names(self) -> list[str]:
        return [topic.name for topic in self.topics]

    def export_state(self) -> State:
        """Entries for the state of whatever holds the themes."""
        return {"topics": [asdict(topic) for topic in self.topics]}

    @classmethod
    def from_state(cls, state: SavedState, n_topics: int) -> "Themes":
        if len(records := state.sections("topics")) != n_topics:
            raise state.damaged("topics", f"has {len(records)} entries instead of {n_topics}")
        kinds: dict[str, Any] = {entry.name: entry.type for entry in fields(Topic)}
        return cls(tuple(Topic(**{n: r.value(n, k) for n, k in kinds.items()}) for r in records))

    def renamed(self, names: Sequence[str]) -> "Themes":
        pairs = zip(self.topics, names, strict=True)
        return replace(self, topics=tuple(replace(topic, name=str(name)) for topic, name in pairs))

    def with_topic(self, number: int, **changes: Any) -> "Themes":
        topics = list(self.topics)
        topics[number] = replace(topics[number], **changes)
        return replace(self, topics=tuple(topics))

    def groups(self, *, by_side: bool = True) -> list[Group]:
        """In the order of their first topics, and without those that were dropped."""
        members: dict[tuple[str, str], list[int]] = {}
        for number, topic in enumerate(self.topics):
            if not topic.dropped:
                members.setdefault((topic.subject, topic.side if by_side else ""), []).append(
                    number
                )
        return [Group(*key, tuple(numbers)) for key, numbers in members.items()]

    def membership(self, groups: Sequence[Group]) -> Array:
        """(topics, groups) bool. Mentions times this are the groups', and so are shares."""
        matrix = np.zeros((len(self.topics), len(groups)), dtype=bool)
        for column, group in enumerate(groups):
            matrix[list(group.topics), column] = True
        return matrix


def tidy_name(name: str) -> str:
    """On one line. A bar would split it in two where themes are joined by bars."""
    return " ".join(name.replace("|", "/").split())
