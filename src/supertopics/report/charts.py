"""Geometry for the page's charts. Places are percentages, so text keeps its size at any width."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from supertopics.report.formats import Units, fixed

# A table to copy or download, with its header first.
Sheet = list[list[Any]]


@dataclass(frozen=True)
class Axis:
    """A range of values, and the ticks within it with their names."""

    low: float
    high: float
    ticks: list[tuple[float, str]]

    @classmethod
    def covering(
        cls, values: Iterable[float | None], *, n_ticks: int = 4, margin: float = 0.04
    ) -> "Axis":
        """A little wider than `values`, with round ticks."""
        known = [value for value in values if value is not None] or [0.0]
        low, high = min(known), max(known)
        slack = margin * (high - low) if high - low > 1e-9 * abs(high) else abs(high) / 10 or 1
        low, high = low - slack, high + slack
        even = (high - low) / n_ticks
        power = 10.0 ** np.floor(np.log10(even))
        steps = [power * size for size in (10, 5, 2, 1)]
        # The finest that gives at most `n_ticks` intervals, unless it leaves a lone tick.
        step = next(
            step
            for step, finer in zip(steps, [*steps[1:], 0], strict=True)
            if finer < even and np.floor(high / step) > np.ceil(low / step)
        )
        inside = (step * np.arange(np.ceil(low / step), np.floor(high / step) + 1) + 0.0).tolist()
        # Long numbers would run into each other on a phone.
        unit, suffix = next(
            (
                (size, letter)
                for size, letter in ((1e9, "B"), (1e6, "M"), (1e3, "k"))
                if step >= size
            ),
            (1, ""),
        )
        decimals = max(-math.floor(math.log10(step / unit) + 1e-9), 0)
        names = [fixed(tick / unit, decimals) + suffix if tick else "0" for tick in inside]
        return cls(low, high, list(zip(inside, names, strict=True)))

    @classmethod
    def of_shares(
        cls, values: Iterable[float | None], *, n_ticks: int = 4, unit: str = "%"
    ) -> "Axis":
        """Placed by shares from 0 to 1, and named in hundredths."""
        axis = cls.covering((value and 100 * value for value in values), n_ticks=n_ticks)
        ticks = [(tick / 100, name + unit) for tick, name in axis.ticks]
        return cls(axis.low / 100, axis.high / 100, ticks)

    def at(self, value: float) -> float:
        """Percent from the low end; a value beyond the axis stops at its edge."""
        return round(min(max(100 * (value - self.low) / (self.high - self.low), 0), 100), 2)

    def down(self, value: float) -> float:
        """Percent from the high end."""
        return round(100 - self.at(value), 2)


@dataclass(frozen=True)
class Lines:
    """Each of `series` is a name and, for each period, a value and the two ends of its interval."""

    periods: list[str]
    series: list[tuple[str, list[float | None], list[float | None], list[float | None]]]
    units: Units

    @property
    def sheet(self) -> Sheet:
        """A row for each series and period."""
        rows = (
            [name, *row]
            for name, *own in self.series
            for row in zip(self.periods, *own, strict=True)
        )
        return [["name", "period", "mean", "low", "high"], *rows]


def area_points(values: Sequence[float], top: float) -> str:
    """SVG points in a 100 × 100 box, with zero at the bottom. What exceeds `top` stops there."""
    return " ".join(
        f"{100 * n / (len(values) - 1):.1f},{100 - 96 * min(value / max(top, 1e-12), 1):.1f}"
        for n, value in enumerate(values)
    )
