"""Figures of a model's errors.

`documents` is `result.documents`, of which the held-out rows are drawn, or any table with the
columns `target` and `prediction`, of which all labelled rows are.
"""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from supertopics.core.errors import InputError
from supertopics.evaluation.scores.diagnostics import calibration_bins
from supertopics.report.plots.canvas import (
    BLUE,
    BLUES,
    FAINT,
    GREY,
    canvas,
    require_columns,
    set_names,
)

_MAX_LABELS = 200


def confusion(documents: pd.DataFrame, *, ax: Axes | None = None) -> Figure:
    """Actual against predicted labels, shaded by row, with each label's number of documents."""
    actual, predicted = _labels(_scored_rows(documents))
    labels = sorted({*actual, *predicted}, key=lambda label: (isinstance(label, str), label))
    if len(labels) > _MAX_LABELS:
        raise InputError(
            f"There are {len(labels)} labels, too many to draw. For a numeric target use "
            "predicted_against_actual."
        )
    counts = pd.crosstab(actual, predicted).reindex(index=labels, columns=labels, fill_value=0)
    cells, support = counts.to_numpy(), counts.sum(axis=1).to_numpy()
    shades = cells / np.maximum(support, 1)[:, None]
    side = 3 + min(0.4 * len(labels), 6 + 0.1 * len(labels))
    figure, axes = canvas(ax, side + 1, side)
    axes.imshow(shades, cmap=BLUES, vmin=0, vmax=1)
    if len(labels) <= 30:
        for row, column in np.argwhere(cells):
            colour = "white" if shades[row, column] > 0.55 else "black"
            text = str(cells[row, column])
            axes.text(column, row, text, ha="center", va="center", color=colour, fontsize=8)
    rows = [f"{str(label)[:30]} ({n})" for label, n in zip(labels, support, strict=True)]
    set_names(axes.yaxis, rows, fontsize=9)
    set_names(axes.xaxis, labels, fontsize=9, rotation=45, ha="right", rotation_mode="anchor")
    axes.set(xlabel="Predicted", ylabel="Actual (documents)")
    axes.spines[:].set_visible(False)
    return figure


def predicted_against_actual(documents: pd.DataFrame, *, ax: Axes | None = None) -> Figure:
    """For a numeric target: one dot per document, which lies on the diagonal if it is right."""
    rows = _scored_rows(documents)
    try:
        actual, predicted = rows["target"].astype(float), rows["prediction"].astype(float)
    except (TypeError, ValueError) as error:
        raise InputError("The target is not a number. For labels use confusion.") from error
    figure, axes = canvas(ax, 5, 5)
    opacity = float(np.clip(12 / np.sqrt(len(rows)), 0.05, 0.7))
    axes.scatter(predicted, actual, s=12, color=BLUE, alpha=opacity, linewidths=0)
    limits = [*axes.get_xlim(), *axes.get_ylim()]
    _square(axes, min(limits), max(limits))
    axes.set(xlabel="Predicted", ylabel="Actual")
    return figure


def calibration(documents: pd.DataFrame, *, ax: Axes | None = None) -> Figure:
    """How often predicted labels are right, by their `confidence`, with 95% intervals."""
    require_columns(documents, ["confidence"], "Calibration is drawn for labels.")
    rows = _scored_rows(documents).dropna(subset="confidence")
    actual, predicted = _labels(rows)
    bins = calibration_bins(rows["confidence"].to_numpy(float), (actual == predicted).to_numpy())
    figure, axes = canvas(ax, 5, 5)
    axes.vlines(bins["confidence"], bins["low"], bins["high"], color=BLUE, alpha=0.45)
    axes.plot(bins["confidence"], bins["correct"], "o", color=BLUE, clip_on=False)
    _square(axes, 0, 1)
    axes.set(xlabel="Confidence", ylabel="Share right")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    return figure


def _scored_rows(documents: pd.DataFrame) -> pd.DataFrame:
    require_columns(
        documents, ["target", "prediction"], "Pass result.documents of a supervised fit."
    )
    rows = documents[documents["split"] == "holdout"] if "split" in documents else documents
    rows = rows.dropna(subset=["target", "prediction"]).reset_index(drop=True)
    if rows.empty:
        raise InputError("There are no held-out rows with a target and a prediction to draw.")
    return rows


def _labels(rows: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """Comparable labels: several in a list are joined, and 1.0 (from a column with gaps) is 1."""

    def plain(label: object) -> object:
        if isinstance(label, list | tuple | set | np.ndarray):
            return "|".join(sorted(map(str, label))) or "[]"
        return int(label) if isinstance(label, float) and label.is_integer() else label

    actual, predicted = (
        pd.Series([plain(label) for label in rows[name]], dtype=object)
        for name in ("target", "prediction")
    )
    return actual, predicted


def _square(axes: Axes, low: float, high: float) -> None:
    axes.plot([low, high], [low, high], "--", color=GREY, linewidth=0.9, zorder=1)
    axes.set(xlim=(low, high), ylim=(low, high), aspect="equal")
    axes.grid(color=FAINT)
