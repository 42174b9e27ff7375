"""Comparisons between segments and between periods, as waterfalls that add up."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from supertopics.report.charts import Axis
from supertopics.report.formats import Units, count
from supertopics.report.view.themes import Data, Sheet

_STEP_COLUMNS = ("share", "share_against", "p_adjusted", "contribution", "low", "high")
_OVERVIEW_COLUMNS = ("n", "n_against", "mean", "mean_against", "gap", "low", "high", "p_adjusted")


@dataclass(frozen=True)
class Comparison:
    """One group against another. `steps` are the themes that differ most, in gaps.csv's order."""

    figures: Data
    steps: list[Data]
    label: Data | None
    anchor: str

    @property
    def has_outcome(self) -> bool:
        """False without a target, or where a group has no labelled row."""
        return self.figures["gap"] is not None and self.figures["unexplained"] is not None

    @property
    def could_be_chance(self) -> bool:
        """Whether the gap's interval excludes zero, and yet it isn't clear among all the tests."""
        low, high = self.figures["low"], self.figures["high"]
        return not self.figures["clear"] and low is not None and (low > 0 or high < 0)

    @property
    def first(self) -> Data | None:
        """The first theme, if its share clearly differs."""
        return self.steps[0] if self.steps and self.steps[0]["differs"] else None

    @cached_property
    def units(self) -> Units:
        """One number of decimals for the gap and all of its parts."""
        sizes = [self.figures["gap"], *(step["contribution"] for step in self.steps)]
        return Units.showing(sizes, of_shares=self.label is not None)

    @cached_property
    def bars(self) -> list[Data]:
        """Each part runs from `start` to `end`, from the other group's mean to this one's."""
        figures = self.figures
        parts = list(self.steps)
        if figures["n_others"]:
            title = count(figures["n_others"], "other theme")
            parts.append({"title": title, "contribution": figures["others"]})
        parts.append(
            {"title": "Not explained by the themes", "contribution": figures["unexplained"]}
        )
        sizes = (part["contribution"] or 0 for part in parts)
        ends = list(accumulate(sizes, initial=figures["mean_against"]))
        return [part | {"start": ends[n], "end": ends[n + 1]} for n, part in enumerate(parts)]

    @cached_property
    def axis(self) -> Axis:
        """Of the outcome's mean or, where there is none, of the themes' shares."""
        if not self.has_outcome:
            shares = [step[name] for step in self.steps for name in ("share", "share_against")]
            return Axis.of_shares([0, *shares])
        ends = [bar[end] for bar in self.bars for end in ("start", "end")]
        return Axis.of_shares(ends) if self.label else Axis.covering(ends)

    @cached_property
    def sheet(self) -> Sheet:
        """The drawn rows, whose contributions add up to the gap."""
        groups = [
            self.figures["segment"],
            self.figures["against"],
            self.label and self.label["name"],
        ]
        return [
            ["segment", "against", "label", "theme", "side", *_STEP_COLUMNS],
            *(
                [*groups, part.get("theme") or part["title"], part.get("side")]
                + [part.get(column) for column in _STEP_COLUMNS]
                for part in (self.bars if self.has_outcome else self.steps)
            ),
        ]


class Breakdown:
    """All the comparisons by one column. `name` gives a step its theme's name and link."""

    def __init__(
        self, column: Data, number: int, labels: list[Data], name: Callable[[Data], Data]
    ) -> None:
        self.by, self.period, self.anchor = column["by"], column["period"], f"gaps-{number}"
        self.n_left_out = column["n_left_out"]
        self.comparisons = [
            Comparison(
                figures,
                [name(step) for step in figures["steps"]],
                None if figures["label"] is None else labels[figures["label"]],
                f"gap-{number}-{place}",
            )
            for place, figures in enumerate(column["comparisons"])
        ]
        self.has_outcome = any(each.has_outcome for each in self.comparisons)
        self.by_label = any(each.label for each in self.comparisons)
        gaps = (each.figures["gap"] for each in self.comparisons)
        self.units = Units.showing(gaps, of_shares=self.by_label)

    @cached_property
    def leading(self) -> Comparison | None:
        """The largest clear gap or, without one, the largest clear difference in a theme."""
        if clear := [each for each in self.comparisons if each.figures["clear"]]:
            return max(clear, key=lambda each: abs(each.figures["gap"]))
        differences = [
            (abs(each.first["share"] - each.first["share_against"]), each)
            for each in self.comparisons
            if each.first
        ]
        return max(differences, key=lambda pair: pair[0])[1] if differences else None

    @cached_property
    def sheet(self) -> Sheet:
        """A row for each comparison."""
        return [
            ["segment", "against", "label", *_OVERVIEW_COLUMNS, "first_theme"],
            *(
                [
                    each.figures["segment"],
                    each.figures["against"],
                    each.label and each.label["name"],
                ]
                + [each.figures[column] for column in _OVERVIEW_COLUMNS]
                + [each.first and each.first["theme"]]
                for each in self.comparisons
            ),
        ]
