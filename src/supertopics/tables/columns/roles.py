"""A first guess at what each column of a table is for, which the user then confirms."""

import re
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from supertopics.core.errors import InputError
from supertopics.core.options import DETECT
from supertopics.core.targets import KINDS, Numbers
from supertopics.tables.cells import folded
from supertopics.tables.columns.numbers import parse_numbers
from supertopics.tables.columns.tasks import Shape
from supertopics.tables.columns.times import parse_times
from supertopics.tables.formats.grids import TEXT_NAMES
from supertopics.tables.table import Column, Table

_OUTCOME = re.compile(
    r"\b(stars?|ratings?|scores?|satisf\w+|nps|csat|recommend\w*|labels?|class|categor\w+|intent"
    r"|target|outcome|topics?|tags?|team|queue|priority|severity|churn\w*)\b"
)
_WEIGHT = re.compile(r"\b(weights?|wgt|wt|w|gewicht|poids|peso)\b")
_ID = re.compile(r"\b(id|key|uuid|guid|respondent)\b")
_TIME = re.compile(r"\b(date|time|timestamp|created|submitted|year|month|quarter|wave|datum)\b")
_DATE = re.compile(r"\d{1,4}[-/.]\w{1,9}[-/.]\d{1,4}\b|\w+\.? \d{1,2},? \d{4}|\d{1,2} \w+ \d{4}")
_ADDRESS = re.compile(r"\S+[@/]\S+")
# How an export marks the outcome as the user has put it right.
CORRECTED = "(corrected)"
_MOST_GROUPS, _MOST_SEGMENTS, _MOST_TEXTS = 12, 2, 4


@dataclass(frozen=True)
class _Profile:
    """`words` are those of its name. `prose` is the length of its different texts, for each row."""

    column: Column
    words: str
    filled: list[str]
    n_values: int
    shape: Shape | None
    prose: float

    @classmethod
    def of(cls, column: Column) -> "_Profile":
        filled, shape = [cell for cell in column.spellings() if cell], None
        try:
            if (numbers := parse_numbers(column, None)).count and numbers.has_few_strays:
                shape = Shape.of(numbers.values, column.name)
        except InputError:
            pass
        values, words = set(filled), Shape.of(np.empty(0), column.name).words
        # Scripts without spaces say as much in fewer characters.
        texts = (v for v in values if v.count(" ") > 1 or (len(v) > 7 and max(v) > "\u0e00"))
        length = sum(len(v) for v in texts if not (_DATE.match(v) or _ADDRESS.fullmatch(v)))
        return cls(column, words, filled, len(values), shape, length / max(len(column.cells), 1))

    @property
    def is_time(self) -> bool:
        is_dated = sum(bool(_DATE.match(cell)) for cell in self.filled) > 0.9 * len(self.filled)
        if self.n_values < 2 or not (is_dated or (self.shape and _TIME.search(self.words))):
            return False
        try:
            times = parse_times(self.column, DETECT, [])
        except InputError:  # The fit will say what it needs, such as the order of day and month.
            return is_dated
        return is_dated or times.dtype.kind == "M" or self.n_values <= _MOST_GROUPS

    @property
    def is_weight(self) -> bool:
        is_factor = self.shape is not None and self.shape.values[0] >= 0 and self.n_values > 1
        return is_factor and bool(_WEIGHT.search(self.words))

    @property
    def repeats(self) -> bool:
        return 2 <= self.n_values <= len(self.filled) / 3

    @property
    def as_outcome(self) -> int:
        """How surely it is one, from 0."""
        is_scale = self.shape is not None and self.shape.whole and self.shape.is_scale
        is_named = bool(_OUTCOME.search(self.words)) and (self.repeats or self.shape is not None)
        return 4 * self.column.name.endswith(CORRECTED) + 2 * is_named + is_scale


def guess_task(table: Table, place: int) -> str:
    """A kind of target that the column would not be taken for unasked; or blank."""
    column = Column(table.names[place], table.frame.iloc[:, place].tolist(), table.frame.index)
    with suppress(InputError):
        if (numbers := parse_numbers(column, None)).count:
            read = Numbers.of(numbers.values, column.name)
            return next((task for task, kind in KINDS.items() if kind.suggestions(read)), "")
    return ""


def guess_roles(table: Table) -> dict[int, str]:
    """The name of an option of `fit`, by the places of the columns that seem to have a part."""
    if table.format == "documents":
        labelled = table.frame["label"].notna().any()
        return {0: "text"} | ({table.names.index("label"): "target"} if labelled else {})
    free = {
        n: _Profile.of(Column(name, table.frame.iloc[:, n].tolist(), table.frame.index))
        for n, name in enumerate(table.names)
    }
    roles: dict[int, str] = {}

    def give(role: str, places: list[int], most: int = 1) -> None:
        for place in places[:most]:
            roles[place] = role
            del free[place]

    prose = {
        n: p.prose * (3 if folded(p.column.name) in TEXT_NAMES else 1) for n, p in free.items()
    }
    ranked = sorted(free, key=lambda n: -prose[n])
    # A survey's other open questions are about as long, and as varied.
    others = (n for n in ranked[1:] if prose[n] > prose[ranked[0]] / 4 and not free[n].repeats)
    give("text", [*ranked[:1], *others], _MOST_TEXTS)
    give("weight", [n for n, p in free.items() if p.is_weight])
    give("time", [n for n, p in free.items() if p.is_time])
    unique = (n for n, p in free.items() if p.n_values == len(p.column.cells))
    give("id", [n for n in unique if _ID.search(free[n].words)])
    outcomes = sorted((n for n in free if free[n].as_outcome), key=lambda n: -free[n].as_outcome)
    give("target", outcomes or [n for n, p in free.items() if p.repeats and len(free) == 1])
    groups = (n for n, p in free.items() if p.repeats and p.n_values <= _MOST_GROUPS)
    # A second rating is another outcome, and a column with many blanks is seldom a grouping.
    groups = (
        n for n in groups if not free[n].shape and len(free[n].filled) > 0.9 * len(table.frame)
    )
    give("segment", list(groups), _MOST_SEGMENTS)
    return roles
