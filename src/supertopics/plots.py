"""Figures of topics, effects and errors.

Each function returns a Matplotlib `Figure` that belongs to no window and changes no global style.
Save it with `figure.savefig(path)`, or leave it last in a notebook cell. Pass `ax` to draw into
axes of your own.
"""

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
    "effects",
    "heat_map",
    "predicted_against_actual",
    "shares_over_time",
    "topic_map",
]
