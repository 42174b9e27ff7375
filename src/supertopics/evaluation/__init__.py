"""Measures and statistics on plain arrays; nothing here knows a particular model."""
