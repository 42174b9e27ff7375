"""The page, the notebook summary and topics.csv. `Analysis` and the commands call these."""

from supertopics.report.data import build_report_data
from supertopics.report.naming import name_topics, topics_table
from supertopics.report.page import finding, render_report, render_summary

__all__ = [
    "build_report_data",
    "finding",
    "name_topics",
    "render_report",
    "render_summary",
    "topics_table",
]
