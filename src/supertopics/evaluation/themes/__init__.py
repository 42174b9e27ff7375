"""Themes as drivers of the outcome, and their gaps between segments and periods."""
