"""The page, the notebook's summary and the terminal's tables, all from the same report data."""

from supertopics.report.data import build_report_data, regroup_report_data
from supertopics.report.data.loading import current_report_data
from supertopics.report.page import (
    finding,
    ranking_table,
    render_report,
    render_summary,
    render_tracking,
    score_table,
    tracking_finding,
)

__all__ = [
    "build_report_data",
    "current_report_data",
    "finding",
    "ranking_table",
    "regroup_report_data",
    "render_report",
    "render_summary",
    "render_tracking",
    "score_table",
    "tracking_finding",
]
