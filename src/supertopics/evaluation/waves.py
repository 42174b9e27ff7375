"""What a model keeps of its corpus, so that a later wave can be set beside it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from supertopics.core.arrays import Array
from supertopics.core.state import SavedState, State
from supertopics.core.themes import Group
from supertopics.evaluation.gaps import Comparison, Gaps, SegmentTotals, estimate_gaps
from supertopics.evaluation.mentions import merge_topics
from supertopics.evaluation.theme_effects import ThemeEffects
from supertopics.evaluation.totals import Totals


@dataclass(frozen=True)
class Wave:
    """The totals of a corpus by theme, and the themes' effects. It holds nothing of any one row."""

    groups: Sequence[Group]
    totals: SegmentTotals
    effects: ThemeEffects

    @property
    def labels(self) -> list[Any]:
        """The outcomes' names; [""] for a number, and without a target."""
        return self.effects.labels

    def count(
        self, mentions: Array, outcomes: Array | None = None, groups: Array | None = None
    ) -> SegmentTotals:
        """The totals of one batch of new texts, to be added to those of the others.

        Parameters
        ----------
        mentions : (texts, topics) bool
        outcomes : (texts,) numbers or (texts, labels) 0 and 1, with NaN where unlabelled
        groups : equal for texts that aren't independent. A group should lie within one batch
        """
        shape = (len(mentions), len(self.labels))
        values = np.full(shape, np.nan) if outcomes is None else np.reshape(outcomes, shape)
        labelled = ~np.isnan(values).any(axis=1)
        units = np.arange(len(mentions))
        if groups is not None:
            units = pd.factorize(groups, use_na_sentinel=False)[0]
        return SegmentTotals(
            Totals.of(merge_topics(self.groups, mentions), units),
            Totals.of(values[labelled], units[labelled]),
        )

    def compare(self, totals: SegmentTotals, *, by: str, segment: str, against: str) -> Gaps:
        """The new wave, called `segment`, against this one."""
        comparison = Comparison(by, segment, against, totals, self.totals, period=True)
        return estimate_gaps([comparison], self.groups, self.effects)

    def export_state(self) -> State:
        """For model.zip."""
        return {
            "groups": [group._asdict() | {"topics": list(group.topics)} for group in self.groups],
            "mentions": self.totals.mentions.export_state(),
            "outcomes": self.totals.outcomes.export_state(),
            "effects": self.effects.export_state(),
        }

    @classmethod
    def from_state(cls, state: SavedState, n_topics: int) -> "Wave":
        """The inverse of `export_state`, for a model with so many topics."""
        groups = [_saved_group(group, n_topics) for group in state.sections("groups")]
        effects = ThemeEffects.from_state(state.section("effects"), len(groups))
        totals = SegmentTotals(
            Totals.from_state(state.section("mentions"), len(groups)),
            Totals.from_state(state.section("outcomes"), len(effects.labels)),
        )
        return cls(groups, totals, effects)


def _saved_group(state: SavedState, n_topics: int) -> Group:
    topics = state.value("topics", list)
    if not topics or not all(type(topic) is int and 0 <= topic < n_topics for topic in topics):
        raise state.damaged("topics", "holds something other than the model's topic numbers")
    return Group(state.value("theme", str), state.value("side", str), tuple(topics))
