"""What each topic is called, and which topics are reported together as one theme."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Annotated, Any, NamedTuple

import numpy as np

from supertopics.core.arrays import Array
from supertopics.core.codebook import Definition, lineage
from supertopics.core.predictions import SENTIMENTS
from supertopics.core.state import Checked, Saved, SavedState, State


@dataclass(frozen=True)
class Topic(Saved):
    """How one topic is shown.

    Attributes
    ----------
    theme : blank if the topic is a theme of its own, under its name
    side : "higher", "lower", or blank if its theme isn't split
    dropped : whether the user left it out of the themes. It still takes part in predictions
    in_codebook : whether the user's codebook gave its theme
    fitted_name, fitted_theme : as the fit gave them, which tells the user's edits apart
    suggested_name : what a language model called it, if one was asked
    description, parent : of its theme as it was fitted. A language model may reword the first
    sentiment : of the mentions that count for it as a driver; blank for all of them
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
    parent: Annotated[str, Checked(optional=True)] = ""
    sentiment: Annotated[str, Checked(optional=True)] = ""

    def check_state(self, state: SavedState) -> None:
        if self.sentiment not in SENTIMENTS:
            raise state.damaged("sentiment", f"is {self.sentiment!r}")

    @classmethod
    def fitted(
        cls, name: str, theme: str = "", side: str = "", *, coded: bool = False, **more: Any
    ) -> "Topic":
        return cls(
            name, theme, side, in_codebook=coded, fitted_name=name, fitted_theme=theme, **more
        )

    @property
    def subject(self) -> str:
        """The name of its theme."""
        return self.theme or self.name

    @property
    def fitted_subject(self) -> str:
        return self.fitted_theme or self.fitted_name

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
    """The topics of one theme, or of one of its sentiments or sides."""

    theme: str
    side: str
    topics: tuple[int, ...]
    sentiment: str = ""


@dataclass(frozen=True)
class Themes:
    """A `Topic` for each of a model's topics, by number.

    Attributes
    ----------
    others : the codebook's entries that have no topic: parents, and themes that no text speaks of
    """

    topics: tuple[Topic, ...]
    others: tuple[Definition, ...] = ()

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
        return {
            "topics": list(map(asdict, self.topics)),
            "other_themes": list(map(asdict, self.others)),
        }

    @classmethod
    def from_state(cls, state: SavedState, n_topics: int) -> "Themes":
        if len(records := state.sections("topics")) != n_topics:
            raise state.damaged("topics", f"has {len(records)} entries instead of {n_topics}")
        others = state.sections("other_themes") if state.has("other_themes") else []
        return cls(tuple(map(Topic.from_state, records)), tuple(map(Definition.from_state, others)))

    def renamed(self, names: Sequence[str]) -> "Themes":
        pairs = zip(self.topics, names, strict=True)
        return replace(self, topics=tuple(replace(topic, name=str(name)) for topic, name in pairs))

    def with_topic(self, number: int, **changes: Any) -> "Themes":
        topics = list(self.topics)
        topics[number] = replace(topics[number], **changes)
        return replace(self, topics=tuple(topics))

    def groups(self, *, by_side: bool = True) -> list[Group]:
        """In the order of their first topics, and without those that were dropped."""
        found: dict[tuple[str, str], Group] = {}
        for number, topic in enumerate(self.topics):
            if not topic.dropped:
                side, sentiment = (topic.side, topic.sentiment) if by_side else ("", "")
                key = topic.subject, sentiment or side
                group = found.get(key, Group(topic.subject, side, (), sentiment))
                found[key] = group._replace(topics=(*group.topics, number))
        return list(found.values())

    def tree(self) -> list[Definition]:
        """Each theme, then the parents. Merged topics go by the one that gave the name, if any."""
        tree = {}
        for name, _, numbers, _ in self.groups(by_side=False):
            topics = [self.topics[number] for number in numbers]
            lead = next((t for t in topics if t.fitted_subject == name), topics[0])
            tree[name] = Definition(
                name, lead.description, "" if lead.parent == name else lead.parent
            )
        parents = {entry.parent for entry in self.topics} | {entry.parent for entry in self.others}
        others = {entry.name: entry for entry in self.others if entry.name not in tree}
        entries = [
            *tree.values(),
            *(entry for name, entry in others.items() if name not in parents),
        ]
        for entry in entries:  # It grows, until it has every ancestor.
            if entry.parent and all(entry.parent != known.name for known in entries):
                entries.append(others.get(entry.parent, Definition(entry.parent)))
        return entries

    def branches(self) -> list[Group]:
        """For each entry of `tree`, its topics and those of all that lies under it."""
        tree = self.tree()
        topics: dict[str, list[int]] = {entry.name: [] for entry in tree}
        for group in self.groups(by_side=False):
            for name in lineage(group.theme, tree):
                topics[name] += group.topics
        return [Group(name, "", tuple(sorted(numbers))) for name, numbers in topics.items()]

    def membership(self, groups: Sequence[Group]) -> Array:
        """(topics, groups) bool. Mentions times this are the groups', and so are shares."""
        matrix = np.zeros((len(self.topics), len(groups)), dtype=bool)
        for column, group in enumerate(groups):
            matrix[list(group.topics), column] = True
        return matrix


def tidy_name(name: str) -> str:
    """On one line. A bar would split it in two where themes are joined by bars."""
    return " ".join(name.replace("|", "/").split())
