"""A reader for each format, from bytes to a table."""
