"""A table as it was read, and its columns found by name or position."""

import difflib
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice, product, zip_longest
from typing import Any, Literal, TypeVar

import numpy as np
import pandas as pd

from supertopics.core.errors import InputError
from supertopics.core.notes import Note
from supertopics.core.options import ReadOptions, spell
from supertopics.core.terminal import listed, shown, shown_apart
from supertopics.tables.cells import cell_text, folded, is_missing, tidy
from supertopics.tables.formats.streams import Stream

_LONG_NAME = 20

T = TypeVar("T")
ColumnKey = str | int
Format = Literal[
    "csv",
    "workbook",
    "records",
    "parquet",
    "delta",
    "documents",
    "statistics",
    "references",
    "frame",
]


@dataclass(frozen=True)
class Request:
    """What a reader is asked for.

    `columns` are the user's keys, which help to find the header, the sheet or the records.
    `batch_rows` is None to read the whole table at once. Under `only_columns` a reader may leave
    the other columns blank.
    """

    options: ReadOptions
    columns: Sequence[ColumnKey] = ()
    batch_rows: int | None = None
    only_columns: bool = False

    @property
    def names(self) -> set[str]:
        """The keys that cannot be positions, folded."""
        return {folded(str(key)) for key in self.columns if not str(key).strip().isdecimal()}

    def batches(self, items: Iterable[T]) -> Iterator[list[T]]:
        """At least one batch, so that a table without rows still shows its columns.

        One item is read ahead, so the last batch comes after everything has been noted.
        """
        remaining = iter(items)
        ahead = list(islice(remaining, 1))
        while True:
            batch = list(islice(chain(ahead, remaining), self.batch_rows))
            ahead = list(islice(remaining, 1))
            yield batch
            if not ahead:
                return


@dataclass(frozen=True)
class Column:
    """`places` holds each cell's line or row, and its name says which of the two."""

    name: str
    cells: list[Any]
    places: pd.Index
    among_semicolons: bool = False

    @classmethod
    def of_values(cls, values: Any, name: str) -> "Column":
        """From an array-like with one value per row, taken by position."""
        if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
            values = values.iloc[:, 0]
        if isinstance(values, str | bytes | dict | set) or not isinstance(values, Iterable):
            raise InputError(f"{name} must hold one value per row, not {shown(values)}.")
        if getattr(values, "ndim", 1) != 1:
            matrix = np.asarray(values)
            if matrix.shape[1:] != (1,):
                raise InputError(f"{name} must hold one value per row, not shape {matrix.shape}.")
            values = matrix.ravel()
        own_name = getattr(values, "name", None)
        cells = _cells(values)
        return cls(own_name if isinstance(own_name, str) else name, cells, row_numbers(len(cells)))

    def spellings(self) -> list[str]:
        """Each cell as trimmed text, "" for a gap."""
        return [tidy(cell_text(cell)) for cell in self.cells]

    def place(self, position: int) -> str:
        """Such as "line 12"."""
        return f"{self.places.name} {self.places[position]}"

    def cite(self, spelling: str) -> str:
        """A value and the first place where it stands, for a message."""
        return f"{shown(spelling)} ({self.place(self.spellings().index(spelling))})"


@dataclass(frozen=True)
class Table:
    """The rows of one source, or a batch of them.

    Attributes
    ----------
    frame : cells as text or None, or as native values where the format has types
    source : the file's base name, or words such as "a DataFrame"
    description : the format and dialect in words, only to be shown
    notes : what was decided or set aside, and why
    aliases : another name for each column, or "", where the format has such
    captions : the same, from a second row of the header
    find_file : the file that a cell names, if there is one
    """

    frame: pd.DataFrame
    source: str
    format: Format
    description: str
    notes: list[Note] = field(default_factory=list)
    has_header: bool = True
    delimiter: str = ""
    aliases: Sequence[str] = ()
    captions: Sequence[str] = ()
    find_file: Callable[[str], Stream | None] | None = None

    @property
    def names(self) -> list[str]:
        """The columns' names, which may repeat."""
        return list(self.frame.columns)

    def in_batches(self, request: Request) -> Iterator["Table"]:
        """A table that was read whole, in the batches that were asked for."""
        size = request.batch_rows or max(1, len(self.frame))
        for start in range(0, max(1, len(self.frame)), size):
            yield replace(self, frame=self.frame.iloc[start : start + size])

    def needed(self, request: Request) -> set[str]:
        """The names of the columns that have to be read."""
        found = {i for key in request.columns for i in self.find(key)}
        return {name for i, name in enumerate(self.names) if i in found or not request.only_columns}

    def column(self, key: ColumnKey, option: str = "") -> Column:
        """The one column that `key` means. An error says that it was wanted for `option`."""
        position, *others = self._required(key, option)
        if others:
            raise self._ambiguous(key)
        name = self.names[position]
        name = str(position + 1) if self.names.count(name) > 1 else name
        return Column(name, self._cells(position), self.frame.index, self.delimiter == ";")

    def text_columns(self, key: ColumnKey) -> tuple[str, list[Column]]:
        """A name for `key` and its columns. They are several where a name repeats."""
        found = self._required(key, "text")
        if len(found) == 1:
            return (column := self.column(key)).name, [column]
        name = self._shared_name(found, self.names) or self._shared_name(found, self.aliases)
        if not name:
            raise self._ambiguous(key)
        return name, [Column(name, self._cells(i), self.frame.index) for i in found]

    def target_column(self, key: ColumnKey) -> Column:
        """Columns of one name each hold a label of the row, as Jira and SurveyMonkey write."""
        found = self._required(key, "target")
        name = self._shared_name(found, self.names)
        if len(found) == 1 or not name:
            return self.column(key, "target")
        parts = [[None if is_missing(c) else c for c in self._cells(i)] for i in found]
        for values in ({cell_text(c) for c in part} - {""} for part in parts):
            if len(values) > 1 and not any(map(str.isalpha, "".join(values))):
                raise self._ambiguous(key)  # Different measurements under one name.
        rows = [[cell for cell in row if cell is not None] for row in zip(*parts, strict=True)]
        several = any(len(row) > 1 for row in rows)
        cells = [(row if several else row[0]) if row else None for row in rows]
        return Column(name, cells, self.frame.index)

    def find(self, key: ColumnKey) -> list[int]:
        """The 0-based places of the columns with this name or, failing that, this 1-based
        position or a name that starts so.
        """
        wanted = tidy(str(key))
        forms = (tidy, folded, _words, *([] if "." in wanted else [_last_part]))
        spellings = (self.names, self.aliases, self.captions)
        for names, form in product(spellings, forms):
            if found := [i for i, name in enumerate(names) if form(name) == form(wanted) != ""]:
                return found
        if wanted.isdecimal():
            return [int(wanted) - 1] if 1 <= int(wanted) <= len(self.names) else []
        for names in spellings:
            if found := [i for i, name in enumerate(names) if abbreviates(wanted, name)]:
                # The start of a question means the question, and not also "question - Why?".
                parts = tuple(f"{names[i]} - " for i in found)
                return [i for i in found if not names[i].startswith(parts)]
        return []

    def overview(self) -> str:
        """A sentence on what columns there are, for an error."""
        if self.has_header or self.frame.empty:
            return f"Its columns are {self._by_position(range(len(self.names)), 30)}."
        first = (f"{name}: {shown(cell_text(c), 25)}" for name, c in self.frame.iloc[0].items())
        return (
            "It seems to have no header, so its columns go by position "
            f"({listed(first, 10, quoted=False)}). If it has one, give its line: {spell('header')}."
        )

    def _by_position(self, places: Sequence[int], most: int) -> str:
        names = shown_apart([self.names[i] for i in places[:most]])
        labels = (f"{i + 1}: {name}" for i, name in zip_longest(places, names))
        return listed(labels, most, quoted=False)

    def _cells(self, position: int) -> list[Any]:
        return _cells(self.frame.iloc[:, position])

    def _shared_name(self, found: list[int], names: Sequence[str]) -> str:
        return names[found[0]] if names and len({names[i] for i in found}) == 1 else ""

    def _required(self, key: ColumnKey, option: str) -> list[int]:
        if found := self.find(key):
            return found
        raise InputError(self._not_found(key, option))

    def _ambiguous(self, key: ColumnKey) -> InputError:
        found = self.find(key)
        alike = len({self.names[i] for i in found}) == 1
        return InputError(
            f"{self.source} has {len(found)} columns that {shown(key)} could mean, at positions "
            f"{listed((i + 1 for i in found), 10, quoted=False)}"
            f"{'' if alike else f' ({self._by_position(found, 10)})'}. Give the position of the "
            "one you want."
        )

    def _not_found(self, key: ColumnKey, option: str) -> str:
        wanted, names = folded(str(key)), list(map(folded, self.names))
        # A long question is compared by as much of its start as was typed.
        starts = [name[: max(len(wanted), _LONG_NAME)] for name in names]
        close = [starts.index(start) for start in difflib.get_close_matches(wanted, starts, n=1)]
        close = close or [i for i, name in enumerate(names) if wanted in name][:1]
        typed, *meant = shown_apart([key, *(self.names[i] for i in close)])
        hint = f" Did you mean {meant[0]}, at position {close[0] + 1}?" if close else ""
        if str(key).strip().isdecimal():
            hint = f" Positions run from 1 to {len(self.names)}."
        if not close and self.format == "csv" and not self.delimiter:
            hint += f" If it should have several columns, give {spell('delimiter')}."
        purpose = f" for {spell(option)}" if option else ""
        return f"{self.source} has no column {typed}{purpose}.{hint} {self.overview()}"


def abbreviates(start: str, name: str) -> bool:
    """Whether `start` will do for a name too long to type, even as a message cut it short.

    One word doesn't stand for a short name: "review" is not "Review ID".
    """
    start, name = _words(start).removesuffix("...").rstrip(), _words(name)
    if not start or not name.startswith(start):
        return False
    ends_a_word = not name[len(start) : len(start) + 1].isalnum()
    # In bytes, since a Chinese character says as much as three letters.
    is_long = len(name.encode(errors="replace")) >= _LONG_NAME
    return " " in start or (is_long and (ends_a_word or len(start.encode(errors="replace")) >= 6))


def row_numbers(count: int, first: int = 1) -> pd.Index:
    """An index that calls its places rows."""
    return pd.RangeIndex(first, first + count, name="row")


def joined_frames(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """One below another. Where types differ they stay so, as floats would round long integers."""
    mixed = {n: object for n in frames[0] if any(f[n].dtype != frames[0][n].dtype for f in frames)}
    return pd.concat([frame.astype(mixed) for frame in frames], ignore_index=True)


def table_of_frame(frame: pd.DataFrame, source: str, description: str) -> Table:
    """Name the columns with text and number the rows. Named index levels become last columns."""
    names = [
        " ".join(map(cell_text, name)).strip() if isinstance(name, tuple) else cell_text(name)
        for name in frame.columns
    ]
    flat = frame.set_axis(names, axis=1).set_axis(row_numbers(len(frame)))
    taken = set(map(folded, names))
    for level, name in enumerate(frame.index.names):
        if isinstance(name, str) and folded(name) not in taken:
            flat[name] = frame.index.get_level_values(level)
    return Table(flat, source, "frame", description)


def columns_of_values(values: Any, name: str) -> list[Column]:
    """From a data frame, a dict of array-likes, a matrix, or one array-like."""
    if isinstance(values, dict):
        columns = [
            replace(Column.of_values(v, str(key)), name=str(key)) for key, v in values.items()
        ]
        if len({len(column.cells) for column in columns}) > 1:
            raise InputError(f"The columns of {name} differ in length. Give one value per text.")
        return columns
    if getattr(values, "ndim", 1) != 2:
        return [Column.of_values(values, name)]
    table = table_of_frame(pd.DataFrame(values).reset_index(drop=True), name, "")
    return [table.column(key) for key in table.names]


def _cells(values: Any) -> list[Any]:
    if str(getattr(values, "dtype", "")).lower() == "float32":
        # Widening would turn 0.1 into 0.10000000149; the shortest spelling keeps what was meant.
        narrow = pd.Series(values).to_numpy(dtype=np.float32, na_value=np.nan)
        return [float(str(value)) for value in narrow]
    return values.tolist() if isinstance(values, pd.Series) else list(values)


def _words(name: str) -> str:
    return re.sub(r"(?<=\w)[\s_-]+(?=\w)|\s+", " ", folded(name))


def _last_part(name: str) -> str:
    """Lets "text" find the nested field "review.text", but not "2" find "Q1.2"."""
    last = folded(name).rpartition(".")[2]
    return last if last.isidentifier() else ""
