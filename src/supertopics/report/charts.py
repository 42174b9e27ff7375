"""Geometry for the page's charts. Places are percentages, so text keeps its size at any width."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy
import sklearn

from supertopics.core.arrays import Array
from supertopics.core.summary import TopicSummary
from supertopics.report.formats import fixed, shorten_apart

Box = tuple[float, float]
# A table to copy or download, with its header first.
Sheet = list[list[Any]]
# In pixels, as in charts.css: a name's font, its line, and the badge or frame beside it.
_FONT, _LINE, _BADGE = 11.5, 22.0, 34.0
# Names may cover this share of a map before they have to move far from their places.
_COVER = 0.45
# The most columns that fit a phone with their names lying down, and a laptop with numbers in them.
_FEW, _SOME = 3, 24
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


@dataclass(frozen=True)
class Canvas:
    """The smallest size of an arrangement in pixels, and the longest name in characters."""

    width: int
    height: int
    name_length: int


@dataclass(frozen=True)
class Place:
    """A name's centre in percent, its width in pixels, and as much of its text as fits."""

    x: float
    y: float
    width: int
    text: str


@dataclass(frozen=True)
class Mark:
    """A name on a plot or a map, which belongs at `position` in the unit square.

    It has a place in each arrangement, "wide" or "narrow", that has room for it.
    """

    text: str
    title: str
    colour: str
    position: Sequence[float]
    anchor: str | None = None
    badge: int | None = None
    places: dict[str, Place] = field(default_factory=dict)


def place_names(
    marks: list[Mark], arrangement: str, canvas: Canvas, dots: Sequence[Sequence[float]] = ()
) -> None:
    """Give each mark a free place under `arrangement`."""
    texts, widths = _measured(marks, canvas.name_length)
    boxes, size = [(width, _LINE) for width in widths], (canvas.width, canvas.height)
    centres = _spread_out([mark.position for mark in marks], boxes, size, dots)
    for mark, (x, y), width, text in zip(marks, centres, widths, texts, strict=True):
        mark.places[arrangement] = Place(x, y, width, text)


def roomy_canvas(marks: list[Mark], width: int, name_length: int) -> Canvas:
    """Tall enough for all the marks' names."""
    area = _LINE * sum(_measured(marks, name_length)[1])
    return Canvas(width, max(300, round(120 + area / _COVER / width)), name_length)


def _measured(marks: list[Mark], length: int) -> tuple[list[str], list[int]]:
    texts = shorten_apart([mark.text for mark in marks], length) if length else [""] * len(marks)
    return texts, [round(_text_width(text, _FONT) + _BADGE) for text in texts]


def _spread_out(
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


def _text_width(text: str, font_size: float) -> float:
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


@dataclass(frozen=True)
class Cell:
    """`shade` runs from 0 to 1. A `wrong` cell is orange, and any other blue."""

    column: int
    shade: float
    text: str
    wrong: bool = False


@dataclass(frozen=True)
class Row:
    """With a `topic`'s number, its name is a link. `totals` follow its cells."""

    name: str
    cells: list[Cell]
    totals: tuple[str, ...] = ()
    topic: int | None = None


@dataclass(frozen=True)
class Matrix:
    """`sheet` has the cells, one to a row, and `totals` names the rows' totals."""

    columns: list[str]
    rows: list[Row]
    sheet: Sheet
    totals: tuple[str, ...] = ()

    @property
    def size(self) -> str:
        """The CSS class that sets how large its cells are."""
        return (
            "few" if len(self.columns) <= _FEW else "some" if len(self.columns) <= _SOME else "many"
        )


def topic_order(label_topic: Array) -> Array:
    """Topics by their main label and then by its weight, with widely shared ones last."""
    weights = label_topic.max(axis=0)
    return np.lexsort((-weights, label_topic.argmax(axis=0), weights < 0.5))


def map_positions(summary: TopicSummary, random_state: int = 0) -> tuple[Array, Array]:
    """t-SNE positions in the unit square: (topics, 2) and (labels, 2)."""
    points = _points(summary)
    centred = points - points.mean(axis=0)
    values, vectors = np.linalg.eigh(centred @ centred.T)
    plane = np.zeros((len(points), 2))
    plane[:, : len(points)] = (vectors * np.sqrt(np.where(values > 1e-10, values, 0)))[:, :-3:-1]
    # Three points lie in a plane as they are, and equal points have no neighbours to prefer.
    if len(points) > 3 and plane.any():
        jitter = np.random.default_rng(random_state).normal(size=plane.shape) * 1e-6
        plane = sklearn.manifold.TSNE(
            perplexity=float(np.clip(len(points) / 5, 2, 20)),
            early_exaggeration=4,
            learning_rate=10.0,
            max_iter=750,
            metric="precomputed",
            method="exact" if len(points) < 300 else "barnes_hut",
            init=plane / plane[:, 0].std() * 1e-4 + jitter,
            random_state=random_state,
        ).fit_transform(scipy.spatial.distance.squareform(scipy.spatial.distance.pdist(points)))
    extent = np.ptp(plane, axis=0)
    plane = np.where(extent > 0, (plane - plane.min(axis=0)) / np.maximum(extent, 1e-12), 0.5)
    n_topics = len(summary.topic_word)
    return plane[:n_topics], plane[n_topics:]


def _points(summary: TopicSummary) -> Array:
    """Unit vectors of the topics, then of the labels.

    Without the model's own vectors a topic is its word distribution, and a label is the mixture
    of its topics. Their square roots are unit vectors, and give Hellinger distances.
    """
    has_labels = summary.label_topic is not None
    if summary.topic_vectors is not None and not has_labels:
        points = summary.topic_vectors
    elif summary.topic_vectors is not None and summary.label_vectors is not None:
        points = np.vstack([summary.topic_vectors, summary.label_vectors])
    elif summary.label_topic is not None:
        mixtures = (summary.label_topic**2 * summary.shares) @ summary.topic_word
        points = np.sqrt(np.vstack([summary.topic_word, mixtures]))
    else:
        points = np.sqrt(summary.topic_word)
    points = np.asarray(points, dtype=float)
    return np.asarray(points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-12))
