"""The one ranking, by impact, from which the opening, the chart and the terminal all read."""

from functools import cached_property

from supertopics.report.charts import Axis
from supertopics.report.formats import Units
from supertopics.report.view.marks import Canvas, place_names
from supertopics.report.view.themes import Data, Sheet, Subjects

# As many as fit a laptop's first screen with their quotations.
_N_LEADING = 5
# More dots, or more names, would hide each other.
_N_PLOTTED, _N_NAMED, _N_NAMED_WHEN_NARROW = 60, 24, 6
# The smallest that charts.css makes the plot's area, in each of its arrangements.
_WIDE_PLOT, _NARROW_PLOT = Canvas(800, 420, 34), Canvas(230, 340, 14)
_COLUMNS = (
    *("mentions", "mention_share", "mean_with", "mean_without", "effect", "low", "high"),
    *("p_adjusted", "impact", "impact_low", "impact_high", "stability", "clear"),
)


class Ranking:
    """Rows of drivers.csv in its order, each with its theme, label, colour and a quotation."""

    def __init__(self, drivers: Data, subjects: Subjects) -> None:
        self.drivers, self._subjects = drivers, subjects
        self.rows = [self._row(row) for row in drivers["rows"]]
        self.clear = [row for row in self.rows if row["clear"]]
        # Without a target, or without rows to test on, themes are ranked by their mentions.
        self.measured = any(row["impact"] is not None for row in self.rows)
        self.by_label = any(row["label"] for row in self.rows)
        firm = self.clear or self.rows
        self.impacts = Units.showing((row["impact"] for row in firm), of_shares=self.by_label)
        self.effects = Units.showing((row["effect"] for row in firm), of_shares=self.by_label)

    def _row(self, row: Data) -> Data:
        label = self._subjects.label(row["label"])
        colour = "neutral"
        if row["clear"]:
            colour = label["colour"] if label else "higher" if row["effect"] > 0 else "lower"
        largest = max(self._subjects.kept(row["topics"]), key=lambda topic: topic["share"])
        shown = {"label": label, "colour": colour, "example": largest["example"]}
        return self._subjects.named(row) | shown

    @cached_property
    def leading(self) -> list[Data]:
        """The first clear rows, each theme's side once. If all go one way, the last won't."""
        firsts: dict[tuple[int, ...], Data] = {}
        for row in self.clear if self.measured else self.rows:
            firsts.setdefault(tuple(row["topics"]), row)
        rows = list(firsts.values())
        leading, later = rows[:_N_LEADING], rows[_N_LEADING:]
        colours = {row["colour"] for row in leading}
        if len(colours) == 1:
            leading[-1] = next((row for row in later if row["colour"] not in colours), leading[-1])
        return leading

    @cached_property
    def axis(self) -> Axis:
        """Covers every impact, but not the intervals of unclear ones, which can be huge."""
        if not self.measured:
            return Axis.of_shares([0, *(row["mention_share"] for row in self.rows)])
        ends = [row["impact"] for row in self.rows if row["impact"] is not None]
        ends += [
            row[end] for row in self.clear or self.rows for end in ("impact_low", "impact_high")
        ]
        return self._axis([end for end in ends if end is not None])

    def _axis(self, values: list[float], n_ticks: int = 4) -> Axis:
        if self.by_label:
            return Axis.of_shares([0, *values], n_ticks=n_ticks, unit="")
        return Axis.covering([0, *values], n_ticks=n_ticks)

    @cached_property
    def plot(self) -> Data | None:
        """How often against how much: a dot for each row, and names for the first."""
        rows = [row for row in self.rows if row["effect"] is not None][:_N_PLOTTED]
        if len(rows) < 2:
            return None
        across = Axis.of_shares([0, 1.1 * max(row["mention_share"] for row in rows)], n_ticks=5)
        up = self._axis([1.15 * row["effect"] for row in rows], n_ticks=6)
        dots = [(across.at(row["mention_share"]), up.down(row["effect"])) for row in rows]
        marks = [
            row | {"dot": dot, "position": (dot[0] / 100, dot[1] / 100), "text": _short_name(row)}
            for row, dot in zip(rows, dots, strict=True)
        ]
        covered = [(x / 100, y / 100) for x, y in dots]
        place_names(marks[:_N_NAMED], "wide", _WIDE_PLOT, covered)
        place_names(marks[:_N_NAMED_WHEN_NARROW], "narrow", _NARROW_PLOT, covered)
        return {"across": across, "up": up, "marks": marks}

    @cached_property
    def sheet(self) -> Sheet:
        """The rows with the columns of drivers.csv."""
        return [
            ["rank", "theme", "side", "label", *_COLUMNS],
            *(
                [row["rank"], row["theme"], row["side"], row["label"] and row["label"]["name"]]
                + [row[column] for column in _COLUMNS]
                for row in self.rows
            ),
        ]

    def of_topics(self, numbers: list[int]) -> list[Data]:
        """The rows that are about any of these topics, in rank order."""
        rows = {row["rank"]: row for number in numbers for row in self._by_topic.get(number, [])}
        return [rows[rank] for rank in sorted(rows)]

    @cached_property
    def _by_topic(self) -> dict[int, list[Data]]:
        rows: dict[int, list[Data]] = {}
        for row in self.rows:
            for number in row["topics"]:
                rows.setdefault(number, []).append(row)
        return rows


def _short_name(row: Data) -> str:
    return str(row["side_name"] or row["theme"])
