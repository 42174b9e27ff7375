"""How two sets of texts differ in their themes, and how much of their gap in outcome that is.

A theme contributes its effect times the difference in its share (Kitagawa 1955; Oaxaca 1973;
Blinder 1973). Each set is known by its totals alone, so it may be streamed, or no longer at hand.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from supertopics.core.arrays import Array, weights_of
from supertopics.core.errors import InputError
from supertopics.core.notes import Note, notice
from supertopics.core.predictions import SENTIMENTS
from supertopics.core.state import SavedState, State
from supertopics.core.terminal import listed, shown
from supertopics.core.themes import Group
from supertopics.evaluation.stats.clustered import MIN_GROUPS, MIN_ROWS, p_value
from supertopics.evaluation.stats.regression import FINDING_LEVEL, holm, holm_at_half
from supertopics.evaluation.stats.totals import (
    Difference,
    SufficientStatistics,
    mean_difference,
    product_margin,
)
from supertopics.evaluation.themes.checks import Shares
from supertopics.evaluation.themes.drivers import ThemeEffects, group_columns, merge_topics
from supertopics.evaluation.themes.segments import REST

UNEXPLAINED = "(unexplained)"
COLUMNS = [
    *("by", "segment", "against", "theme", "side", "label", "share", "share_against"),
    *("p_adjusted", "contribution", "low", "high", "topics", "sentiment"),
]
_COMPARISON_COLUMNS = [
    *("by", "segment", "against", "label", "period", "n", "n_against", "mean", "mean_against"),
    *("gap", "low", "high", "p_adjusted", "thin"),
    *("n_effective", "n_effective_against", "n_labelled", "n_labelled_against"),
    *("mean_low", "mean_high", "mean_against_low", "mean_against_high"),
]


@dataclass(frozen=True)
class SegmentStatistics:
    """The totals of mentions over a segment's texts, and of outcomes over its labelled rows."""

    mentions: SufficientStatistics
    outcomes: SufficientStatistics

    def __add__(self, other: "SegmentStatistics") -> "SegmentStatistics":
        return SegmentStatistics(self.mentions + other.mentions, self.outcomes + other.outcomes)


@dataclass(frozen=True)
class Segment:
    """Some rows. `corrected` has their shares by their own checks, or NaN for a theme."""

    name: str
    totals: SegmentStatistics
    corrected: Shares | None = None


@dataclass(frozen=True)
class Comparison:
    """One segment set against another. `corrected` has both sides' shares, or NaN for a theme."""

    by: str
    segment: str
    against: str
    totals: SegmentStatistics
    totals_against: SegmentStatistics
    period: bool = False
    corrected: tuple[Shares, Shares] | None = None

    @classmethod
    def of(cls, by: str, period: bool, first: Segment, second: Segment) -> "Comparison":
        """Corrected only if both sides are."""
        both = (first.corrected, second.corrected) if first.corrected and second.corrected else None
        return cls(by, first.name, second.name, first.totals, second.totals, period, both)

    def share_difference(self) -> Difference:
        """By theme, with p-values that are not yet adjusted."""
        counted = _share_difference(self.totals.mentions, self.totals_against.mentions, self.period)
        return _corrected(counted, *self.corrected) if self.corrected else counted

    def shares(self) -> Array:
        """(2, themes) of the segment, and of what it is set against."""
        counted = np.array([self.totals.mentions.mean, self.totals_against.mentions.mean])
        if self.corrected is None:
            return counted
        corrected = np.array([side.share for side in self.corrected])
        return np.where(np.isnan(corrected), counted, corrected)


@dataclass(frozen=True)
class Gaps:
    """The comparisons of segments and of periods, broken down by theme.

    Attributes
    ----------
    table : gaps.csv. For each comparison and label, first the themes whose shares clearly differ,
        then the others, each by the size of their contribution; and last what is unexplained
    comparisons : a row for each comparison and label, with its `gap` in mean outcome. One that is
        `thin` has too few texts for any test
    """

    table: pd.DataFrame
    comparisons: pd.DataFrame
    notes: list[Note]

    def metrics(self) -> dict[str, Any]:
        """For metrics.json, with None for a blank."""
        cells = self.comparisons.astype(object).where(self.comparisons.notna(), None)
        return {"comparisons": cells.to_dict("records"), "notes": list(map(str, self.notes))}


def estimate_gaps(
    comparisons: Sequence[Comparison],
    groups: Sequence[Group],
    effects: ThemeEffects,
    notes: Sequence[Note] = (),
    first: int | None = None,
) -> Gaps:
    """Break down each comparison, or only the `first` so many.

    Each column asks two questions, and each is a family of its own for Holm's adjustment: whether
    the outcome differs, and whether any theme's share does.
    """
    if not comparisons:
        empty = (pd.DataFrame(columns=names) for names in (COLUMNS, _COMPARISON_COLUMNS))
        return Gaps(next(empty), next(empty), list(notes))
    binary = effects.labels != [""]
    shares = [each.share_difference() for each in comparisons]
    gaps = [
        mean_difference(each.totals.outcomes, each.totals_against.outcomes, binary=binary)
        for each in comparisons
    ]
    columns = [(comparison.by, comparison.period) for comparison in comparisons]
    shares = _adjusted(shares, columns, holm_at_half)
    gaps = _adjusted(gaps, columns, _holm_of_mirrored if _mirrored(comparisons) else holm)
    cells = group_columns(groups)
    tables, overviews = [], []
    for comparison, share, gap in list(zip(comparisons, shares, gaps, strict=True))[:first]:
        names = {name: getattr(comparison, name) for name in ("by", "segment", "against")}
        tables.append(_breakdown(comparison, cells, effects, share, gap).assign(**names))
        overviews.append(_overview(comparison, effects, gap).assign(**names))
    overview = pd.concat(overviews, ignore_index=True)[_COMPARISON_COLUMNS]
    table = pd.concat(tables, ignore_index=True)[COLUMNS]
    return Gaps(table, overview, [*notes, *_thin_notes(overview)])


@dataclass(frozen=True)
class Segments:
    """One column's segments or periods, by their totals, so that comparing costs nothing per row.

    Attributes
    ----------
    rest : for each segment, all the others together; empty for periods, and for two segments
    """

    by: str
    period: bool
    own: Sequence[Segment]
    rest: Sequence[Segment]
    groups: Sequence[Group]
    effects: ThemeEffects

    @property
    def names(self) -> list[str]:
        """In order."""
        return [segment.name for segment in self.own]

    def comparisons(self) -> list[Comparison]:
        """Those of gaps.csv: each against the rest, or else against the one before."""
        pairs = (
            zip(self.own, self.rest, strict=True)
            if self.rest
            else zip(self.own[1:], self.own, strict=False)
        )
        return [Comparison.of(self.by, self.period, *pair) for pair in pairs]

    def compare(self, segment: str, against: str) -> Gaps:
        """Any two, of periods the later first. Its tests are adjusted with those of gaps.csv."""
        names = self.names
        others = [*names, *[REST] * bool(self.rest)]
        if segment not in names or against not in others or segment == against:
            raise InputError(f"Choose two different groups of {shown(self.by)}: {listed(others)}.")
        first, second = names.index(segment), others.index(against)
        if self.period and first < second:
            first, second = second, first
        other = self.own[second] if second < len(names) else self.rest[first]
        asked = Comparison.of(self.by, self.period, self.own[first], other)
        family = [c for c in self.comparisons() if {c.segment, c.against} != {segment, against}]
        return estimate_gaps([asked, *family], self.groups, self.effects, first=1)


def _adjusted(
    tests: list[Difference], families: list[Any], adjust: Callable[[Array], Array]
) -> list[Difference]:
    p_values = np.array([test.p_value for test in tests])
    for family in set(families):
        members = np.array([each == family for each in families])
        p_values[members] = adjust(p_values[members])
    return [replace(test, p_value=p) for test, p in zip(tests, p_values, strict=True)]


def _mirrored(comparisons: Sequence[Comparison]) -> bool:
    """Whether the outcomes are two classes, whose gaps make one test and not two."""
    totals = [comparison.totals.outcomes for comparison in comparisons]
    return all(
        len(each.mean) == 2 and np.isclose(each.sums[0].sum(), each.weight, 1e-12, 0)
        for each in totals
    )


def _holm_of_mirrored(p_values: Array) -> Array:
    return holm(p_values[:, :1])[:, [0, 0]]


def _share_difference(
    later: SufficientStatistics, earlier: SufficientStatistics, period: bool
) -> Difference:
    """Between periods, a fall counts only if it goes beyond that of the other themes.

    The word models find fewer mentions of everything in texts that they were not fitted on, as
    the latest period's are: a fifth fewer after 1,400 short reviews.
    """
    plain = mean_difference(later, earlier, binary=True)
    if not period or later.thin or earlier.thin:
        return plain
    now, before = (totals.mean.sum() - totals.mean for totals in (later, earlier))
    general = np.minimum((now + 1e-9) / (before + 1e-9), 1)
    beyond = mean_difference(later, earlier.scaled(general), binary=True)
    fall_p = np.where(beyond.estimate < 0, np.maximum(plain.p_value, beyond.p_value), 1.0)
    return replace(plain, p_value=np.where(plain.estimate < 0, fall_p, plain.p_value))


def _corrected(counted: Difference, first: Shares, second: Shares) -> Difference:
    """With the longer arm of Newcombe's interval, for the themes that have corrected shares."""
    estimate = first.share - second.share
    margin = np.maximum(
        np.hypot(first.share - first.low, second.high - second.share),
        np.hypot(first.high - first.share, second.share - second.low),
    )
    margin[np.isnan(counted.margin)] = np.nan
    own = estimate, margin, p_value(estimate, margin / ndtri(0.975), np.inf)
    return Difference(*np.where(np.isnan(estimate), list(vars(counted).values()), own))


def _breakdown(
    comparison: Comparison,
    cells: dict[str, Array],
    effects: ThemeEffects,
    share: Difference,
    gap: Difference,
) -> pd.DataFrame:
    theme, change = effects.theme, share.estimate[effects.theme]
    contribution = effects.estimate * change
    margin = product_margin(effects.estimate, effects.margin, change, share.margin[theme])
    themes = pd.DataFrame(
        {name: column[theme] for name, column in cells.items()}
        | {
            "outcome": effects.outcome,
            "share": comparison.shares()[0, theme],
            "share_against": comparison.shares()[1, theme],
            "p_adjusted": share.p_value[theme],
            "contribution": contribution,
            "low": contribution - margin,
            "high": contribution + margin,
        }
    )
    unclear = ~(share.p_value[theme] < FINDING_LEVEL)
    table = themes.iloc[np.lexsort([-np.abs(change), -np.abs(contribution), unclear])]
    explained = np.bincount(effects.outcome, np.nan_to_num(contribution), len(effects.labels))
    if (known := ~np.isnan(gap.estimate)).any():
        rest = {"outcome": np.flatnonzero(known), "contribution": (gap.estimate - explained)[known]}
        table = pd.concat(
            [table, pd.DataFrame(rest).assign(theme=UNEXPLAINED, side="", topics="", sentiment="")]
        )
    table = table.sort_values("outcome", kind="stable")
    return table.assign(label=np.array(effects.labels, dtype=object)[table["outcome"]])


def _overview(comparison: Comparison, effects: ThemeEffects, gap: Difference) -> pd.DataFrame:
    first, second = comparison.totals, comparison.totals_against
    ends, ends_against = (
        s.outcomes.interval(binary=effects.labels != [""]) for s in (first, second)
    )
    return pd.DataFrame(
        {
            "label": np.array(effects.labels, dtype=object),
            "period": comparison.period,
            "n": first.mentions.n,
            "n_against": second.mentions.n,
            "mean": first.outcomes.mean,
            "mean_against": second.outcomes.mean,
            "gap": gap.estimate,
            "low": gap.estimate - gap.margin,
            "high": gap.estimate + gap.margin,
            "p_adjusted": gap.p_value,
            "thin": first.mentions.thin or second.mentions.thin,
            "n_effective": first.mentions.effective,
            "n_effective_against": second.mentions.effective,
            "n_labelled": first.outcomes.n,
            "n_labelled_against": second.outcomes.n,
            "mean_low": ends[0],
            "mean_high": ends[1],
            "mean_against_low": ends_against[0],
            "mean_against_high": ends_against[1],
        }
    )


def _thin_notes(overview: pd.DataFrame) -> list[Note]:
    thin, notes = overview[overview["thin"]].drop_duplicates(["by", "segment"]), []
    for by, rows in thin.groupby("by", sort=False):
        wording = (
            "In {by!r}, {segment} against {against} "
            + ("is" if len(rows) == 1 else "and {more} more are")
            + f" not tested: that takes {MIN_ROWS} texts on each side, from {MIN_GROUPS} groups or "
            "distinct texts."
        )
        first = rows.iloc[0][["segment", "against"]]
        notes.append(notice("thin_segments", wording, by=by, more=len(rows) - 1, **first))
    return notes


@dataclass(frozen=True)
class Wave:
    """The totals of a corpus by theme, and the themes' effects. It holds nothing of any one row.

    Attributes
    ----------
    wholes : the mentions of each of `Themes.branches`, with any sentiment; None before format 3
    """

    groups: Sequence[Group]
    totals: SegmentStatistics
    effects: ThemeEffects
    wholes: SufficientStatistics | None = None

    @property
    def labels(self) -> list[Any]:
        """The outcomes' names; [""] for a number, and without a target."""
        return self.effects.labels

    def count(
        self,
        mentions: Array,
        outcomes: Array | None = None,
        groups: Array | None = None,
        answered: Array | None = None,
        weights: Array | None = None,
    ) -> SegmentStatistics:
        """The totals of one batch of new texts, to be added to those of the others.

        Parameters
        ----------
        mentions : (texts, topics)
        outcomes : (texts,) numbers or (texts, labels) 0 and 1, with NaN where unlabelled
        groups : equal for texts that aren't independent. A group should lie within one batch
        answered : False for a blank or a non-answer, which counts only in the outcome
        weights : the survey's, on one scale for all the batches
        """
        shape = (len(mentions), len(self.labels))
        values = np.full(shape, np.nan) if outcomes is None else np.reshape(outcomes, shape)
        labelled = ~np.isnan(values).any(axis=1)
        units = np.arange(len(mentions))
        if groups is not None:
            units = pd.factorize(groups, use_na_sentinel=False)[0]
        base = slice(None) if answered is None else answered
        by_theme = merge_topics(self.groups, mentions[base])
        return SegmentStatistics(
            SufficientStatistics.of(by_theme, units[base], weights_of(weights, base)),
            SufficientStatistics.of(
                values[labelled], units[labelled], weights_of(weights, labelled)
            ),
        )

    def compare(self, totals: SegmentStatistics, *, by: str, segment: str, against: str) -> Gaps:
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
            "wholes": self.wholes and self.wholes.export_state(),
        }

    @classmethod
    def from_state(cls, state: SavedState, n_topics: int) -> "Wave":
        """The inverse of `export_state`, for a model with so many topics."""
        groups = [_saved_group(group, n_topics) for group in state.sections("groups")]
        effects = ThemeEffects.from_state(state.section("effects"), len(groups))
        totals = SegmentStatistics(
            SufficientStatistics.from_state(state.section("mentions"), len(groups)),
            SufficientStatistics.from_state(state.section("outcomes"), len(effects.labels)),
        )
        wholes = None
        if state.has("wholes"):
            n_branches = state.section("wholes").array("sums", (4, None)).shape[1]
            wholes = SufficientStatistics.from_state(state.section("wholes"), n_branches)
        return cls(groups, totals, effects, wholes)


def _saved_group(state: SavedState, n_topics: int) -> Group:
    topics = state.value("topics", list)
    if not topics or not all(type(topic) is int and 0 <= topic < n_topics for topic in topics):
        raise state.damaged("topics", "holds something other than the model's topic numbers")
    sentiment = state.value("sentiment", str) if state.has("sentiment") else ""
    if sentiment not in SENTIMENTS:
        raise state.damaged("sentiment", f"is {sentiment!r}")
    return Group(state.value("theme", str), state.value("side", str), tuple(topics), sentiment)
