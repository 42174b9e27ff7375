"""From a column's cells to targets, numbers, times and groups."""
