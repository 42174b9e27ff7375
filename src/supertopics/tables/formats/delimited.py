"""CSV, TSV and plain text with one text per line."""

import csv
import importlib.util
import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import islice
from typing import Any

from supertopics.core.errors import InputError
from supertopics.core.options import spell
from supertopics.tables.cells import unescape_formula
from supertopics.tables.formats.charsets import TextFile
from supertopics.tables.formats.dialects import Dialect, detect_dialects
from supertopics.tables.formats.grids import Grid
from supertopics.tables.formats.headers import Row
from supertopics.tables.limits import MAX_CELL_CHARACTERS
from supertopics.tables.table import Request, Table

# Together they stay within the longest cell that CleverCSV parses.
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 300, 100_000
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)
# Stands in as the delimiter of a table with one column: a code point reserved as no character.
_NO_DELIMITER = "\ufdd0"


def read_delimited(file: TextFile, request: Request) -> Iterable[Table]:
    """Read the file in the first dialect under which every row is sound."""
    name, ending = file.stream.name, file.stream.ending
    declared = _SEPARATOR_LINE.fullmatch(next(file.lines(), ""))
    if declared and not request.options.delimiter:
        request = replace(request, options=replace(request.options, delimiter=declared[1]))
    # A title may hold anything, so the lines above a header that the user has placed go unparsed.
    skip = max(1 if declared else 0, (request.options.header or 1) - 1)
    sample = "".join(islice(file.lines(), skip, skip + _SAMPLE_LINES))[:_SAMPLE_CHARACTERS]
    if skip and not sample:
        raise InputError(f"{name} ends before line {skip + 1}, where its table should start.")
    dialects = detect_dialects(sample, request, prose=ending in (".txt", ".text"))

    def tables(dialect: Dialect) -> Iterator[Table]:
        grid = Grid(
            name,
            "csv",
            _describe(dialect, file.encoding),
            request,
            unit="line",
            delimiter=dialect.delimiter,
            lines_of_text=ending not in (".csv", ".tsv", ".tab") and not dialect.delimiter,
            # A second choice has to fit without exception.
            allow_short_rows=dialect is dialects[0],
            distrust_quotes=bool(dialect.delimiter) and request.options.quote is None,
            notes=file.notes(),
        )
        if not (dialect.quote or grid.lines_of_text) and request.options.quote is None:
            grid.notes.append("Quotes do not pair up around cells, so they were kept as text.")
        return grid.tables(_rows(file, dialect, skip))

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


@cache
def _csv_module() -> Any:
    """A private instance of the standard parser, whose cell limit is otherwise process-wide."""
    spec: Any = importlib.util.find_spec("_csv")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(MAX_CELL_CHARACTERS)
    return module


def _rows(file: TextFile, dialect: Dialect, skip: int) -> Iterator[Row]:
    lines: Iterator[str] = islice(file.lines(), skip, None)
    if dialect.backslashes:
        # The parser drops every backslash, which would turn a literal \n into a letter.
        lines = (re.sub(r"\\\\|\\(?=\w)", r"\\\\", line) for line in lines)
    reader = _csv_module().reader(
        lines,
        delimiter=dialect.delimiter or _NO_DELIMITER,
        quotechar=dialect.quote or None,
        quoting=csv.QUOTE_MINIMAL if dialect.quote else csv.QUOTE_NONE,
        escapechar="\\" if dialect.backslashes else None,
        skipinitialspace=dialect.padded,
        strict=True,
    )
    line = skip + 1
    try:
        for record in reader:
            cells = [(unescape_formula(c) if c[0] in "'=" else c) if c else None for c in record]
            yield Row(line, cells, skip + reader.line_num)
            line = skip + reader.line_num + 1
    except _csv_module().Error as error:
        cause = "is never closed" if "end of data" in str(error) else "ends in the middle of a cell"
        if "field limit" in str(error):
            cause = f"is still open at the limit of {MAX_CELL_CHARACTERS:,} characters in a cell"
        raise InputError(
            f"{file.stream.name}: a quote ({dialect.quote}) in the row on line {line} {cause}. "
            f"Close it and double any quote inside the cell, or give {spell('quote', 'none')} if "
            "quotes are ordinary text in this file."
        ) from error


def _describe(dialect: Dialect, encoding: str) -> str:
    if not dialect.delimiter:
        return f"{'CSV with one column' if dialect.quote else 'a text per line'}, {encoding}"
    separator = "tabs" if dialect.delimiter == "\t" else repr(dialect.delimiter)
    quote = f", quoted with {dialect.quote}" if dialect.quote not in ('"', "") else ""
    return f"CSV, {encoding}, separated by {separator}{quote}"
