"""The one ranking that the opening, the chart and the terminal read, and the gaps' waterfalls."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

from supertopics.report.charts import Axis, Sheet
from supertopics.report.data import Comparison, Driver, DriverTable, GapColumn, Group, Step
from supertopics.report.formats import Measure, Units, count, shorten
from supertopics.report.subjects import Name, ShownLabel, Subjects

_DRIVER_COLUMNS = (
    *("mentions", "mention_share", "mean_with", "mean_without", "effect", "low", "high"),
    *("p_adjusted", "impact", "impact_low", "impact_high", "stability", "clear"),
)
_STEP_COLUMNS = ("share", "share_against", "p_adjusted", "contribution", "low", "high")
_GAP_COLUMNS = ("n", "n_against", "mean", "mean_against", "gap", "low", "high", "p_adjusted")


@dataclass(frozen=True, kw_only=True)
class RankedDriver(Driver):
    """`outcome` is the label that it is about, and `example` quotes its largest topic."""

    name: Name
    outcome: ShownLabel | None
    colour: str
    example: str


class Ranking:
    """Rows of drivers.csv in its order. They aren't `measured` without a target to test on."""

    def __init__(self, table: DriverTable, subjects: Subjects) -> None:
        self.table, self._subjects = table, subjects
        self.rows = [self._ranked(row) for row in table.rows]
        self.measured = any(row.impact is not None for row in self.rows)
        self.clear = [row for row in self.rows if row.clear]
        self.by_label = any(row.outcome for row in self.rows)
        firm, units = (
            self.clear or self.rows,
            partial(Units.showing, of_shares=self.by_label, measure=subjects.measure),
        )
        self.impacts = units(row.impact for row in firm)
        # The largest effect is often a rare theme's, and well above the others.
        self.effects = units(row.effect and row.effect / 2 for row in firm)

    def _ranked(self, row: Driver) -> RankedDriver:
        subjects = self._subjects
        label = None if row.label is None else subjects.labels[row.label]
        colour = outcome_colour(row.effect, label, subjects.measure, clear=row.clear)
        if label and row.clear and not subjects.measure.better:
            colour = label.colour
        example = max(subjects.kept(row.topics), key=lambda topic: topic.share).example
        name = subjects.name(row)
        return RankedDriver(**vars(row), name=name, outcome=label, colour=colour, example=example)

    @cached_property
    def axis(self) -> Axis:
        """Covers every impact, but not the intervals of unclear ones, which can be huge."""
        ends = [end for row in self.clear or self.rows for end in (row.impact_low, row.impact_high)]
        values = [0, *(row.impact for row in self.rows), *ends]
        return (
            Axis.of_shares(values, unit="") if self.by_label else Axis.covering(values, n_ticks=5)
        )

    @cached_property
    def sheet(self) -> Sheet:
        """The rows that the page ranks."""
        columns = [*_DRIVER_COLUMNS, *["corrected"] * self._subjects.data.checks.corrected]
        return [
            ["rank", "name", "theme", "sentiment", "label", *columns],
            *(
                [
                    row.rank,
                    row.name.text,
                    row.name.theme,
                    row.sentiment,
                    row.outcome and row.outcome.name,
                ]
                + [getattr(row, name) for name in columns]
                for row in self.rows
            ),
        ]


def outcome_colour(
    size: float | None, label: ShownLabel | None, measure: Measure, *, clear: bool | None
) -> str:
    """The CSS class of a difference. Of two labels, the second is the high end."""
    is_low_end = label is not None and measure.better is not None and label.number == 0
    return measure.colour(size and (-size if is_low_end else size), clear=clear)


@dataclass(frozen=True, kw_only=True)
class NamedStep(Step):
    """With what readers call it."""

    name: Name


@dataclass(frozen=True)
class Bar:
    """A part of a gap, from `start` to `end`: a theme's `step`, or else what `title` says."""

    step: NamedStep | None
    title: str
    contribution: float | None
    start: float
    end: float


@dataclass(frozen=True)
class Waterfall:
    """One comparison. `steps` are the themes that differ most, in gaps.csv's order."""

    figures: Comparison
    steps: list[NamedStep]
    label: ShownLabel | None
    anchor: str
    by: str
    measure: Measure

    @property
    def against(self) -> str:
        """What the other group is called."""
        return "the rest" if self.figures.against_rest else self.figures.against

    @property
    def title(self) -> str:
        """Its one name."""
        pair = f"{shorten(self.figures.segment, 60)} against {shorten(self.against, 60)}"
        return pair + (f": {shorten(self.label.title, 60)}" if self.label else "")

    def colour(self, size: float | None, *, clear: bool | None) -> str:
        """Of the gap, or of a part of it."""
        return outcome_colour(size, self.label, self.measure, clear=clear)

    @property
    def has_outcome(self) -> bool:
        """False without a target, or where a group has no labelled row."""
        return self.figures.gap is not None and self.figures.unexplained is not None

    @property
    def size(self) -> float:
        """Of the gap, whichever way it goes."""
        return abs(self.figures.gap or 0)

    @property
    def could_be_chance(self) -> bool:
        """Whether the gap's interval excludes zero, and yet it isn't clear among all the tests."""
        figures = self.figures
        return not figures.clear and ((figures.low or 0) > 0 or (figures.high or 0) < 0)

    @property
    def first(self) -> NamedStep | None:
        """The first theme, if its share clearly differs."""
        return self.steps[0] if self.steps and self.steps[0].differs else None

    @cached_property
    def units(self) -> Units:
        """One number of decimals for the gap and all of its parts."""
        # One more than the gap needs, if its parts would otherwise all read as 0.
        part = max((abs(step.contribution or 0) for step in self.steps), default=0)
        size = min(max(3 * part, self.size / 10), max(self.size, part)) if part else self.size
        # Digits far below the gap's own margin are noise.
        sizes = [size, ((self.figures.high or 0) - (self.figures.low or 0)) / 10]
        return Units.showing(sizes, of_shares=self.label is not None, measure=self.measure)

    @cached_property
    def bars(self) -> list[Bar]:
        """They lead from the other group's mean to this one's."""
        figures = self.figures
        parts: list[tuple[NamedStep | None, str, float | None]] = [
            (step, step.name.text, step.contribution) for step in self.steps
        ]
        if self.has_outcome and figures.n_others:
            parts.append((None, count(figures.n_others, "other"), figures.others))
        if self.has_outcome:
            parts.append((None, "Not explained by the themes", figures.unexplained))
        bars, reached = [], figures.mean_against or 0.0
        for step, title, size in parts:
            bars.append(Bar(step, title, size, reached, reached := reached + (size or 0)))
        return bars

    @cached_property
    def axis(self) -> Axis:
        """Of the outcome's mean or, where there is none, of the themes' shares."""
        if not self.has_outcome:
            return Axis.of_shares([0, *(max(s.share, s.share_against) for s in self.steps)])
        ends = [end for bar in self.bars for end in (bar.start, bar.end)]
        return Axis.of_shares(ends) if self.label else Axis.covering(ends)

    @property
    def groups(self) -> list[str | None]:
        """The first cells of its rows in a sheet."""
        return [self.figures.segment, self.against, self.label.name if self.label else None]

    @cached_property
    def sheet(self) -> Sheet:
        """The drawn rows, whose contributions add up to the gap."""
        return [
            ["segment", "against", "label", "name", *_STEP_COLUMNS],
            *(
                [*self.groups, bar.title]
                + [getattr(bar.step or bar, column, None) for column in _STEP_COLUMNS]
                for bar in self.bars
            ),
        ]


class Breakdown:
    """All the comparisons by one column, which is the page's `number`th."""

    def __init__(
        self,
        column: GapColumn,
        number: int,
        labels: list[ShownLabel],
        name: Callable[[Group], Name],
        measure: Measure,
    ) -> None:
        self.by, self.period, self.anchor = column.by, column.period, f"gaps-{number}"
        self.n_left_out = column.n_left_out
        self.comparisons = [
            Waterfall(
                figures,
                [NamedStep(**vars(step), name=name(step)) for step in figures.steps],
                None if figures.label is None else labels[figures.label],
                f"gap-{number}-{place}",
                column.by,
                measure,
            )
            for place, figures in enumerate(column.comparisons)
        ]
        self.has_outcome = any(each.has_outcome for each in self.comparisons)
        self.by_label = any(each.label for each in self.comparisons)
        sizes = (each.size for each in self.comparisons)
        self.units = Units.showing(sizes, of_shares=self.by_label, measure=measure)

    @cached_property
    def leading(self) -> Waterfall | None:
        """The largest clear gap, or else the largest clear difference in a theme, or a near gap."""
        if clear := [each for each in self.comparisons if each.figures.clear]:
            return max(clear, key=lambda each: each.size)
        differences = [
            (abs(each.first.share - each.first.share_against), each)
            for each in self.comparisons
            if each.first
        ]
        doubtful = [(each.size, each) for each in self.comparisons if each.could_be_chance]
        return max(differences or doubtful, key=lambda pair: pair[0], default=(0, None))[1]

    @cached_property
    def sheet(self) -> Sheet:
        """A row for each comparison."""
        return [
            ["segment", "against", "label", *_GAP_COLUMNS, "first_theme"],
            *(
                [
                    *each.groups,
                    *(getattr(each.figures, column) for column in _GAP_COLUMNS),
                    each.first and each.first.name.text,
                ]
                for each in self.comparisons
            ),
        ]
