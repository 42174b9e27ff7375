"""The page, the notebook's summary and the terminal's tables, all from the same report data.

`building` keeps what the page needs of a fit as `data`. `view` gives that orders, colours and
places, `answers` and `sentences` word it, and `page` fills in the templates.
"""

from supertopics.report.building import build_report, regrouped
from supertopics.report.data import ReportData, read_report
from supertopics.report.page import (
    accuracy_table,
    finding,
    opening,
    ranking_table,
    render_report,
    render_summary,
    score_table,
)
from supertopics.report.wave import render_tracking, tracking_finding

__all__ = [
    "ReportData",
    "accuracy_table",
    "build_report",
    "finding",
    "opening",
    "ranking_table",
    "read_report",
    "regrouped",
    "render_report",
    "render_summary",
    "render_tracking",
    "score_table",
    "tracking_finding",
]
