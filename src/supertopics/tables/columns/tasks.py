"""Whether a column of numbers holds amounts or codes, judged by their shape and its name."""

import re
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from supertopics.core.arrays import Array

# More different values than this are seldom a list of codes.
MAX_CODES = 20
_USUAL_SCALES = ((1, 5), (0, 5), (1, 7), (0, 6), (1, 9), (1, 10), (0, 10), (-2, 2), (-3, 3))
_CODE_NAME = re.compile(r"\b(class|category|cat|codes?|type|topic|cluster|group|intent|id)\b")
_COUNT_NAME = re.compile(
    r"\b(counts?|number of|num|total|votes|upvotes|likes|cited|cites|citations?|retweets|replies"
    r"|shares|views|downloads|clicks|comments|helpful)\b"
)
_AMOUNT_NAME = re.compile(
    r"\b(stars?|ratings?|scores?|scale|satisfaction|nps|csat|number|price|amount|age|years?|days"
    r"|hours|minutes|points|severity|likely|likelihood|satisfied)\b"
)
_QUANTITY_NAME = re.compile(
    r"\b(prices?|costs?|fees?|amount|spend|paid|quantity|qty|age|years?|months|weeks|days|nights"
    r"|hours|minutes|how many)\b"
)
_STATED_RANGE = re.compile(r"(?<![\w.-])([01]) ?(?:-|–|to|bis|à|a|tot) ?(3|4|5|6|7|9|10)(?![\w-])")


class Verdict(NamedTuple):
    """`reason` can follow "because". `doubtful` says that the other reading is plausible too."""

    is_amount: bool
    reason: str
    doubtful: bool = False


@dataclass(frozen=True)
class Shape:
    """A column's name as plain words, its different numbers in order, and how often each occurs.

    `stated_range` is the scale that the name gives, as "Rating (1-5)" does.
    """

    words: str
    values: Array
    counts: Array
    stated_range: tuple[int, int] | None = None

    @classmethod
    def of(cls, numbers: Array, name: str) -> "Shape":
        """From each row's number, NaN where it has none."""
        words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W\d_]+", " ", name).lower()
        values, counts = np.unique(numbers[np.isfinite(numbers)], return_counts=True)
        shape, stated = cls(words, values, counts), _STATED_RANGE.search(name)
        # In "Children aged 1-5" the range is not that of the values.
        if stated and not (shape.named_count or shape.named_quantity) and int(stated[2]) in values:
            is_scale = shape.named_amount or re.search(rf"[(\[]{stated[0]}[)\]]", name)
            return (
                replace(shape, stated_range=(int(stated[1]), int(stated[2]))) if is_scale else shape
            )
        return shape

    def without(self, values: Array) -> "Shape":
        kept = ~np.isin(self.values, values)
        return replace(self, values=self.values[kept], counts=self.counts[kept])

    @property
    def whole(self) -> bool:
        """Whether no value has decimals."""
        return bool((self.values == np.round(self.values)).all())

    @property
    def dense(self) -> bool:
        """Whether nearly every whole number in their range occurs."""
        return bool(len(self.values) >= 0.8 * (np.ptp(self.values) + 1))

    @property
    def is_scale(self) -> bool:
        """Whether they fill five to eleven points from 0 or 1, or around 0."""
        low, high = self.values[[0, -1]]
        return self.dense and 4 <= high - low <= 10 and low in (0, 1, -high)

    @property
    def named_amount(self) -> bool:
        """Whether the name is that of a rating, an amount or a count."""
        return bool(_AMOUNT_NAME.search(self.words)) or self.named_count

    @property
    def named_count(self) -> bool:
        return bool(_COUNT_NAME.search(self.words))

    @property
    def named_quantity(self) -> bool:
        """Whether the name is that of a price, a duration or the like, which no scale bounds."""
        return bool(_QUANTITY_NAME.search(self.words))

    @property
    def is_count(self) -> bool:
        """By its name, or as small values are common and ever larger ones ever rarer."""
        if self.named_count:
            return True
        if len(self.values) < 6 or self.values[0] not in (0, 1) or self.values[3] > 4:
            return False
        tail = self.counts[-1] <= max(1, 0.005 * self.counts.sum()) and self.counts.max() >= 5
        return bool(tail and np.corrcoef(np.log1p(self.values), np.log(self.counts))[0, 1] < -0.6)

    @property
    def even(self) -> bool:
        """Whether all are about equally common. The root of a Poisson count has variance 1/4."""
        return bool(np.sqrt(self.counts).var() < 0.5)

    @property
    def smooth(self) -> bool:
        """Whether neighbouring values are about as common, as they are not among codes."""
        steps = np.diff(roots := np.sqrt(self.counts))
        one_turn = (np.diff(np.sign(steps[steps != 0])) != 0).sum() <= 1
        # Von Neumann's ratio, which is 2 for values in random order.
        correlated = np.mean(steps**2) < roots.var()
        return self.dense and len(roots) > 4 and not self.even and bool(one_turn or correlated)


def judge(shape: Shape) -> Verdict:
    """For a column of three or more different numbers."""
    if not shape.whole:
        return Verdict(True, "its values have decimals")
    span = f"whole numbers from {shape.values[0]:.0f} to {shape.values[-1]:.0f}"
    named_code = _CODE_NAME.search(shape.words) is not None
    if shape.named_amount:
        reason = f"it holds {span} and is named like a rating, an amount or a count"
        return Verdict(True, reason, doubtful=named_code)
    if named_code:
        reason = f"it holds {span} and is named like a code"
        return Verdict(False, reason, doubtful=shape.smooth and shape.is_count)
    return _by_shape(shape, span, named_label=re.search(r"\blabels?\b", shape.words) is not None)


def _by_shape(shape: Shape, span: str, *, named_label: bool) -> Verdict:
    low, high, n_values = shape.values[0], shape.values[-1], len(shape.values)
    usual_scale = shape.is_scale and (low, high) in _USUAL_SCALES
    if (low >= 1 and high == 5) or (usual_scale and not named_label):
        return Verdict(True, f"it holds {span}, like a rating", doubtful=not shape.smooth)
    if shape.stated_range or (low <= -2 and high >= 2 and shape.dense):
        return Verdict(True, f"it holds {span}, like a scale")
    if low >= 1800 and high <= 2100:
        return Verdict(True, f"it holds {span}, like years")
    if not named_label and (shape.is_count or shape.smooth):
        kind = "a count" if shape.is_count else "a scale"
        # Codes that were numbered from the commonest down look the same.
        ranked = shape.dense and bool((np.diff(shape.counts) <= 0).all())
        return Verdict(True, f"it holds {span}, spread like {kind}", doubtful=ranked)
    repeats = shape.counts.mean() >= 2
    if repeats and (n_values <= MAX_CODES or (named_label and high - low <= n_values)):
        in_steps = len(np.unique(np.diff(shape.values))) == 1
        doubtful = shape.smooth if named_label else shape.dense or in_steps
        return Verdict(False, f"its {n_values} whole numbers look like codes", doubtful)
    # Among amounts, some values are rare.
    doubtful = bool(np.quantile(shape.counts, 0.1) >= 3 and np.median(shape.counts) >= 8)
    return Verdict(True, f"it holds {n_values:,} different {span}", doubtful)
