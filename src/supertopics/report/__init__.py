"""The page and the notebook summary. `Analysis` and the commands call these."""

from supertopics.report.data import build_report_data
from supertopics.report.page import finding, render_report, render_summary

__all__ = [
    "build_report_data",
    "finding",
    "render_report",
    "render_summary",
]
