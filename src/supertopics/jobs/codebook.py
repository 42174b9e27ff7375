"""The user's own themes, from a table of `theme` and `description`."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from supertopics.core.errors import InputError
from supertopics.core.options import ReadOptions
from supertopics.core.terminal import counted, listed, shown
from supertopics.core.themes import tidy_name
from supertopics.tables import Table, read_table
from supertopics.tables.cells import folded
from supertopics.tables.table import Column

# The headings that codebooks use, the surest first.
_THEME = ("theme", "name", "label", "category", "topic", "code")
_DESCRIPTION = ("description", "definition", "meaning", "explanation", "desc", "keyword")


def read_codebook(given: Any, encoding: str | None) -> tuple[dict[str, str], str]:
    """Each theme's description, from a path, a DataFrame or a dict; and a note on what was read."""
    if isinstance(given, Mapping):
        given = pd.DataFrame(list(given.items()), columns=["theme", "description"])
    table = read_table(given, ReadOptions(encoding=encoding))
    if not table.has_header:  # Among cells that are all words, headings don't stand out.
        table = read_table(given, ReadOptions(encoding=encoding, header=1))
    columns = {place + 1: _column(table, place) for place in range(len(table.names))}
    described = columns.pop(_headed(columns, _DESCRIPTION), None)
    column = columns.pop(_headed(columns, _THEME), None) or table.column("theme")
    unread = [other for other in columns.values() if any(other.spellings())]
    if described is None and (worded := [other.name for other in unread if _has_words(other)]):
        raise InputError(
            f"The codebook {table.source} has no column 'description', and {listed(worded)} would "
            "go unread. Give that heading to the column that describes the themes or, if none "
            "does, to an empty one."
        )
    names = [tidy_name(name) for name in column.spellings()]
    descriptions = described.spellings() if described else [""] * len(names)
    codebook: dict[str, str] = {}
    for row, (name, description) in enumerate(zip(names, descriptions, strict=True)):
        if not name and description:
            raise InputError(
                f"In the codebook {table.source}, row {row + 1} has a description but no "
                "theme. Give it a name, or delete it."
            )
        if name.casefold() in map(str.casefold, codebook):
            raise InputError(
                f"The codebook {table.source} has the theme {shown(name)} twice, again in "
                f"row {row + 1}. Join the two descriptions, or rename one."
            )
        if name:
            codebook[name] = description
    if not codebook:
        raise InputError(f"The codebook {table.source} has no themes.")
    themes = f"{counted(len(codebook), 'theme')} from {table.source} ({table.description})"
    note = f"Read {themes}: {listed(codebook, 50)}."
    if unread:
        note += f" Columns not read: {listed(other.name for other in unread)}."
    return codebook, note


def _column(table: Table, place: int) -> Column:
    return Column.of_values(table.frame.iloc[:, place], table.names[place])


def _headed(columns: Mapping[int, Column], headings: Sequence[str]) -> int:
    """The column whose heading is or holds one of these, as "Code name" does; 0 if none.

    One of words goes before one of numbers or blanks, and a whole heading before a part. A code
    may be no more than "A1", so it comes last.
    """
    found = [
        (not _has_words(column), heading == "code", len(words) > 1, rank, place)
        for place, column in columns.items()
        for words in [re.findall(r"[^\W\d_]+", folded(column.name))]
        for rank, heading in enumerate(headings)
        if {heading, f"{heading}s"} & set(words) and "parent" not in words
    ]
    return min(found)[-1] if found else 0


def _has_words(column: Column) -> bool:
    return any(map(str.isalpha, "".join(column.spellings())))
