"""CSV, TSV and plain text with one text per line."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from supertopics.core.errors import InputError
from supertopics.tables.cells import unescape_formula
from supertopics.tables.charsets import Charset
from supertopics.tables.dialects import Dialect, csv_engine, detect_dialects
from supertopics.tables.grids import Grid
from supertopics.tables.layout import Row
from supertopics.tables.limits import MAX_CELL_CHARACTERS
from supertopics.tables.streams import Stream
from supertopics.tables.table import Request, Table

_SAMPLE_CHARACTERS = 300_000
_SAMPLE_LINES = 20
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)


def read_delimited(stream: Stream, charset: Charset, request: Request) -> Iterable[Table]:
    declared = _SEPARATOR_LINE.fullmatch(next(charset.lines(stream), ""))
    if declared and not request.options.delimiter:
        request = replace(request, options=replace(request.options, delimiter=declared[1]))
    # A title may hold anything, so the lines above a header that the user has placed go unparsed.
    skip = max(1 if declared else 0, (request.options.header or 1) - 1)
    plain = stream.ending not in (".csv", ".tsv", ".tab") and not declared
    sample, whole = _sample(islice(charset.lines(stream), skip, None))
    if skip and not sample:
        raise InputError(
            f"{stream.name} ends before line {skip + 1}, where its table should start."
        )
    dialects = detect_dialects(sample, whole, request, plain and stream.ending in (".txt", ".text"))

    def tables(dialect: Dialect) -> Iterator[Table]:
        grid = Grid(
            stream.name,
            _describe(dialect, charset),
            request,
            unit="line",
            delimiter=dialect.delimiter,
            lines_of_text=plain and not dialect.delimiter,
            # A second choice has to fit without exception.
            allow_short_rows=dialect is dialects[0],
            distrust_quotes=bool(dialect.delimiter) and request.options.quote is None,
            notes=charset.notes(stream.name),
        )
        if not (dialect.quote or grid.lines_of_text) and request.options.quote is None:
            grid.notes.append("Quotes do not pair up around cells, so they were kept as text.")
        return grid.tables(_rows(stream, charset, dialect, skip))

    failures = []
    for dialect in dialects:
        try:
            if request.batch_rows is None:
                return list(tables(dialect))
            deque(tables(dialect), maxlen=0)  # No batch goes out before the file is known sound.
            return tables(dialect)
        except InputError as failure:
            failures.append(failure)
    raise failures[0]


def _sample(lines: Iterator[str]) -> tuple[list[str], bool]:
    sample: list[str] = []
    size = 0
    for line in lines:
        if size > _SAMPLE_CHARACTERS and len(sample) >= _SAMPLE_LINES:
            return sample, False
        sample.append(line)
        size += len(line)
    return sample, True


def _rows(stream: Stream, charset: Charset, dialect: Dialect, skip: int) -> Iterator[Row]:
    reader = dialect.reader(islice(charset.lines(stream), skip, None))
    line = skip + 1
    try:
        for record in reader:
            cells = [
                (unescape_formula(cell) if cell[0] in "'=" else cell) if cell else None
                for cell in record
            ]
            last_line = skip + reader.line_num
            yield Row(line, cells, last_line)
            line = last_line + 1
    except csv_engine().Error as error:
        raise InputError(_explain(str(error), stream.name, line, dialect)) from error


def _explain(fault: str, name: str, line: int, dialect: Dialect) -> str:
    if "field limit" in fault:
        return (
            f"{name}: a cell that starts on line {line} is longer than the limit of "
            f"{MAX_CELL_CHARACTERS:,} characters. Look there for a quote that is never closed."
        )
    cause = "is never closed" if "end of data" in fault else "ends in the middle of a cell"
    return (
        f"{name}: a quote ({dialect.quote}) in the row on line {line} {cause}. Close it and double "
        "any quote inside the cell, or give --quote none if quotes are ordinary text in this file."
    )


def _describe(dialect: Dialect, charset: Charset) -> str:
    if not dialect.delimiter:
        return f"{'CSV with one column' if dialect.quote else 'a text per line'}, {charset.title}"
    separator = "tabs" if dialect.delimiter == "\t" else repr(dialect.delimiter)
    quote = f", quoted with {dialect.quote}" if dialect.quote not in ('"', "") else ""
    return f"CSV, {charset.title}, separated by {separator}{quote}"
