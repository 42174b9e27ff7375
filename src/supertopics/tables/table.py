"""A table as it was read, and its columns found by name or position."""

import difflib
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any, Literal, TypeVar

import numpy as np
import pandas as pd

from supertopics.core.errors import InputError
from supertopics.core.options import ReadOptions, spell
from supertopics.core.terminal import listed, shown
from supertopics.tables.cells import cell_text, folded, tidy
from supertopics.tables.formats.byte_streams import Stream

T = TypeVar("T")
ColumnKey = str | int
Format = Literal["csv", "workbook", "records", "parquet", "documents", "frame"]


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
        if hasattr(values, "to_pylist"):
            values = values.to_pylist()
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
    find_file : the file that a cell names, if there is one
    """

    frame: pd.DataFrame
    source: str
    format: Format
    description: str
    notes: list[str] = field(default_factory=list)
    has_header: bool = True
    delimiter: str = ""
    find_file: Callable[[str], Stream | None] | None = None

    @property
    def names(self) -> list[str]:
        """The columns' names, which may repeat."""
        return list(self.frame.columns)

    def needed(self, request: Request) -> set[str]:
        """The names of the columns that have to be read."""
        found = [self.find(key) for key in request.columns]
        return {name for i, name in enumerate(self.names) if i in found or not request.only_columns}

    def column(self, key: ColumnKey, option: str = "") -> Column:
        """The column that `key` means. An error says that it was wanted for `option`."""
        position = self.find(key)
        if position is None:
            raise InputError(self._not_found(key, option))
        name = self.names[position]
        if self.names.count(name) > 1:
            name = str(position + 1)
        cells = _cells(self.frame.iloc[:, position])
        return Column(name, cells, self.frame.index, self.delimiter == ";")

    def find(self, key: ColumnKey) -> int | None:
        """The 0-based place of the column with this name or, failing that, 1-based position."""
        wanted = tidy(str(key))
        for form in (tidy, folded, _words, *([] if "." in wanted else [_last_part])):
            found = [i for i, name in enumerate(self.names) if form(name) == form(wanted) != ""]
            if len(found) == 1:
                return found[0]
            if found:
                raise InputError(
                    f"{self.source} has {len(found)} columns that {shown(key)} could mean, at "
                    f"positions {listed((i + 1 for i in found), quoted=False)}. Give the position "
                    "of the one you want."
                )
        if wanted.isdecimal() and 1 <= int(wanted) <= len(self.names):
            return int(wanted) - 1
        return None

    def overview(self) -> str:
        """A sentence on what columns there are, for an error."""
        if self.has_header or self.frame.empty:
            return f"Its columns are {listed(self.names, 30)}."
        first = (f"{name}: {shown(cell_text(c), 25)}" for name, c in self.frame.iloc[0].items())
        return (
            "It seems to have no header, so its columns go by position "
            f"({listed(first, 10, quoted=False)}). If it has one, give its line: {spell('header')}."
        )

    def _not_found(self, key: ColumnKey, option: str) -> str:
        by_fold = {folded(name): name for name in self.names}
        close = difflib.get_close_matches(folded(str(key)), by_fold, n=1)
        close = close or [name for name in by_fold if folded(str(key)) in name][:1]
        hint = f" Did you mean {shown(by_fold[close[0]])}?" if close else ""
        if str(key).strip().isdecimal():
            hint = f" Positions run from 1 to {len(self.names)}."
        if not close and self.format == "csv" and not self.delimiter:
            hint += f" If it should have several columns, give {spell('delimiter')}."
        purpose = f" for {spell(option)}" if option else ""
        return f"{self.source} has no column {shown(key)}{purpose}.{hint} {self.overview()}"


def row_numbers(count: int, first: int = 1) -> pd.Index:
    """An index that calls its places rows."""
    return pd.RangeIndex(first, first + count, name="row")


def joined_frames(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """One below another. Where types differ they stay so, as floats would round long integers."""
    mixed = {n: object for n in frames[0] if any(f[n].dtype != frames[0][n].dtype for f in frames)}
    return pd.concat([frame.astype(mixed) for frame in frames], ignore_index=True)


def table_of_frame(
    frame: pd.DataFrame, source: str, description: str, first: int = 1, format: Format = "frame"
) -> Table:
    """Name the columns with text and number the rows. Named index levels become last columns."""
    names = [
        " ".join(map(cell_text, name)).strip() if isinstance(name, tuple) else cell_text(name)
        for name in frame.columns
    ]
    flat = frame.set_axis(names, axis=1).set_axis(row_numbers(len(frame), first))
    taken = set(map(folded, names))
    for level, name in enumerate(frame.index.names):
        if isinstance(name, str) and folded(name) not in taken:
            flat[name] = frame.index.get_level_values(level)
    return Table(flat, source, format, description)


def _cells(values: Any) -> list[Any]:
    if str(getattr(values, "dtype", "")).lower() == "float32":
        # Widening would turn 0.1 into 0.10000000149; the shortest spelling keeps what was meant.
        narrow = pd.Series(values).to_numpy(dtype=np.float32, na_value=np.nan)
        return [float(str(value)) for value in narrow]
    return values.tolist() if isinstance(values, pd.Series) else list(values)


def _words(name: str) -> str:
    return re.sub(r"(?<=\w)[\s_-]+(?=\w)", " ", folded(name))


def _last_part(name: str) -> str:
    """Lets "text" find the nested field "review.text", but not "2" find "Q1.2"."""
    last = folded(name).rpartition(".")[2]
    return last if last.isidentifier() else ""
