"""Rows of cells, from delimited text or a sheet, to a table: where its header stands, if it has
one, and then every row accounted for.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, compress, islice, takewhile
from statistics import median
from typing import Any, NamedTuple

import pandas as pd

from supertopics.core.errors import InputError
from supertopics.core.notes import Note, Quote, detail, notice
from supertopics.core.options import spell
from supertopics.core.terminal import counted, listed, shown
from supertopics.tables.cells import GAP_WORDS, cell_text, folded, is_missing, tidy
from supertopics.tables.table import Format, Request, Table, abbreviates

_MAX_TITLE_ROWS = 50
_FIGURE = re.compile(r"[-+−(]?[$€£¥]?\s?[.,]?\d[\d\s.,:/'+t-]*(e[-+]?\d+)?\s?[%$€£)z]?")
_UNIT = re.compile(r"|[-%$€£]|usd|eur|gbp|kg|km|min|\([^\d()]{1,10}\)|\[[^\d\[\]\"']{1,10}\]")
_ANSWER_KIND = "open-ended response"  # In SurveyMonkey's second header.
_RULE = re.compile(r"[-=]+")
_SEPARATORS = re.compile(r"[\W_]")
TEXT_NAMES = frozenset({
    "text", "texts", "review", "reviews", "comment", "comments", "body", "content", "message",
    "document", "sentence", "tweet", "description", "feedback", "answer", "response", "narrative",
    "abstract", "transcript", "texte", "texto", "testo", "tekst", "kommentar", "текст", "文本",
    "评论", "内容",
})  # fmt: skip
_COLUMN_NAMES = TEXT_NAMES | {
    "id", "label", "labels", "class", "category", "target", "rating", "stars", "score", "sentiment",
    "date", "title", "file", "filename", "path", "topic", "topics", "tags", "name",
}  # fmt: skip
_SAMPLE_ROWS, _ROWS_AT_ONCE = 300, 10_000
_MAX_FOOTER_ROWS = 8
_TOTALS = frozenset({"total", "totals", "grand total", "sum", "summe", "gesamt", "合计", "итого"})


class Row(NamedTuple):
    """A record and the first and last line that it stands on."""

    line: int
    cells: list[Any]
    last_line: int


@dataclass(frozen=True)
class _Profile:
    """What a column's first cells look like, to judge whether another cell belongs with them."""

    values: frozenset[str]
    numeric: bool
    repeats: bool
    words: float
    length: float

    @classmethod
    def of(cls, rows: Sequence[Row], column: int) -> "_Profile":
        """From the cells that `rows` have in that 0-based column."""
        cells = [_brief(row.cells[column]) for row in rows if column < len(row.cells)]
        cells = [cell for cell in cells if cell]
        known = [cell for cell in cells if cell not in GAP_WORDS]
        return cls(
            values=frozenset(cells),
            numeric=sum(map(_is_figure, known)) > 0.7 * len(known),
            repeats=len(set(cells)) <= 0.6 * len(cells),
            words=median(map(_word_count, cells)) if cells else 0,
            length=median(map(len, cells)) if cells else 0,
        )

    def fits(self, cell: Any) -> bool | None:
        """None where the column is too varied to say."""
        text = _brief(cell)
        if not text or not self.values:
            return None
        if self.numeric:
            return _is_figure(text) or text in GAP_WORDS
        if text in self.values:
            return True
        return False if self.repeats and self.words < 4 else None


@dataclass(frozen=True)
class _Layout:
    """`header` and `start` are positions among the rows; what precedes them is a title."""

    header: int | None
    start: int
    doubtful: bool = False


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
    notes: list[Note] = field(default_factory=list)
    _blank: int = 0
    _named_width: int = 0
    _short: list[int] = field(default_factory=list)
    _repeated: list[int] = field(default_factory=list)
    _profiles: list[_Profile] = field(default_factory=list)

    def tables(self, rows: Iterable[Row]) -> Iterator[Table]:
        """Find the header, and give the rows below it whole or in batches."""
        filled = self._without_blanks(rows)
        sample = list(islice(filled, _SAMPLE_ROWS + (self.request.options.header or 0)))
        if not sample:
            raise InputError(f"{self.source} is empty.")
        layout = _find_layout(sample, self.request, lines_of_text=self.lines_of_text)
        header = None if layout.header is None else sample[layout.header].cells
        body = sample[layout.start :]
        names = self._names(header, body)
        aliases: list[str] = []
        captions: list[str] = []
        if header is not None and layout.start > (second := (layout.header or 0) + 1):
            cells = (sample[second].cells + [None] * len(names))[: len(names)]
            captions = [tidy(cell_text(cell)) for cell in cells]
            names, aliases = _spread_names(names, header, captions, body)
        whole = [row for row in body if len(row.cells) >= self._named_width] or body
        self._profiles = [_Profile.of(whole, column) for column in range(len(names))]
        self._note_layout(sample, layout)
        has_header = header is not None
        description = self.description + ("" if has_header else ", no header")
        for frame in self._frames(self._data(chain(body, filled), header), names):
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
                captions,
            )

    def _frames(self, rows: Iterator[Row], names: list[str]) -> Iterator[pd.DataFrame]:
        """A whole table too is built in parts, since its `Row`s take more room than its cells."""

        def framed(batch: list[Row]) -> pd.DataFrame:
            index = pd.Index([row.line for row in batch], name=self.unit)
            return pd.DataFrame([row.cells for row in batch], index, names, dtype=object)

        size = self.request.batch_rows
        frames = map(framed, replace(self.request, batch_rows=size or _ROWS_AT_ONCE).batches(rows))
        return frames if size else iter([pd.concat(frames)])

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
            wording = "Set aside {unit} {line}{cells: (%s)}{more} below the table."
            self._note("footer", wording, waiting[0], more=more)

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
            f"{self.source}: {self.unit} {row.line} ({self._excerpt(row)}) has "
            f"{counted(count, 'cell')} where the table has {width}. "
            f"A cell that holds {cause} must be in quotes. Mend that {self.unit}, or give "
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
        if filled == ["```"]:  # The end of a table that was pasted from a chat.
            return True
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

    def _note_layout(self, sample: list[Row], layout: _Layout) -> None:
        skipped = [row for at, row in enumerate(sample[: layout.start]) if at != layout.header]
        if skipped:
            self._note(
                "title",
                "Set aside {rows} above the data, from {unit} {line}{cells: (%s)}. {option} says "
                "where the column names are.",
                skipped[0],
                rows=counted(len(skipped), self.unit),
                option=spell("header"),
            )
        if layout.doubtful and layout.header is not None:
            self._note(
                "header_guessed",
                "Took {unit} {line}{cells: (%s)} as the column names. If it is data, give "
                "{option}.",
                sample[layout.header],
                option=spell("header", 0),
            )
        elif layout.doubtful:
            first = sample[layout.start]
            self._note(
                "no_header_guessed",
                "Took {unit} {line}{cells: (%s)} as data. If it holds the column names, "
                "give {option}.",
                first,
                option=spell("header", first.line),
            )

    def _note(self, code: str, wording: str, row: Row, **values: str) -> None:
        """Of a row that may hold a text, whatever it was taken for."""
        cells = Quote(self._excerpt(row))
        self.notes.append(
            notice(code, wording, unit=self.unit, line=row.line, cells=cells, **values)
        )

    def _row_notes(self) -> list[Note]:
        blank = counted(self._blank, f"blank {self.unit}")
        notes = [detail("blank_rows", "Skipped {rows}.", rows=blank)] if self._blank else []
        for code, lines, what in (
            (
                "short_rows",
                self._short,
                "Left the last cells blank in {n:counted row} with too few",
            ),
            (
                "repeated_header",
                self._repeated,
                "Set aside {n:counted row} where the header is repeated",
            ),
        ):
            if lines:
                places = f"{self.unit} {listed(lines, quoted=False)}"
                notes.append(notice(code, what + " ({places}).", n=len(lines), places=places))
        return notes

    def _excerpt(self, row: Row) -> str:
        cells = (cell_text(cell) for cell in row.cells if cell is not None)
        return shown((self.delimiter or ", ").join(cells), 40)


def _brief(cell: Any) -> str:
    return folded(cell_text(cell)[:300])


def _is_figure(text: str) -> bool:
    """Whether folded text is a number or a date in digits."""
    return len(text) < 40 and _FIGURE.fullmatch(text) is not None


def _word_count(text: str) -> int:
    """Chinese, Japanese and Thai have no spaces; two of their characters count as a word."""
    return len(text.split()) + len(re.findall(r"[\u0e00-\u0e7f\u3040-\u9fff]", text)) // 2


def _find_layout(rows: Sequence[Row], request: Request, *, lines_of_text: bool = False) -> _Layout:
    """`rows` are the first rows that are not blank."""
    line = request.options.header
    if line == 0:
        return _Layout(None, 0)
    if line is not None:
        at = next((i for i, row in enumerate(rows) if row.line <= line <= row.last_line), None)
        if at is None:
            raise InputError(
                f"{spell('header', line)} names a line that is blank or beyond the table."
            )
        return _with_header(rows, at)
    if lines_of_text:
        named = _brief(rows[0].cells[0]) in request.names | _COLUMN_NAMES
        return _Layout(0, 1) if named else _Layout(None, 0)
    layout = _layout_by_names(rows, request)
    if layout.header and _captions_the_row_above(rows, layout.header):
        return _Layout(layout.header - 1, layout.start)
    return layout


def _with_header(rows: Sequence[Row], at: int, doubtful: bool = False) -> _Layout:
    # Qualtrics follows the names with a row of questions and a row of its own identifiers.
    for extra in range(at + 1, min(at + 3, len(rows))):
        if _brief(rows[extra].cells[0]).startswith('{"importid"'):
            return _Layout(at, extra + 1)
    below = [_brief(cell) for row in rows[at + 1 : at + 2] for cell in row.cells]
    only_units = len(below) > 1 and not all(below) and all(map(_UNIT.fullmatch, below))
    answer_kinds = _ANSWER_KIND in below
    underlined = any(len(cell) > 1 for cell in below) and all(map(_RULE.fullmatch, below))
    second = only_units or answer_kinds or underlined or _has_second_header(rows, at)
    return _Layout(at, at + 2 if second else at + 1, doubtful)


def _has_second_header(rows: Sequence[Row], at: int) -> bool:
    """Whether the next row spells the names out, as survey tools do with their questions."""
    if len(rows) < at + 4:
        return False
    pairs = list(zip(map(_brief, rows[at].cells), map(_brief, rows[at + 1].cells), strict=False))
    if rows[at].cells == rows[at + 1].cells or sum(bool(cell) for _, cell in pairs) < 2:
        return False
    signs = 0
    for column, (name, cell) in enumerate(pairs):
        profile = _Profile.of(rows[at + 2 :], column)
        fits = profile.fits(cell)
        if _is_figure(cell) or (fits and cell not in GAP_WORDS):
            return False
        restated = bool(cell) and _SEPARATORS.sub("", cell) == _SEPARATORS.sub("", name)
        question = fits is False and cell.endswith(("?", "？")) and _word_count(cell) > 1
        spread = column > 0 and bool(cell) and not name
        signs += restated + (fits is False and profile.numeric) + question + spread
    return signs >= 2


def _layout_by_names(rows: Sequence[Row], request: Request) -> _Layout:
    guess = _guess_layout(rows)
    wanted, reach = request.names, _MAX_TITLE_ROWS
    if not wanted and all(len(row.cells) == 1 for row in rows):
        wanted, reach = set(_COLUMN_NAMES), 4  # Nothing else tells a lone column from its title.
    matches = [len(wanted & set(map(_brief, row.cells))) for row in rows[:reach]]
    if not max(matches):
        first = map(_brief, rows[guess.start].cells if guess.header is None else ())
        named = any(abbreviates(name, cell) for cell in first for name in request.names)
        return _with_header(rows, guess.start) if named else guess
    best = (at for at, count in enumerate(matches) if count == max(matches))
    at = max(best, key=lambda at: _filled(rows[at]))
    # A name that the real header lacks may turn up as a value below it.
    if guess.header is not None and at > guess.header and _header_votes(rows, at) < 0:
        return guess
    return _with_header(rows, at)


def _guess_layout(rows: Sequence[Row]) -> _Layout:
    first = _first_full_row(rows)
    votes = _header_votes(rows, first)
    # "Exported on, 1 May" is as wide as a table of two columns, but a blank line sets it off.
    for at in range(first + 1, min(len(rows) - 1, 12)):
        if rows[at].line > rows[at - 1].last_line + 1:
            later = _header_votes(rows, at)
            if later >= max(votes, 1) and _filled(rows[at]) >= _filled(rows[first]):
                first, votes = at, later
            break
    # A header narrower than its rows is a fault to report, not a title to skip.
    if votes < 2 and first > 0 and _filled(rows[first - 1]) > 1:
        adjacent = rows[first - 1].last_line + 1 == rows[first].line
        if adjacent and _header_votes(rows, first - 1) > 0:
            return _with_header(rows, first - 1)
    if votes >= 0:
        return _with_header(rows, first, doubtful=votes < 2)
    # Without a header, a sparse first row is data unless it is narrower than the table or set off.
    start = first
    while (
        start > 0
        and len(rows[start - 1].cells) >= len(rows[first].cells)
        and rows[start - 1].last_line + 1 == rows[start].line
    ):
        start -= 1
    return _Layout(None, start, doubtful=votes > -2)


def _first_full_row(rows: Sequence[Row]) -> int:
    counts = Counter(map(_filled, rows))
    usual = max(counts, key=lambda count: (counts[count], count))
    for at, row in enumerate(rows[:_MAX_TITLE_ROWS]):
        unnamed_index = len(row.cells) > 1 and not _brief(row.cells[0])
        full = _filled(row) + unnamed_index >= max(min(usual, 2), 0.7 * usual)
        is_comment = _brief(row.cells[0]).startswith("# ") and _filled(row) != usual
        if full and not is_comment:
            return at
    return 0


def _filled(row: Row) -> int:
    return sum(1 for cell in row.cells if _brief(cell))


def _header_votes(rows: Sequence[Row], at: int) -> float:
    """Above zero where the row differs from those below it in the way that names do."""
    cells = [_brief(cell) for cell in rows[at].cells]
    positions = [str(i) for i in range(len(cells))]
    if len(cells) > 1 and cells in (positions, ["", *positions[:-1]]):
        return 2  # What pandas writes for columns without names.
    below = [row for row in rows[at + 1 :] if row.cells != rows[at].cells]  # Headers may repeat.
    votes = 0.0
    for column, cell in enumerate(cells):
        profile = _Profile.of(below, column)
        fits = profile.fits(cell)
        if fits or _is_figure(cell):
            votes -= 2
        elif cell in _COLUMN_NAMES or (fits is False and profile.numeric):
            votes += 2
        elif fits is False:
            votes += 0.5
        elif cell and not cell.endswith(("?", ":", "？")):
            words = _word_count(cell)
            if words >= 4 or cell.endswith((".", "!", "。")):
                votes -= 1
            elif profile.words >= 2 * words + 1:
                votes += 1
            elif words > 1:
                votes -= 0.25
    return votes


def _captions_the_row_above(rows: Sequence[Row], at: int) -> bool:
    """Whether the row leaves it to the one above to tell its columns apart, as "Response" does."""
    above, cells = ([_brief(cell) for cell in row.cells] for row in rows[at - 1 : at + 1])
    if rows[at - 1].last_line + 1 < rows[at].line or len(above) != len(cells):
        return False
    if _ANSWER_KIND in cells:
        return True
    if _filled(rows[at - 1]) < 2 or any(map(_is_figure, above)):  # A title, or its date.
        return False
    unnamed = (not cell or cell == "response" or cells.count(cell) > 1 for cell in cells[1:])
    return any(compress(above[1:], unnamed))


def _spread_names(
    names: list[str], header: list[Any], captions: list[str], body: Sequence[Row]
) -> tuple[list[str], list[str]]:
    """Names and aliases, where a question heads several columns and a second row captions them.

    The choices of a question all take its name. Other parts, such as the lines of a matrix or
    "Other (please specify)", are called "question - caption".
    """
    named, aliases = list(names), [""] * len(names)
    for i, (cell, caption) in enumerate(zip(header, captions, strict=True)):
        named[i] = caption if caption and not _brief(cell) else names[i]
    for first in (i for i, cell in enumerate(header) if _brief(cell) and captions[i]):
        later = range(first + 1, len(names))
        parts = [first, *takewhile(lambda i: not _brief(header[i]) and captions[i], later)]
        if len(parts) > 1:
            held = {i: _Profile.of(body, i).values for i in parts}
            choices = [i for i in parts if len(held[i]) <= 1]
            # Choices hold their caption, or a code of their own.
            ticked = [value for i in choices for value in held[i]]
            if not ticked or len(set(ticked)) < len(ticked) or len(choices) < len(parts) - 1:
                choices = []
            if len(choices) == 1 or folded(captions[first]) == "response":
                choices = [first]
            for i in parts:
                named[i] = names[first] if i in choices else f"{names[first]} - {captions[i]}"
                aliases[i] = names[first]
    return named, aliases
