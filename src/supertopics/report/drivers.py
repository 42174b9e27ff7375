"""The one ranking that the opening, the chart and the terminal read, and the gaps' waterfalls."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from supertopics.report.charts import Axis, Canvas, Mark, Sheet, place_names
from supertopics.report.data import Comparison, Driver, DriverTable, GapColumn, Group, Step
from supertopics.report.formats import Units, count
from supertopics.report.subjects import Name, ShownLabel, Subjects, part_column

# As many as fit a laptop's first screen with their quotations.
N_LEADING = 5
# More dots, or more names, would hide each other.
_N_PLOTTED, _N_NAMED, _N_NAMED_WHEN_NARROW = 60, 24, 6
# The smallest that charts.css makes the plot's area, in each of its arrangements.
_WIDE_PLOT, _NARROW_PLOT = Canvas(800, 420, 34), Canvas(230, 340, 14)
_DRIVER_COLUMNS = (
    *("mentions", "mention_share", "mean_with", "mean_without", "effect", "low", "high"),
    *("p_adjusted", "impact", "impact_low", "impact_high", "stability", "clear"),
)
_STEP_COLUMNS = ("share", "share_against", "p_adjusted", "contribution", "low", "high")
_GAP_COLUMNS = ("n", "n_against", "mean", "mean_against", "gap", "low", "high", "p_adjusted")


def direction(size: float | None, *, clear: bool | None) -> str:
    """The CSS class of a difference."""
    return "neutral" if size is None or not clear else "higher" if size > 0 else "lower"


@dataclass(frozen=True, kw_only=True)
class RankedDriver(Driver):
    """`outcome` is the label that it is about, and `example` quotes its largest topic."""

    name: Name
    outcome: ShownLabel | None
    colour: str
    example: str


@dataclass(frozen=True)
class ThemeSize:
    """A theme's share of the texts, and those that praise it and that complain of it.

    A sentiment that was too rare to get a topic was not counted, and is None.
    """

    rank: int
    name: Name
    texts: int
    share: float
    praise: float | None
    complaint: float | None
    example: str


@dataclass(frozen=True)
class DriverPlot:
    """How often against how much: each row with its mark, and its dot in percent."""

    across: Axis
    up: Axis
    points: list[tuple[RankedDriver, Mark, tuple[float, float]]]


class Ranking:
    """Rows of drivers.csv in its order.

    Attributes
    ----------
    measured : False without a target, or without rows to test on. Then mentions rank the rows
    by_size : the whole themes, if they aren't measured and have sentiments. Then the page ranks
        these, and each row has its theme's rank
    """

    def __init__(self, table: DriverTable, subjects: Subjects) -> None:
        self.table, self._subjects = table, subjects
        self.rows = [self._ranked(row) for row in table.rows]
        self.measured = any(row.impact is not None for row in self.rows)
        self.by_size = self._sizes() if subjects.has_sentiments and not self.measured else []
        ranks = {size.name.theme: size.rank for size in self.by_size}
        self.rows = [replace(row, rank=ranks.get(row.name.theme, row.rank)) for row in self.rows]
        self.clear = [row for row in self.rows if row.clear]
        self.by_label = any(row.outcome for row in self.rows)
        firm = self.clear or self.rows
        self.impacts = Units.showing((row.impact for row in firm), of_shares=self.by_label)
        self.effects = Units.showing((row.effect for row in firm), of_shares=self.by_label)

    def _ranked(self, row: Driver) -> RankedDriver:
        label = None if row.label is None else self._subjects.labels[row.label]
        largest = max(self._subjects.kept(row.topics), key=lambda topic: topic.share)
        return RankedDriver(
            **vars(row),
            name=self._subjects.name(row),
            outcome=label,
            colour=label.colour if label and row.clear else direction(row.effect, clear=row.clear),
            example=largest.example,
        )

    def _sizes(self) -> list[ThemeSize]:
        counted = [(theme, theme.facts) for theme in self._subjects.themes if theme.facts]
        sizes = []
        for rank, (theme, facts) in enumerate(sorted(counted, key=lambda p: -(p[1].share or 0)), 1):
            rows = [row for row in self.rows if row.name.theme == theme.name]
            praise, complaint = (
                max((row.mention_share for row in rows if row.sentiment == sentiment), default=None)
                for sentiment in ("praise", "complaint")
            )
            share, example = facts.share or 0.0, rows[0].example if rows else ""
            sizes.append(
                ThemeSize(rank, theme.named, facts.texts, share, praise, complaint, example)
            )
        return sizes

    @cached_property
    def leading(self) -> list[RankedDriver]:
        """The first clear rows, each group of topics once. If all go one way, the last won't."""
        firsts: dict[tuple[int, ...], RankedDriver] = {}
        for row in self.clear if self.measured else self.rows:
            firsts.setdefault(tuple(row.topics), row)
        rows = list(firsts.values())
        leading, later = rows[:N_LEADING], rows[N_LEADING:]
        colours = {row.colour for row in leading}
        if len(colours) == 1:
            leading[-1] = next((row for row in later if row.colour not in colours), leading[-1])
        return leading

    @cached_property
    def axis(self) -> Axis:
        """Covers every impact, but not the intervals of unclear ones, which can be huge."""
        if not self.measured:
            shares = [row.mention_share for row in self.rows]
            return Axis.of_shares([0, *shares, *(size.share for size in self.by_size)])
        ends = [end for row in self.clear or self.rows for end in (row.impact_low, row.impact_high)]
        return self._axis([*(row.impact for row in self.rows), *ends])

    def _axis(self, values: Sequence[float | None], n_ticks: int = 4) -> Axis:
        if self.by_label:
            return Axis.of_shares([0, *values], n_ticks=n_ticks, unit="")
        return Axis.covering([0, *values], n_ticks=n_ticks)

    @cached_property
    def plot(self) -> DriverPlot | None:
        """A dot for each row, and names for the first."""
        rows = [(row, row.effect) for row in self.rows if row.effect is not None][:_N_PLOTTED]
        if len(rows) < 2:
            return None
        across = Axis.of_shares([0, 1.1 * max(row.mention_share for row, _ in rows)], n_ticks=5)
        up, points = self._axis([1.15 * effect for _, effect in rows], n_ticks=6), []
        for row, effect in rows:
            x, y, name = across.at(row.mention_share), up.down(effect), row.name
            mark = Mark(
                name.short, name.text, row.colour, (x / 100, y / 100), name.anchor, row.rank
            )
            points.append((row, mark, (x, y)))
        marks = [mark for _, mark, _ in points]
        dots = [mark.position for mark in marks]
        place_names(marks[:_N_NAMED], "wide", _WIDE_PLOT, dots)
        place_names(marks[:_N_NAMED_WHEN_NARROW], "narrow", _NARROW_PLOT, dots)
        return DriverPlot(across, up, points)

    @cached_property
    def sheet(self) -> Sheet:
        """The rows that the page ranks."""
        if self.by_size:
            sizes = [
                [s.rank, s.name.theme, s.texts, s.share, s.praise, s.complaint]
                for s in self.by_size
            ]
            return [["rank", "theme", "texts", "share", "praise", "complaint"], *sizes]
        columns = [*_DRIVER_COLUMNS, *["corrected"] * self._subjects.data.checks.corrected]
        return [
            [
                "rank",
                "theme",
                part_column(row.name for row in self.rows),
                "label",
                *columns,
            ],
            *(
                [row.rank, row.name.theme, row.name.part, row.outcome and row.outcome.name]
                + [getattr(row, column) for column in columns]
                for row in self.rows
            ),
        ]

    def of_topics(self, numbers: list[int]) -> list[RankedDriver]:
        """The rows that are about any of these topics, in order."""
        places = {place for number in numbers for place in self._places.get(number, [])}
        return [self.rows[place] for place in sorted(places)]

    @cached_property
    def _places(self) -> dict[int, list[int]]:
        places: dict[int, list[int]] = {}
        for place, row in enumerate(self.rows):
            for number in row.topics:
                places.setdefault(number, []).append(place)
        return places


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
        sizes = [self.figures.gap, *(step.contribution for step in self.steps)]
        return Units.showing(sizes, of_shares=self.label is not None)

    @cached_property
    def bars(self) -> list[Bar]:
        """They lead from the other group's mean to this one's."""
        figures = self.figures
        parts: list[tuple[NamedStep | None, str, float | None]] = [
            (step, step.name.theme, step.contribution) for step in self.steps
        ]
        if self.has_outcome and figures.n_others:
            parts.append((None, count(figures.n_others, "other theme"), figures.others))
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
        return [self.figures.segment, self.figures.against, self.label.name if self.label else None]

    @cached_property
    def sheet(self) -> Sheet:
        """The drawn rows, whose contributions add up to the gap."""
        part = part_column(step.name for step in self.steps)
        return [
            ["segment", "against", "label", "theme", part, *_STEP_COLUMNS],
            *(
                [*self.groups, bar.title, bar.step and bar.step.name.part]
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
    ) -> None:
        self.by, self.period, self.anchor = column.by, column.period, f"gaps-{number}"
        self.n_left_out = column.n_left_out
        self.comparisons = [
            Waterfall(
                figures,
                [NamedStep(**vars(step), name=name(step)) for step in figures.steps],
                None if figures.label is None else labels[figures.label],
                f"gap-{number}-{place}",
            )
            for place, figures in enumerate(column.comparisons)
        ]
        self.has_outcome = any(each.has_outcome for each in self.comparisons)
        self.by_label = any(each.label for each in self.comparisons)
        self.units = Units.showing(
            (each.size for each in self.comparisons), of_shares=self.by_label
        )

    @cached_property
    def leading(self) -> Waterfall | None:
        """The largest clear gap or, without one, the largest clear difference in a theme."""
        if clear := [each for each in self.comparisons if each.figures.clear]:
            return max(clear, key=lambda each: each.size)
        differences = [
            (abs(each.first.share - each.first.share_against), each)
            for each in self.comparisons
            if each.first
        ]
        return max(differences, key=lambda pair: pair[0])[1] if differences else None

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
