"""Figures of the topics. `names` are always the topics' names, as in `result.topics["name"]`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from supertopics.core.arrays import Array
from supertopics.core.errors import InputError
from supertopics.core.options import DETECT
from supertopics.core.summary import TopicSummary
from supertopics.evaluation.scores.diagnostics import timeline
from supertopics.evaluation.stats.regression import FINDING_LEVEL
from supertopics.report.plots.canvas import (
    BLUE,
    BLUES,
    COLOURS,
    FAINT,
    GREY,
    ORANGE,
    canvas,
    literal,
    require_columns,
    set_names,
    shown,
    topic_titles,
)
from supertopics.report.plots.placement import map_positions, topic_order
from supertopics.tables import as_pandas
from supertopics.tables.columns.times import parse_times
from supertopics.tables.table import Column


def heat_map(
    topics: TopicSummary | Array,
    *,
    labels: Sequence[object] | None = None,
    names: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Figure:
    """λ, each label's weight in each topic, with topics ordered by their main label.

    `topics` is `result.summary`, or a classifier's `label_topic_` with `labels=classes_`.
    """
    weights = topics.label_topic if isinstance(topics, TopicSummary) else np.asarray(topics)
    if weights is None or weights.ndim != 2:
        raise InputError("A heat map needs a classifier's (labels, topics) weights.")
    rows = _label_names(topics, labels, len(weights))
    order, titles = topic_order(weights), topic_titles(weights.shape[1], names)
    height = 1.4 + 0.22 * len(rows) + (0 if names is None else 1.8)
    figure, axes = canvas(ax, 4 + 0.18 * len(order), height)
    image = axes.imshow(weights[:, order], cmap=BLUES, vmin=0, vmax=1, aspect="auto")
    set_names(axes.yaxis, rows, fontsize=9)
    upright = 0 if names is None and len(order) <= 100 else 90
    set_names(axes.xaxis, [titles[topic] for topic in order], fontsize=8, rotation=upright)
    axes.set_xlabel("Topic")
    axes.spines[:].set_visible(False)
    figure.colorbar(image, ax=axes, label="Weight", fraction=0.04, pad=0.02)
    return figure


def topic_map(
    topics: TopicSummary | Array,
    *,
    label_topic: Array | None = None,
    labels: Sequence[object] | None = None,
    names: Sequence[str] | None = None,
    random_state: int = 0,
    ax: Axes | None = None,
) -> Figure:
    """A t-SNE map of topics and labels, from the model's vectors or else from topics' words.

    `topics` is `result.summary`, or an estimator's `topic_word_`, optionally with its
    `label_topic_` and `labels=classes_`.
    """
    summary = topics if isinstance(topics, TopicSummary) else _bare_summary(topics, label_topic)
    topic_places, label_places = map_positions(summary, random_state)
    titles = topic_titles(len(topic_places), names)
    label_names = [shown(name) for name in _label_names(topics, labels, len(label_places))]
    colours = [BLUE] * len(titles)
    if summary.label_topic is not None:
        colours = [
            COLOURS[column.argmax() % len(COLOURS)] if column.max() > 0.6 else GREY
            for column in summary.label_topic.T
        ]
    figure, axes = canvas(ax, 9, 7)
    text = literal([*titles, *label_names])
    text.update(textcoords="offset points", ha="center", va="center")
    offsets = _away_from_neighbours(np.vstack([topic_places, label_places]))
    axes.scatter(topic_places[:, 0], topic_places[:, 1], s=36, c=colours)
    for title, place, offset in zip(titles, topic_places, offsets, strict=False):
        axes.annotate(title, place, (0, offset), fontsize=7.5, color=GREY, **text)
    for row, (name, place) in enumerate(zip(label_names, label_places, strict=True)):
        colour = COLOURS[row % len(COLOURS)]
        axes.scatter(place[0], place[1], s=150, marker="*", color=colour, edgecolor="white")
        axes.annotate(
            name, place, (0, 1.3 * offsets[len(titles) + row]), fontsize=9.5, color=colour, **text
        )
    axes.margins(0.1)
    axes.set_axis_off()
    return figure


def effects(
    table: pd.DataFrame,
    *,
    label: object = None,
    names: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Topics ranked by effect, with 95% intervals; filled where the adjusted p is below 0.05.

    `table` is `result.effects`. Of two labels the second is shown; of more, name the `label`.
    """
    require_columns(
        table, ["topic", "estimate", "low", "high", "p_adjusted"], "Pass result.effects."
    )
    if table["estimate"].isna().all():
        raise InputError("There are no effects to draw: they need a target and held-out rows.")
    titles = topic_titles(int(table["topic"].max()) + 1, names)
    outcome = "the target"
    if "label" in table and table["label"].notna().any():
        known = table["label"].astype(str).unique().tolist()
        chosen = known[-1] if label is None and len(known) <= 2 else str(label)
        if chosen not in known:
            raise InputError(f"label must be one of {', '.join(map(repr, known))}; got {label!r}.")
        table, outcome = table[table["label"].astype(str) == chosen], f"P({shown(chosen)})"
    rows = table.dropna(subset="estimate").sort_values("estimate", kind="stable")
    clear = rows["p_adjusted"] < FINDING_LEVEL
    colours = np.where(clear, np.where(rows["estimate"] > 0, BLUE, ORANGE), GREY).tolist()
    faces = np.where(clear, colours, "white").tolist()
    figure, axes = canvas(ax, 7.5, 1.2 + 0.24 * len(rows))
    places = np.arange(len(rows))
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.hlines(places, rows["low"], rows["high"], colors=colours)
    axes.scatter(rows["estimate"], places, facecolors=faces, edgecolors=colours, zorder=3)
    set_names(axes.yaxis, [titles[topic] for topic in rows["topic"]], fontsize=9)
    axes.set_xlabel(f"Change in {outcome} per 10 points of share", **literal([outcome]))
    axes.set_ylabel("Topic")
    axes.grid(axis="x", color=FAINT)
    return figure


def shares_over_time(
    shares: pd.DataFrame | Array,
    times: Any,
    *,
    topics: Sequence[int] | None = None,
    names: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Mean shares by period, of the given `topics` or of the six that change most.

    `shares` is `result.documents` or what `transform` returns. `times` has a date, or a number
    such as a year, for each row.
    """
    moments = _as_times(times)
    if len(moments) != len(shares):
        raise InputError(f"There are {len(shares)} documents, but {len(moments)} times.")
    if isinstance(shares, pd.DataFrame):
        require_columns(shares, ["topic_0"], "Pass result.documents, or an array of shares.")
        has_words = np.asarray(shares.get("n_words", np.ones(len(shares))) > 0)
        shares, moments = shares.filter(regex=r"^topic_\d+$")[has_words], moments[has_words]
    if pd.isna(moments).all():
        raise InputError("No document has both words and a time.")
    periods = timeline(np.asarray(shares, dtype=float), moments)
    titles = topic_titles(periods.shares.shape[1], names)
    if topics is None:
        topics = np.argsort(-periods.shares.std(axis=0), kind="stable")[:6].tolist()
    if not all(0 <= topic < len(titles) for topic in topics):
        raise InputError(f"topics must be numbers from 0 to {len(titles) - 1}; got {topics!r}.")
    figure, axes = canvas(ax, 9, 4.2)
    for place, topic in enumerate(topics):
        colour = COLOURS[place % len(COLOURS)]
        axes.plot(periods.starts, periods.shares[:, topic], ".-", color=colour, label=titles[topic])
    legend = axes.legend(title="Topic", frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    for text in legend.get_texts():
        text.set(**literal(titles))
    axes.set(ylabel="Mean share", ylim=(0, None))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="y", color=FAINT)
    return figure


def _away_from_neighbours(places: Array) -> Array:
    """Points to move each name up or down by. Names are wide, so sideways distance counts less."""
    gaps = places[:, None] - places
    distances = np.hypot(gaps[..., 0] / 4, gaps[..., 1]) + 9 * np.eye(len(places))
    return np.where(gaps[np.arange(len(places)), distances.argmin(axis=1), 1] > 0, 9, -9)


def _as_times(times: Any) -> Array:
    return parse_times(Column.of_values(as_pandas(times), "times"), DETECT, [])


def _label_names(topics: object, labels: Sequence[object] | None, n_labels: int) -> list[object]:
    if labels is None:
        labels = topics.labels[:n_labels] if isinstance(topics, TopicSummary) else range(n_labels)
    if len(labels) != n_labels:
        raise InputError(f"There are weights for {n_labels} labels, but {len(labels)} labels.")
    return list(labels)


def _bare_summary(topic_word: Array, label_topic: Array | None) -> TopicSummary:
    words = np.asarray(topic_word, dtype=float)
    if words.ndim != 2 or (
        label_topic is not None and np.shape(label_topic)[1:] != words.shape[:1]
    ):
        raise InputError("topics must be (topics, words), and label_topic (labels, topics).")
    even = np.full(len(words), 1 / len(words))
    weights = None if label_topic is None else np.asarray(label_topic)
    return TopicSummary([], words, even, [], weights)
