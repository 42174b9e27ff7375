"""CSV, TSV and plain text with one text per line, in the dialect that fits."""

import csv
import importlib.util
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice, product
from typing import Any

from supertopics.core.errors import InputError
from supertopics.core.notes import notice
from supertopics.core.options import spell
from supertopics.tables.cells import folded, unescape_formula
from supertopics.tables.formats.grids import TEXT_NAMES, Grid, Row
from supertopics.tables.formats.streams import TextFile
from supertopics.tables.limits import MAX_CELL_CHARACTERS
from supertopics.tables.table import Request, Table

# Together they stay within the longest cell that CleverCSV parses.
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 300, 100_000
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)
# Stands in as the delimiter of a table with one column: a code point reserved as no character.
_NO_DELIMITER = "\ufdd0"
# Where two fit equally, the one that prose holds less often comes first.
_DELIMITERS = "\t\x1f;,|"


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
    dialects = _detect_dialects(sample, request, prose=ending in (".txt", ".text"))

    def tables(dialect: _Dialect) -> Iterator[Table]:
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
            wording = "Quotes do not pair up around cells, so they were kept as text."
            grid.notes.append(notice("unpaired_quotes", wording))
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


@dataclass(frozen=True)
class _Dialect:
    """An empty `delimiter` means one column, and an empty `quote` that quotes are plain text."""

    delimiter: str
    quote: str = '"'
    backslashes: bool = False
    padded: bool = False


def _detect_dialects(sample: str, request: Request, *, prose: bool) -> list[_Dialect]:
    """The likeliest dialect, then those to try if the whole file refutes it.

    `prose` says that the file's name suggests a text per line.
    """
    # It takes a tenth of a second to import, which `explain` and other formats are spared.
    from clevercsv.consistency import ConsistencyDetector
    from clevercsv.cparser_util import parse_string
    from clevercsv.dialect import SimpleDialect

    given, sample = request.options, sample.replace("\0", "")
    delimiters = given.delimiter or _candidate_delimiters(sample, request) or [""]
    candidates = [
        SimpleDialect(mark, *marks)
        for mark in delimiters
        for marks in _quotings(sample, mark, given.quote)
    ]
    scores = ConsistencyDetector(skip=False).compute_consistency_scores(sample, candidates)
    delimiter = given.delimiter or ""
    for best in sorted(candidates, key=lambda candidate: -(scores[candidate].Q or 0)):
        rows = [row for row in parse_string(sample, best) if any(row)]
        if delimiter or _is_table(rows, best.delimiter or "", request, prose):
            delimiter = best.delimiter or ""
            break
    if given.quote is not None or (prose and not delimiter):
        return [_Dialect(delimiter, given.quote or "")]
    quotes = list(dict.fromkeys(quote for quote, _ in _quotings(sample, delimiter, None)))
    padded = delimiter.strip() and _spaced(rows[:1]) == 1 and f"{delimiter} {quotes[0]}" in sample
    usual = _Dialect(delimiter, quotes[0], padded=bool(padded))
    return [usual, replace(usual, backslashes=True), *(replace(usual, quote=q) for q in quotes[1:])]


def _candidate_delimiters(sample: str, request: Request) -> str:
    """Those that set off the most of the columns that the user named."""
    top = [folded(line[:10_000]) for line in sample.splitlines()[:50]]
    found = {
        mark: len(request.names & {c.strip(" \"'") for line in top for c in line.split(mark)})
        for mark in _DELIMITERS
        if mark in sample and mark != request.options.quote
    }
    return "".join(mark for mark in found if found[mark] == max(found.values()))


def _quotings(sample: str, delimiter: str, given: str | None) -> list[tuple[str, str]]:
    """Quotes and escapes. A quote that regularly wraps cells is the only one, so that a faulty
    row is an error.
    """
    evident = [quote for quote in "\"'" if _wraps_cells(sample, delimiter, quote)]
    quotes = [given] if given is not None else evident[:1] or ['"', "", "'"]
    escapes = ["", "\\"] if '\\"' in sample else [""]
    return list(product(quotes, escapes))


def _wraps_cells(sample: str, delimiter: str, quote: str) -> bool:
    """Whether it does so too regularly to be ordinary text."""
    edge = f"\r\n{re.escape(delimiter)}"
    opened = len(re.findall(f"(?<![^{edge}]){quote}", sample))
    cell = rf"(?<![^{edge}]){quote}(?:\\{quote}|[^{quote}]|{quote * 2})*+{quote} *(?![^{edge}])"
    wrapped = re.findall(cell, sample)
    doubled = any(quote * 2 in cell[1:-1] for cell in wrapped)
    return (len(wrapped) >= 3 or doubled) and len(wrapped) > 0.7 * opened


def _is_table(rows: list[list[str]], delimiter: str, request: Request, prose: bool) -> bool:
    """CleverCSV always prefers several columns, so it would split prose at its commas."""
    if not any(len(row) > 1 for row in rows):
        return False
    if any(len(row) > 1 and request.names & set(map(folded, row)) for row in rows[:5]):
        return True
    first = [folded(cell) for cell in rows[0]]
    positions = any(str(key).isdecimal() and int(key) > 1 for key in request.columns)
    if len(first) == 1 and first[0] in (request.names or TEXT_NAMES) and not positions:
        return False
    width, count = max(Counter(map(len, rows)).items(), key=lambda item: item[::-1])
    fit = count / len(rows) if width > 1 else 0
    brief_names = len(first) > 1 and all(len(cell.split()) <= 2 for cell in first)
    if _spaced(rows) >= 0.5 and delimiter != "\t":
        named = brief_names and not TEXT_NAMES.isdisjoint(first)
        return fit >= 0.9 and (named or positions or (not prose and (len(first) > 1 or width > 2)))
    return fit >= (0.5 if positions else 0.9) if prose else fit >= 0.6 or brief_names or positions


def _spaced(rows: list[list[str]]) -> float:
    """The share of delimiters with a space after them, as punctuation has."""
    cells = [cell for row in rows for cell in row[1:] if cell]
    return sum(cell[0] == " " for cell in cells) / max(1, len(cells))


def _describe(dialect: _Dialect, encoding: str) -> str:
    if not dialect.delimiter:
        return f"{'CSV with one column' if dialect.quote else 'a text per line'}, {encoding}"
    separator = "tabs" if dialect.delimiter == "\t" else repr(dialect.delimiter)
    quote = f", quoted with {dialect.quote}" if dialect.quote not in ('"', "") else ""
    return f"CSV, {encoding}, separated by {separator}{quote}"


def _rows(file: TextFile, dialect: _Dialect, skip: int) -> Iterator[Row]:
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


@cache
def _csv_module() -> Any:
    """A private instance of the standard parser, whose cell limit is otherwise process-wide."""
    spec: Any = importlib.util.find_spec("_csv")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(MAX_CELL_CHARACTERS)
    return module
