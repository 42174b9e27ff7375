"""Geometry for the page's charts. Places are percentages, so text keeps its size at any width."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from supertopics.report.formats import fixed

Box = tuple[float, float]
# In pixels: the steps in which a name may move, and the room that it leaves around a dot.
_GRID, _DOT_RADIUS = 4, 5.0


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


SHARE_AXIS = Axis(0, 1, [(step / 4, f"{25 * step}%") for step in range(5)])


def spread_out(
    positions: Sequence[Sequence[float]],
    boxes: Sequence[Box],
    canvas: Box,
    dots: Sequence[Sequence[float]] = (),
) -> list[tuple[float, float]]:
    """Centres in percent: each box in turn takes the free place nearest to its position.

    `positions`, and the `dots` that must stay uncovered, lie in the unit square. `boxes` and
    `canvas` are widths and heights in pixels.
    """
    size = np.array(canvas)
    xs, ys = np.arange(0, size[0], _GRID), np.arange(0, size[1], _GRID)
    placed = [(np.array(dot) * size, np.full(2, _DOT_RADIUS)) for dot in dots]
    for position, box in zip(positions, boxes, strict=True):
        half = np.array(box) / 2 + 1
        wanted = np.array(position) * size
        cost = np.hypot.outer(xs - wanted[0], ys - wanted[1])
        cost[(xs < half[0]) | (xs > size[0] - half[0])] += 1e9
        cost[:, (ys < half[1]) | (ys > size[1] - half[1])] += 1e9
        for centre, other in placed:
            first = np.maximum((centre - half - other) // _GRID + 1, 0).astype(int)
            last = np.ceil((centre + half + other) / _GRID).astype(int)
            cost[first[0] : last[0], first[1] : last[1]] += 1e5
        x, y = np.unravel_index(cost.argmin(), cost.shape)
        placed.append((np.array([xs[x], ys[y]]), half))
    centres = [100 * centre / size for centre, _ in placed[len(dots) :]]
    return [(round(float(x), 2), round(float(y), 2)) for x, y in centres]


def text_width(text: str, font_size: float) -> float:
    """A guess, since the reader's fonts are unknown. The page cuts a text that is any wider."""
    return font_size * sum(
        1.0 if ord(letter) >= 0x2E80 else 0.72 if letter.isupper() else 0.58 for letter in text
    )


def area_points(places: Sequence[float], values: Sequence[float], top: float) -> str:
    """SVG points in a 100 × 100 box, with zero at the bottom. What exceeds `top` stops there."""
    return " ".join(
        f"{100 * place:.1f},{100 - 96 * min(value / max(top, 1e-12), 1):.1f}"
        for place, value in zip(places, values, strict=True)
    )
