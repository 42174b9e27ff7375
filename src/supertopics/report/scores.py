"""BRIDGE."""

from supertopics.report.formats import SCORES as SCORES
