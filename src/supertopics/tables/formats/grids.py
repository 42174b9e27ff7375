"""Rows of cells, from delimited text or a sheet, to a table with every row accounted for."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

import pandas as pd

from supertopics.core.errors import InputError
from supertopics.core.options import spell
from supertopics.core.terminal import counted, listed, shown
from supertopics.tables.cells import cell_text, folded, is_missing, tidy
from supertopics.tables.formats.headers import Layout, Profile, Row, find_layout, spread_names
from supertopics.tables.table import Format, Request, Table

_SAMPLE_ROWS = 300
_MAX_FOOTER_ROWS = 8
_TOTALS = frozenset({"total", "totals", "grand total", "sum", "summe", "gesamt", "合计", "итого"})


@dataclass
class Grid:
    """Reads one grid. `unit` is "line" or "row"; `delimiter` is "" where cells are not split."""

    source: str
    format: Format
    description: str
    request: Request
    unit: str = "row"
    delimiter: str = ""
    lines_of_text: bool = False
    allow_short_rows: bool = True
    distrust_quotes: bool = False
    notes: list[str] = field(default_factory=list)
    _blank: int = 0
    _named_width: int = 0
    _short: list[int] = field(default_factory=list)
    _repeated: list[int] = field(default_factory=list)
    _profiles: list[Profile] = field(default_factory=list)

    def tables(self, rows: Iterable[Row]) -> Iterator[Table]:
        """Find the header, and give the rows below it whole or in batches."""
        filled = self._without_blanks(rows)
        sample = list(islice(filled, _SAMPLE_ROWS + (self.request.options.header or 0)))
        if not sample:
            raise InputError(f"{self.source} is empty.")
        layout = find_layout(sample, self.request, lines_of_text=self.lines_of_text)
        header = None if layout.header is None else sample[layout.header].cells
        body = sample[layout.start :]
        names = self._names(header, body)
        aliases: list[str] = []
        if header is not None and layout.start == (layout.header or 0) + 2:
            names, aliases = spread_names(names, header, sample[layout.start - 1], body)
        whole = [row for row in body if len(row.cells) >= self._named_width] or body
        self._profiles = [Profile.of(whole, column) for column in range(len(names))]
        self._note_layout(sample, layout)
        has_header = header is not None
        description = self.description + ("" if has_header else ", no header")
        for batch in self.request.batches(self._data(chain(body, filled), header)):
            index = pd.Index([row.line for row in batch], name=self.unit)
            frame = pd.DataFrame([row.cells for row in batch], index, names, dtype=object)
            notes = self.notes + self._row_notes()
            yield Table(
                frame,
                self.source,
                self.format,
                description,
                notes,
                has_header,
                self.delimiter,
                aliases,
            )

    def _without_blanks(self, rows: Iterable[Row]) -> Iterator[Row]:
        pending, started = 0, False
        for row in rows:
            # A lone "" between other rows is how a table of one column writes an empty text.
            empty_text = (
                started and self.unit == "line" and row.cells == [None] and not self.delimiter
            )
            if empty_text or not all(map(is_missing, row.cells)):
                self._blank += pending if started else 0
                pending, started = 0, True
                yield row
            else:
                pending += 1

    def _names(self, header: list[Any] | None, body: list[Row]) -> list[str]:
        if header is None:
            widths = Counter(len(row.cells) for row in body)
            header = [None] * max(widths, key=lambda width: (widths[width], width))
        names = [tidy(cell_text(cell)) for cell in header]
        self._named_width = max((i for i, name in enumerate(names, 1) if name), default=len(names))
        return [name or str(position) for position, name in enumerate(names, 1)]

    def _data(self, rows: Iterator[Row], header: list[Any] | None) -> Iterator[Row]:
        width = len(self._profiles)
        for row in self._without_footer(rows):
            if row.cells == header and width > 1:
                self._repeated.append(row.line)
            else:
                if row.last_line > row.line and self.distrust_quotes:
                    self._refuse_swallowed_rows(row)
                yield row if len(row.cells) == width else self._resized(row, width)

    def _without_footer(self, rows: Iterator[Row]) -> Iterator[Row]:
        """Rows that look like a footer wait, and are data after all if the table goes on."""
        waiting: list[Row] = []
        last_data_line = None
        for row in rows:
            set_off = last_data_line is not None and (waiting or [row])[0].line > last_data_line + 1
            if len(waiting) < _MAX_FOOTER_ROWS and self._is_footer(row, set_off):
                waiting.append(row)
            else:
                yield from (*waiting, row)
                waiting, last_data_line = [], row.last_line
        if waiting:
            more = f" and {len(waiting) - 1} more" if len(waiting) > 1 else ""
            self.notes.append(f"Set aside {self._cite(waiting[0])}{more} below the table.")

    def _resized(self, row: Row, width: int) -> Row:
        count = len(row.cells)
        # A separator at the end of the row, or of the header, loses nothing.
        if count >= self._named_width and all(map(is_missing, row.cells[width:])):
            return row._replace(cells=(row.cells + [None] * width)[:width])
        # Some programs leave out empty cells at the end; the tail of a broken cell starts oddly.
        if count < width and self.allow_short_rows and self._starts_like_a_row(row):
            self._short.append(row.line)
            return row._replace(cells=row.cells + [None] * (width - count))
        cause = repr(self.delimiter) if count > width else "a line break"
        raise InputError(
            f"{self.source}: {self._cite(row)} has {counted(count, 'cell')} where the table has "
            f"{width}. A cell that holds {cause} must be in quotes. Mend that {self.unit}, or give "
            f"{spell('delimiter')}, {spell('quote')} or {spell('header')} if the file is not "
            f"{self.description}."
        )

    def _starts_like_a_row(self, row: Row) -> bool:
        return self._profiles[0].fits(row.cells[0]) is not False

    def _is_footer(self, row: Row, set_off: bool) -> bool:
        """`set_off` says that a blank row lies between the table and this one."""
        filled = [cell for cell in row.cells if not is_missing(cell)]
        if len(self._profiles) < 2 or not filled:
            return False
        if folded(cell_text(filled[0])).rstrip(":") in _TOTALS:
            return not any(any(map(str.isalpha, cell_text(cell))) for cell in filled[1:])
        if len(filled) > 1:
            return False
        if set_off and len(row.cells) == 1 and self._named_width > 2 and not self._short:
            return self._profiles[0].fits(filled[0]) is not True
        # "(120 rows)" or "Exported on ..." in the place of a number; not the tail of a last text.
        ends_in_text = self._profiles[-1].words >= 3 and self.unit == "line"
        remark = cell_text(filled[0]).startswith(("(", "#")) or set_off or not ends_in_text
        return remark and not self._starts_like_a_row(row)

    def _refuse_swallowed_rows(self, row: Row) -> None:
        """Two stray quotes make one valid cell of all the rows between them."""
        lines = self.delimiter.join(map(cell_text, row.cells)).splitlines()
        split = [line.split(self.delimiter) for line in lines if line]
        if len(split) < 2 or any(len(cells) != len(self._profiles) for cells in split):
            return
        for column, profile in enumerate(self._profiles):
            if all(profile.fits(cells[column]) for cells in split):
                raise InputError(
                    f"{self.source}: a quote opens on line {row.line} and closes on line "
                    f"{row.last_line}, yet each of those lines looks like a row of its own. Give "
                    f"{spell('quote', 'none')} if quotes are plain text, or "
                    f"{spell('quote', 'double')} if it is one cell."
                )

    def _note_layout(self, sample: list[Row], layout: Layout) -> None:
        skipped = [row for at, row in enumerate(sample[: layout.start]) if at != layout.header]
        if skipped:
            self.notes.append(
                f"Set aside {counted(len(skipped), self.unit)} above the data, from "
                f"{self._cite(skipped[0])}. {spell('header')} says where the column names are."
            )
        if layout.doubtful and layout.header is not None:
            self.notes.append(
                f"Took {self._cite(sample[layout.header])} as the column names. If it is data, "
                f"give {spell('header', 0)}."
            )
        elif layout.doubtful:
            first = sample[layout.start]
            self.notes.append(
                f"Took {self._cite(first)} as data. If it holds the column names, give "
                f"{spell('header', first.line)}."
            )

    def _row_notes(self) -> list[str]:
        notes = [f"Skipped {counted(self._blank, 'blank ' + self.unit)}."] if self._blank else []
        for lines, what in (
            (self._short, "Left the last cells blank in {} with too few ({})."),
            (self._repeated, "Set aside {} where the header is repeated ({})."),
        ):
            if lines:
                where = f"{self.unit} {listed(lines, quoted=False)}"
                notes.append(what.format(counted(len(lines), "row"), where))
        return notes

    def _cite(self, row: Row) -> str:
        content = (self.delimiter or ", ").join(cell_text(c) for c in row.cells if c is not None)
        return f"{self.unit} {row.line} ({shown(content, 40)})"
