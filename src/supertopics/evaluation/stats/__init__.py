"""Intervals, tests and regressions, with errors clustered by group or by text."""
