"""Figures of drivers, gaps, topics, effects and errors.

Each function returns a Matplotlib `Figure` that belongs to no window and changes no global style.
Save it with `figure.savefig(path)`, or leave it last in a notebook cell. Pass `ax` to draw into
axes of your own.
"""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from supertopics.core.errors import InputError
from supertopics.jobs.results import Analysis
from supertopics.report import ReportData, figures
from supertopics.report.figures import (
    calibration,
    coherence_against_diversity,
    comparison,
    confusion,
    effects,
    heat_map,
    predicted_against_actual,
    shares_over_time,
    topic_map,
)

__all__ = [
    "calibration",
    "coherence_against_diversity",
    "comparison",
    "confusion",
    "drivers",
    "effects",
    "gap",
    "heat_map",
    "predicted_against_actual",
    "shares_over_time",
    "topic_map",
]


def drivers(result: Analysis, *, rows: int = 20, ax: Axes | None = None) -> Figure:
    """The report's ranking: its first `rows` by their impact, with 95% intervals."""
    return figures.drivers_chart(_page(result), rows, ax)


def gap(
    result: Analysis, *, by: str | None = None, segment: object = None, ax: Axes | None = None
) -> Figure:
    """The report's waterfall from one group's mean to another's, theme by theme.

    `by` is a segment or time column, and `segment` one of its groups or periods. The defaults are
    the first column, and its largest clear gap.
    """
    return figures.gap_chart(_page(result), by, segment, ax)


def _page(result: Analysis) -> ReportData:
    if not isinstance(result, Analysis):
        raise InputError(f"Pass what analyze returns; got a {type(result).__name__}.")
    return result.project().findings.page
