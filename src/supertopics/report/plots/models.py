"""BRIDGE."""

from supertopics.report.figures import comparison as comparison
