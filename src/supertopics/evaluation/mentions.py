"""From the topics that texts mention to the themes that they mention."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from supertopics.core.arrays import Array
from supertopics.core.themes import Group

_N_NAMED = 4


@dataclass(frozen=True)
class Mentions:
    """Which texts mention which themes.

    Attributes
    ----------
    groups : the themes, or their sides
    matrix : (texts, groups) bool
    topic_mentions : (topics,) how many texts mention each topic
    units : a code for each text's group or original; None if the texts are independent
    """

    groups: Sequence[Group]
    matrix: Array
    topic_mentions: Array
    units: Array | None = None

    @classmethod
    def of(cls, groups: Sequence[Group], by_topic: Array, units: Array | None = None) -> "Mentions":
        """From (texts, topics) bool."""
        return cls(groups, merge_topics(groups, by_topic), by_topic.sum(axis=0), units)

    def theme_means(self, by_topic: Array | None) -> Array:
        """A measure of topics as one of themes, in which each topic counts by its mentions."""
        if by_topic is None:
            return np.full(len(self.groups), np.nan)
        weights = self.topic_mentions + 1e-9
        members = [list(group.topics) for group in self.groups]
        return np.array([np.average(by_topic[m], weights=weights[m]) for m in members])


def merge_topics(groups: Sequence[Group], by_topic: Array) -> Array:
    """(texts, groups) bool: a text mentions a theme if it mentions any of the theme's topics."""
    merged = np.array(by_topic[:, [group.topics[0] for group in groups]], dtype=bool)
    for column, group in enumerate(groups):
        if len(group.topics) > 1:
            merged[:, column] = by_topic[:, list(group.topics)].any(axis=1)
    return merged


def group_columns(groups: Sequence[Group]) -> dict[str, Array]:
    """The `theme`, `side` and `topics` cells of each group."""
    cells = {
        "theme": [group.theme for group in groups],
        "side": [group.side for group in groups],
        "topics": ["|".join(map(str, group.topics)) for group in groups],
    }
    return {name: np.array(column, dtype=object) for name, column in cells.items()}


def listed_themes(groups: Sequence[Group]) -> str:
    """The first few by name, for a note."""
    names = [f"“{g.theme}”" + (f" ({g.side})" if g.side else "") for g in groups[:_N_NAMED]]
    if len(groups) > _N_NAMED:
        names.append(f"{len(groups) - _N_NAMED:,} more")
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
