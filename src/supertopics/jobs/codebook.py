"""The user's own themes, from a table of `theme`, `description` and `parent`, or a .qdc file."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import astuple, replace
from pathlib import Path
from typing import Any

import pandas as pd

from supertopics.core.codebook import Definition, lineage, themes_to_code
from supertopics.core.errors import InputError
from supertopics.core.notes import Note, detail
from supertopics.core.options import ReadOptions
from supertopics.core.terminal import listed, shown
from supertopics.core.themes import tidy_name
from supertopics.tables import Table, read_table
from supertopics.tables.cells import folded
from supertopics.tables.formats.qdc import read_qdc
from supertopics.tables.formats.streams import Stream
from supertopics.tables.table import Column, table_of_frame

# The headings that codebooks use, the surest first.
_THEME = ("theme", "name", "label", "category", "topic", "code")
_DESCRIPTION = ("description", "definition", "meaning", "explanation", "desc", "keyword")
# What themes.csv has besides its codebook.
FIGURES = ("texts", "share", "share_low", "share_high", "checked", "precision", "recall", "f1")


def read_codebook(given: Any, encoding: str | None) -> tuple[list[Definition], Note]:
    """From a path, a DataFrame or a dict; and a note on what was read."""
    if isinstance(given, Mapping):
        given = pd.DataFrame(list(given.items()), columns=["theme", "description"])
    if isinstance(given, str | os.PathLike) and _is_qdc(path := Path(given).expanduser()):
        codes = [astuple(entry) for entry in read_qdc(Stream.of_file(path))]
        frame = pd.DataFrame(codes, columns=["theme", "description", "parent"])
        table = table_of_frame(frame, path.name, "REFI-QDA")
    else:
        table = read_table(given, ReadOptions(encoding=encoding))
    if not table.has_header:  # Among cells that are all words, headings don't stand out.
        table = read_table(given, ReadOptions(encoding=encoding, header=1))
    columns = {place + 1: _column(table, place) for place in range(len(table.names))}
    broader = columns.pop(_parents(columns), None)
    described = columns.pop(_headed(columns, _DESCRIPTION), None)
    column = columns.pop(_headed(columns, _THEME), None)
    if column is None:
        raise InputError(f"{table.source} has no column 'theme'. {table.overview()}")
    unread = [
        other
        for other in columns.values()
        if any(other.spellings()) and folded(other.name) not in FIGURES
    ]
    if described is None and (worded := [other.name for other in unread if _has_words(other)]):
        raise InputError(
            f"The codebook {table.source} has no column 'description', and {listed(worded)} would "
            "go unread. Give that heading to the column that describes the themes or, if none "
            "does, to an empty one."
        )
    names = [tidy_name(name) for name in column.spellings()]
    descriptions = described.spellings() if described else [""] * len(names)
    parents = map(tidy_name, broader.spellings() if broader else [""] * len(names))
    codebook: dict[str, Definition] = {}
    for row, (name, description, parent) in enumerate(
        zip(names, descriptions, parents, strict=True)
    ):
        if not name and description:
            raise InputError(
                f"In the codebook {table.source}, row {row + 1} has a description but no "
                "theme. Give it a name, or delete it."
            )
        if name.casefold() in codebook:
            raise InputError(
                f"The codebook {table.source} has the theme {shown(name)} twice, again in "
                f"row {row + 1}. Join the two descriptions, or rename one."
            )
        if name:
            codebook[name.casefold()] = Definition(name, description, parent)
    if not codebook:
        raise InputError(f"The codebook {table.source} has no themes.")
    entries = _with_one_spelling(list(codebook.values()), table.source)
    coded = themes_to_code(entries)
    wording = "Read {n:counted theme} from {source} ({format}): {names}."
    return entries, detail(
        "codebook",
        wording + " Columns not read: {unread}." * bool(unread),
        n=len(coded),
        source=table.source,
        format=table.description,
        names=listed(coded, 50),
        unread=listed(other.name for other in unread),
    )


def _is_qdc(path: Path) -> bool:
    return path.suffix.lower() == ".qdc" and path.is_file()


def _with_one_spelling(entries: list[Definition], source: str) -> list[Definition]:
    """Each parent as its own row spells it, or else its first child. None is its own ancestor."""
    names = [*(entry.name for entry in entries), *(entry.parent for entry in entries)]
    spelt = {name.casefold(): name for name in reversed(names)}
    entries = [replace(entry, parent=spelt[entry.parent.casefold()]) for entry in entries]
    entries = [replace(e, parent="") if e.parent == e.name else e for e in entries]
    parents = {entry.name: entry.parent for entry in entries}
    for entry in entries:
        if parents.get((line := lineage(entry.name, entries))[-1]) == entry.name:
            raise InputError(
                f"In the codebook {source}, {listed(line)} are each other's parents. Blank the "
                "parent of the broadest."
            )
    return entries


def _parents(columns: Mapping[int, Column]) -> int:
    """The column headed "parent", or else such as "Parent theme"; 0 if none."""
    found = [
        (not _has_words(column), len(words), place)
        for place, column in columns.items()
        if (words := _heading(column)) & {"parent", "parents"} and not words & set(_DESCRIPTION)
    ]
    return min(found)[-1] if found else 0


def _heading(column: Column) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", folded(column.name)))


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
        for words in [_heading(column)]
        for rank, heading in enumerate(headings)
        if {heading, f"{heading}s"} & words and "parent" not in words
    ]
    return min(found)[-1] if found else 0


def _has_words(column: Column) -> bool:
    return any(map(str.isalpha, "".join(column.spellings())))
