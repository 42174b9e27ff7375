"""Crosstabs as survey research prints them: shares and means by column, with letters.

A cell lists the columns that it is clearly above. The tests are those of gaps.csv, made for every
pair of columns, and adjusted by Holm's method within a row.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, compress
from string import ascii_uppercase
from typing import Any

import numpy as np

from supertopics.core.arrays import Array
from supertopics.core.predictions import SENTIMENTS
from supertopics.core.themes import Group, Themes
from supertopics.evaluation.stats.prediction_powered import PartlyChecked
from supertopics.evaluation.stats.regression import FINDING_LEVEL, holm
from supertopics.evaluation.stats.totals import Difference, SufficientStatistics, mean_difference
from supertopics.evaluation.themes.checks import Shares
from supertopics.evaluation.themes.evidence import ThemeData, divided
from supertopics.evaluation.themes.gaps import Comparison, Segment
from supertopics.evaluation.themes.segments import Segmentation

TOTAL = "Total"
# A column with a smaller effective base is not tested.
LEAST_BASE = 30


@dataclass(frozen=True)
class Cells:
    """Figures that share their bases.

    Attributes
    ----------
    values, low, high : (rows, columns), with 95% intervals; NaN where there is none
    above : (rows, columns) the letters of the columns that each is clearly above, such as "A C"
    n, effective, weight : (columns,) the unweighted, the effective and the weighted base
    """

    values: Array
    low: Array
    high: Array
    above: Array
    n: Array
    effective: Array
    weight: Array


@dataclass(frozen=True)
class Crosstab:
    """By one column's segments or periods or, where `by` is blank, of all the rows.

    Attributes
    ----------
    names, letters : of its columns
    groups : the rows of `shares`, as `indicators` gives them
    total : the same of all the rows. It is corrected by the checks only where every column is,
        since it could otherwise lie outside them all
    labels : the rows of `outcomes`, which is None without a target; [""] for a number
    value_shares : of the outcome's values that were asked for, such as NPS's promoters
    """

    by: str
    period: bool
    names: list[str]
    letters: list[str]
    groups: list[Group]
    shares: Cells
    total: Cells
    labels: list[Any]
    outcomes: Cells | None
    value_shares: Cells | None


def crosstabs(data: ThemeData, themes: Themes, values: Sequence[float] = ()) -> list[Crosstab]:
    """The total, and then each segmentation that has groups to compare."""
    rows, (groups, coding) = data.rows, _coding(data, themes)
    everyone = Segmentation("", np.zeros(len(rows.answered), dtype=int), [TOTAL], False, [])
    labels, has_value = rows.outcomes.labels, rows.outcomes.values[:, :1] == np.array(values)
    (whole,), tables = divided(rows, everyone, coding)[0], []
    # As in themes.csv, which corrects even the rare themes.
    shares = Shares.of(coding.take(rows.answered), rows.clusters[rows.answered])
    for cut in [everyone, *(cut for cut in rows.segmentations if cut.names)]:
        columns = [replace(whole, corrected=shares)]
        columns = columns if cut is everyone else divided(rows, cut, coding)[0]
        is_corrected = np.ones(len(groups), dtype=bool)
        for column in columns:
            is_corrected &= column.corrected is not None and ~np.isnan(column.corrected.share)
        sides = (rows.outcomes.labelled & (cut.codes == code) for code in range(len(columns)))
        table = Crosstab(
            cut.by,
            cut.period,
            cut.names,
            [_letter(place) for place in range(len(columns))],
            groups,
            _shares(cut, columns),
            _shares(everyone, [replace(whole, corrected=shares.where(is_corrected))]),
            labels,
            _means([column.totals.outcomes for column in columns], binary=labels != [""]),
            _means([rows.statistics(has_value[side], side) for side in sides], binary=True),
        )
        tables.append(table)
    return tables


def indicators(data: ThemeData, themes: Themes) -> tuple[list[Group], Array]:
    """What a crosstab counts, and (rows, groups) bool.

    First the themes and the parents, then each theme's sentiments or sides, and last each sentiment
    about any theme, with a blank `theme`.
    """
    groups, coding = _coding(data, themes)
    return groups, coding.values


def _coding(data: ThemeData, themes: Themes) -> tuple[list[Group], PartlyChecked]:
    kept = tuple(number for number, topic in enumerate(themes) if not topic.dropped)
    tones = int(np.bitwise_or.reduce(data.mentions[:, list(kept)].astype(np.uint8), axis=None))
    nets = [
        Group("", "", kept, tone) for n, tone in enumerate(SENTIMENTS) if tone and tones >> n & 1
    ]
    split = [group for group in themes.groups() if group.sentiment or group.side]
    groups = [*themes.branches(), *split, *nets]
    return groups, data.partly_checked(groups)


def _shares(cut: Segmentation, columns: list[Segment]) -> Cells:
    def test(later: int, earlier: int) -> Difference:
        pair = columns[later], columns[earlier]
        return Comparison.of(cut.by, cut.period, *pair).share_difference()

    mentions = [column.totals.mentions for column in columns]
    figures = _figures(mentions, binary=True)
    for place, column in enumerate(columns):
        if (own := column.corrected) is not None:
            corrected = np.array([own.share, own.low, own.high])
            figures[:, :, place] = np.where(np.isnan(own.share), figures[:, :, place], corrected)
    return _cells(mentions, figures, test)


def _means(columns: list[SufficientStatistics], *, binary: bool) -> Cells | None:
    def test(later: int, earlier: int) -> Difference:
        return mean_difference(columns[later], columns[earlier], binary=binary)

    if not any(totals.n and len(totals.mean) for totals in columns):
        return None
    return _cells(columns, _figures(columns, binary=binary), test)


def _figures(columns: list[SufficientStatistics], *, binary: bool) -> Array:
    """(3, rows, columns): the means, and the ends of their intervals."""
    return np.stack([np.vstack([c.mean, c.interval(binary=binary)]) for c in columns], axis=2)


def _cells(
    columns: list[SufficientStatistics], figures: Array, test: Callable[[int, int], Difference]
) -> Cells:
    values, low, high = figures
    tested = [
        place for place, totals in enumerate(columns) if round(totals.effective) >= LEAST_BASE
    ]
    pairs = list(combinations(tested, 2))
    p_values = np.reshape([test(b, a).p_value for a, b in pairs], (len(pairs), len(values)))
    above = np.full(values.shape, "", dtype=object)
    for row, own in enumerate(p_values.T):
        for a, b in compress(pairs, holm(own) < FINDING_LEVEL):
            higher, lower = (a, b) if values[row, a] > values[row, b] else (b, a)
            above[row, higher] = f"{above[row, higher]} {_letter(lower)}".lstrip()
    n, effective, weight = zip(*((c.n, c.effective, c.weight) for c in columns), strict=True)
    return Cells(values, low, high, above, np.array(n), np.array(effective), np.array(weight))


def _letter(place: int) -> str:
    """As a spreadsheet names its columns."""
    first, last = divmod(place, len(ascii_uppercase))
    return (_letter(first - 1) if first else "") + ascii_uppercase[last]
