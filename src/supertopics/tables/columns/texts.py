"""The columns that hold the texts, or name the files that do."""

import re
from collections.abc import Sequence

import numpy as np

from supertopics.core.arrays import Array
from supertopics.core.errors import InputError
from supertopics.core.notes import Note, detail, notice
from supertopics.core.options import ReadOptions, spell
from supertopics.core.terminal import shown
from supertopics.tables.cells import cell_text, folded
from supertopics.tables.formats.documents import names_files, read_named_files
from supertopics.tables.formats.grids import TEXT_NAMES
from supertopics.tables.limits import MAX_CELL_CHARACTERS
from supertopics.tables.table import Column, ColumnKey, Table

_BLANK_LINE = "\n\n"
# Jira packs a comment's time and author into its cell: "01/Feb/21 9:15 AM;5a1b2c;Thanks".
_TIME_AND_AUTHOR = re.compile(r"\d{1,4}[-/.]\w+\.?[-/.]\d{2,4} \d\d?:\d\d(?: [APap][Mm])?;[^;\n]*;")


def read_texts(
    table: Table, keys: Sequence[ColumnKey], options: ReadOptions, notes: list[Note]
) -> tuple[list[str], list[str], Array | None]:
    """The columns' names, each row's cells joined by a blank line, and `Corpus.column_ends`."""
    names, parts, lasts = [], [], []
    for name, columns in dict(map(table.text_columns, keys)).items():
        names.append(name)
        if len(columns) > 1:
            wording = "Joined the {n} columns that are called {name:shown}."
            notes.append(detail("joined_columns", wording, n=len(columns), name=name))
        for column in columns:
            if table.format != "documents" and names_files(column, options):
                parts.append(read_named_files(column, table, options, notes))
            else:
                parts.append(_without_time_and_author(parse_texts(column), name, notes))
        lasts.append(len(parts) - 1)
    texts = [_BLANK_LINE.join(filter(None, row)) for row in zip(*parts, strict=True)]
    if len(names) == 1:
        return names, texts, None
    sizes = np.array(
        [[len(cell) + len(_BLANK_LINE) * bool(cell) for cell in part] for part in parts]
    )
    return names, texts, (sizes.T.cumsum(axis=1)[:, lasts] - len(_BLANK_LINE)).clip(0)


def parse_texts(column: Column) -> list[str]:
    """Each cell as text with plain line ends, "" where it is blank."""
    texts = [cell_text(cell) for cell in column.cells]
    for row, text in enumerate(texts):
        if len(text) > MAX_CELL_CHARACTERS:
            raise InputError(
                f"The text in {column.place(row)} is longer than the limit of "
                f"{MAX_CELL_CHARACTERS:,} characters. Split it, or leave it out."
            )
        if "\r" in text:
            texts[row] = text.replace("\r\n", "\n").replace("\r", "\n")
    return ["" if text.isspace() else text for text in texts]


def only_text_column(table: Table) -> str:
    """The column to take where the user names none, or an error that suggests one."""
    if table.format == "documents" or len(table.names) == 1:
        return table.names[0]
    if not table.names:
        raise InputError(f"{table.source} has no columns.")
    if table.frame.iloc[:, 1:].isna().all(axis=None) and table.names[1] == "2":
        return table.names[0]  # A separator at the end of each line made the others.

    def likelihood(position: int) -> float:
        cells = table.frame.iloc[:1000, position]
        length = sum(map(len, {cell for cell in cells if isinstance(cell, str)}))
        return length * (3 if folded(table.names[position]) in TEXT_NAMES else 1)

    position = max(range(len(table.names)), key=likelihood)
    name = table.names[position]
    likeliest = shown(name) if shown(name) == repr(name) else str(position + 1)
    option = f"{spell('text')} ".replace("= ", "=") + likeliest
    raise InputError(
        f"Say which column of {table.source} holds the texts, probably {option}. {table.overview()}"
    )


def _without_time_and_author(texts: list[str], name: str, notes: list[Note]) -> list[str]:
    found = [_TIME_AND_AUTHOR.match(text) for text in texts]
    if not any(found):
        return texts
    wording = "Set aside the time and the author before each comment in {name:shown}."
    note = notice("time_and_author", wording, name=name)
    notes += [] if note in notes else [note]
    return [
        text[start.end() :] if start else text for text, start in zip(texts, found, strict=True)
    ]
