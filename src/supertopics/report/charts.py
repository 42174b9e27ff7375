"""Geometry for the page's charts. Places are percentages, so text keeps its size at any width."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.ticker import MaxNLocator

from supertopics.report.formats import fixed

Box = tuple[float, float]


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: list[tuple[float, str]]

    @classmethod
    def covering(cls, values: Iterable[float], *, n_ticks: int = 4, margin: float = 0.04) -> "Axis":
        known = list(values) or [0.0]
        low, high = min(known), max(known)
        slack = margin * (high - low) if high - low > 1e-9 * abs(high) else abs(high) / 10 or 1
        low, high = low - slack, high + slack
        ticks = np.asarray(MaxNLocator(n_ticks, steps=[1, 2, 5, 10]).tick_values(low, high))
        step = ticks[1] - ticks[0]
        inside = [float(tick) for tick in ticks if low - step / 1e6 <= tick <= high + step / 1e6]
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

    def at(self, value: float) -> float:
        """Percent from the low end; a value beyond the axis stops at its edge."""
        return round(min(max(100 * (value - self.low) / (self.high - self.low), 0), 100), 2)

    def down(self, value: float) -> float:
        return round(100 - self.at(value), 2)


SHARE_AXIS = Axis(0, 1, [(step / 4, f"{25 * step}%") for step in range(5)])


def spread_out(
    positions: Sequence[Sequence[float]], boxes: Sequence[Box], canvas: Box
) -> list[tuple[float, float]]:
    """Centres in percent: each box in turn takes the free place nearest to its position.

    `positions` lie in the unit square; `boxes` and `canvas` are widths and heights in pixels.
    """
    size, step = np.array(canvas), 4
    xs, ys = np.arange(0, size[0], step), np.arange(0, size[1], step)
    placed: list[tuple[np.ndarray, np.ndarray]] = []
    for position, box in zip(positions, boxes, strict=True):
        half = np.array(box) / 2 + 1
        wanted = (0.06 + 0.88 * np.array(position)) * size
        cost = np.hypot.outer(xs - wanted[0], ys - wanted[1])
        cost[(xs < half[0]) | (xs > size[0] - half[0])] += 1e9
        cost[:, (ys < half[1]) | (ys > size[1] - half[1])] += 1e9
        for centre, other in placed:
            first = np.maximum((centre - half - other) // step + 1, 0).astype(int)
            last = np.ceil((centre + half + other) / step).astype(int)
            cost[first[0] : last[0], first[1] : last[1]] += 1e5
        x, y = np.unravel_index(cost.argmin(), cost.shape)
        placed.append((np.array([xs[x], ys[y]]), half))
    return [(round(100 * x / canvas[0], 1), round(100 * y / canvas[1], 1)) for (x, y), _ in placed]


def text_width(text: str, font_size: float) -> float:
    """A generous guess, since the reader's fonts are unknown."""
    return font_size * sum(
        1.0 if ord(letter) >= 0x2E80 else 0.72 if letter.isupper() else 0.55 for letter in text
    )


def area_points(places: Sequence[float], values: Sequence[float]) -> str:
    """SVG points in a 100 × 100 box, from zero at the bottom to the largest value near the top."""
    top = max(max(values), 1e-12)
    return " ".join(
        f"{100 * place:.1f},{100 - 96 * value / top:.1f}"
        for place, value in zip(places, values, strict=True)
    )
