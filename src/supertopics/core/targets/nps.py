"""A score from 0 to 10 as Net Promoter Score: the share of 9 and 10, less that of 0 to 6.

That is the mean of -100, 0 and 100. With those as its values, every mean, effect, gap and
prediction is in points of NPS.
"""

import re
from collections.abc import Callable, Mapping
from typing import ClassVar, Self

import numpy as np

from supertopics.core.arrays import Array
from supertopics.core.errors import InputError
from supertopics.core.notes import Note, notice
from supertopics.core.options import spell
from supertopics.core.splits import Split
from supertopics.core.targets.base import Target
from supertopics.core.targets.numbers import Numbers
from supertopics.core.terminal import counted, listed, shown

_POINTS = np.array([-100.0] * 7 + [0.0] * 2 + [100.0] * 2)  # of each score
_ITS_NAME = re.compile(r"(?<![a-z])(?:[et]?nps|ltr)(?![a-z])|net.?promoter|recommend", re.I)


class NetPromoter(Numbers):
    """`values` holds -100, 0 and 100."""

    task = "nps"
    description = "a Net Promoter Score"
    measure, unit = "NPS", "points of NPS"
    answers = (*range(11), -100, 100)
    value_names: ClassVar[Mapping[float, str]] = {-100: "detractor", 0: "passive", 100: "promoter"}

    @classmethod
    def from_family(cls, read: Target, place: Callable[[int], str]) -> Self:
        """From scores, or from the groups that an export has already made of them."""
        known, points = read.labelled, read.values.copy()
        if not (np.isin(points[known], _POINTS).all() and points[known].any()):
            if len(off := np.flatnonzero(known & ~np.isin(points, range(11)))):
                cited = [f"{points[row]:g} ({place(row)})" for row in off[:5].tolist()]
                raise InputError(
                    f"{spell('task', 'nps')} needs whole scores from 0 to 10, but "
                    f"{shown(read.name)} has others in {counted(len(off), 'row')}, such as "
                    f"{listed(cited, quoted=False)}. Give codes for no answer to "
                    f"{spell('missing')}, or each answer's score to {spell('scale')}."
                )
            points[known] = _POINTS[points[known].astype(int)]
        return cls(read.name, read.reason, points, scale=read.scale, better="high")

    @classmethod
    def suggestions(cls, read: Target) -> list[Note]:
        if read.task != Numbers.task or not np.isin(read.values[read.labelled], range(11)).all():
            return []
        scores = read.values[read.labelled]
        # Counts, and scales of pain or effort, pile up at the low end.
        by_shape = scores.min() == 0 and scores.max() == 10 and np.median(scores) >= 6
        if not (by_shape or (scores.max() >= 9 and _ITS_NAME.search(read.name))):
            return []
        wording = (
            "{column:shown} looks like a Net Promoter question. {option} gives means, effects and "
            "gaps in points of NPS."
        )
        return [notice("looks_like_nps", wording, column=read.name, option=spell("task", "nps"))]

    def check_for_fit(self) -> None:
        if self.labelled.any() and not (self.values == 100).any():
            raise InputError(
                f"{shown(self.name)} has no 9 or 10, so it is not the scale from 0 to 10 that "
                f"{spell('task', 'nps')} needs. Give {spell('task', 'number')}, or each answer's "
                f"score to {spell('scale')}."
            )
        super().check_for_fit()

    def bounds(self) -> tuple[float, float]:
        return -100.0, 100.0

    def doubts(self, has_text: Array, split: Split) -> list[Note]:
        """Its tails can't be heavy."""
        return []
