"""Figures that set several fits side by side, from a table with one row per fit."""

import math

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from supertopics.core.errors import InputError
from supertopics.report.plots.canvas import (
    COLOURS,
    FAINT,
    GREY,
    canvas,
    literal,
    new_figure,
    require_columns,
    shown,
)

_PANELS = {
    "score": "Score on unseen rows",
    "coherence": "Coherence (NPMI)",
    "diversity": "Diversity",
    "stability": "Stability across seeds",
    "seconds": "Seconds per fit",
}
_HINT = "Pass the table that compare makes."


def coherence_against_diversity(table: pd.DataFrame, *, ax: Axes | None = None) -> Figure:
    """Either is easy to inflate alone, so the best fits are at the top right.

    `table` has the columns `model`, `coherence` and `diversity`, and perhaps `n_topics`.
    """
    require_columns(table, ["model", "coherence", "diversity"], _HINT)
    figure, axes = canvas(ax, 8, 4.8)
    _scatter_quality(axes, table)
    _legend(axes, table, axes)
    return figure


def comparison(table: pd.DataFrame) -> Figure:
    """Each measure against the number of topics, one line per model; the recommended fit is ringed.

    `table` has the columns `model` and `n_topics`, and any of `score`, `score_error`,
    `coherence`, `diversity`, `stability`, `seconds` and `recommended`.
    """
    require_columns(table, ["model", "n_topics"], _HINT)
    measures = [name for name in _PANELS if name in table and table[name].notna().any()]
    if not measures:
        raise InputError(f"The table has no value in any of {', '.join(_PANELS)}. {_HINT}")
    has_quality = {"coherence", "diversity"} <= set(measures)
    n_panels = len(measures) + has_quality
    n_rows, n_columns = math.ceil(n_panels / 3), min(n_panels, 3)
    figure = new_figure(3.7 * n_columns, 0.5 + 3 * n_rows)
    panels = [
        canvas(figure.add_subplot(n_rows, n_columns, n + 1), 0, 0)[1] for n in range(n_panels)
    ]
    for axes, measure in zip(panels, measures, strict=False):
        _lines(axes, table, measure)
    if has_quality:
        _scatter_quality(panels[-1], table)
        panels[-1].set_title("Coherence against diversity", loc="left", fontsize=11)
    _legend(figure, table, panels[0])
    return figure


def _by_model(table: pd.DataFrame) -> list[tuple[str, pd.DataFrame, str]]:
    return [
        (shown(model), rows, COLOURS[place % len(COLOURS)])
        for place, (model, rows) in enumerate(table.groupby("model", sort=False, observed=True))
    ]


def _lines(axes: Axes, table: pd.DataFrame, measure: str) -> None:
    for _, unordered, colour in _by_model(table):
        rows = unordered.sort_values("n_topics")
        values = rows[measure].astype(float)
        axes.plot(rows["n_topics"], values, "o-", color=colour, markersize=4.5)
        if measure == "score" and "score_error" in rows:
            error = rows["score_error"].astype(float)
            axes.vlines(rows["n_topics"], values - error, values + error, color=colour, alpha=0.5)
    _ring_recommended(axes, table, "n_topics", measure)
    counts = sorted(table["n_topics"].unique())
    axes.set(xscale="log", xlabel="Topics")
    axes.set_xticks(counts, [str(n) for n in counts])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_title(_PANELS[measure], loc="left", fontsize=11)
    axes.margins(0.1)
    if measure == "seconds":
        axes.set_ylim(bottom=0)
    axes.grid(axis="y", color=FAINT)


def _scatter_quality(axes: Axes, table: pd.DataFrame) -> None:
    for _, rows, colour in _by_model(table):
        axes.plot(rows["diversity"], rows["coherence"], "o", color=colour, markersize=5)
    if "n_topics" in table:
        for fit in table.itertuples():
            place = (fit.diversity, fit.coherence)
            axes.annotate(
                str(fit.n_topics), place, (7, 3), textcoords="offset points", fontsize=8, color=GREY
            )
    _ring_recommended(axes, table, "diversity", "coherence")
    axes.set(xlabel=_PANELS["diversity"], ylabel=_PANELS["coherence"])
    axes.margins(0.12)
    axes.grid(color=FAINT)


def _ring_recommended(axes: Axes, table: pd.DataFrame, across: str, up: str) -> None:
    if "recommended" in table and table["recommended"].any():
        best = table[table["recommended"].astype(bool)]
        ring = {"markersize": 12, "markerfacecolor": "none", "markeredgecolor": "black"}
        (line,) = axes.plot(best[across], best[up].astype(float), "o", label="Recommended")
        line.set(**ring)


def _legend(holder: Axes | Figure, table: pd.DataFrame, axes: Axes) -> None:
    """`axes` was drawn with one line per model, and then perhaps the ring."""
    names = [name for name, _, _ in _by_model(table)]
    names += ["Recommended"] * ("recommended" in table and bool(table["recommended"].any()))
    lines = axes.get_lines()[-len(names) :]
    if isinstance(holder, Figure):
        columns = min(len(names), 7)
        legend = holder.legend(lines, names, frameon=False, loc="outside upper left", ncols=columns)
    else:
        # Inside the axes, its markers would pass for fits.
        legend = holder.legend(lines, names, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    for text in legend.get_texts():
        text.set(**literal(names))
