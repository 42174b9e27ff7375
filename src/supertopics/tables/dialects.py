"""How a delimited file separates and quotes its cells, found by parsing a sample in each way."""

import csv
import importlib.util
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from supertopics.tables.cells import folded
from supertopics.tables.layout import TEXT_NAMES
from supertopics.tables.limits import MAX_CELL_CHARACTERS
from supertopics.tables.table import Request

# Where two fit equally, the one that prose holds less often comes first.
_DELIMITERS = "\t\x1f;,|"
# Stands in as the delimiter of a table with one column: a code point reserved as no character.
_NO_DELIMITER = "\ufdd0"


@cache
def csv_engine() -> Any:
    """A private instance of the standard parser, whose cell limit is otherwise process-wide."""
    spec = importlib.util.find_spec("_csv")
    assert spec is not None and spec.loader is not None
    engine = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(engine)
    engine.field_size_limit(MAX_CELL_CHARACTERS)
    return engine


@dataclass(frozen=True)
class Dialect:
    """An empty `delimiter` means one column, and an empty `quote` that quotes are plain text."""

    delimiter: str
    quote: str = '"'
    backslashes: bool = False
    padded: bool = False

    def reader(self, lines: Iterable[str]) -> Any:
        if self.backslashes:
            # The parser drops every backslash, which would turn a literal \n into a letter.
            lines = (re.sub(r"\\\\|\\(?=\w)", r"\\\\", line) for line in lines)
        return csv_engine().reader(
            lines,
            delimiter=self.delimiter or _NO_DELIMITER,
            quotechar=self.quote or None,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            escapechar="\\" if self.backslashes else None,
            skipinitialspace=self.padded,
            strict=True,
        )


@dataclass(frozen=True)
class _Trial:
    dialect: Dialect
    rows: list[list[str]]
    errors: int
    width: int
    # The share of records that parse and are as wide as most.
    fit: float

    @property
    def spaced(self) -> float:
        """The share of delimiters with a space after them, as punctuation has."""
        cells = [cell for row in self.rows for cell in row[1:] if cell]
        return 1.0 if self.dialect.padded else sum(c[0] == " " for c in cells) / max(1, len(cells))

    def names_found(self, names: set[str]) -> int:
        found = (names & {folded(cell[:300]) for cell in row} for row in self.rows[:50])
        return max(map(len, found), default=0)


def detect_dialects(sample: list[str], whole: bool, request: Request, plain: bool) -> list[Dialect]:
    """The likeliest dialect, then those to try if the rest of the file refutes it.

    `whole` says that the sample is the entire file, and `plain` that it may be lines of prose.
    """
    options, text = request.options, "".join(sample)

    def best_quoting(delimiter: str) -> _Trial:
        trials = [_try(d, sample, whole) for d in _quotings(delimiter, text, options.quote)]
        return max(trials, key=lambda trial: _quoting_rank(trial, trials[0]))

    if options.delimiter:
        chosen = best_quoting(options.delimiter).dialect
    else:
        trials = [best_quoting(d) for d in _DELIMITERS if d in text and d != options.quote]
        chosen = _choose_delimiter(trials, best_quoting(""), request, plain)
        if plain and not chosen.delimiter and options.quote is None:
            return [Dialect("", "")]
    if options.quote is not None or chosen.quote != '"':
        return [chosen]
    others = [replace(chosen, backslashes=True)] if not chosen.backslashes else []
    if not _quotes_whole_cells(text, chosen.delimiter):
        others += [replace(chosen, quote=""), replace(chosen, quote="'")]
    return [chosen, *others]


def _choose_delimiter(
    trials: list[_Trial], single: _Trial, request: Request, plain: bool
) -> Dialect:
    names = request.names
    tables = [trial for trial in trials if any(len(row) > 1 for row in trial.rows)]
    if not tables:
        return single.dialect
    best = max(tables, key=lambda t: (t.names_found(names), t.width > 1, t.fit, t.spaced < 0.5))
    if best.names_found(names) > single.names_found(names):
        return best.dialect
    first = best.rows[0]
    positions = any(str(key).isdecimal() and int(key) > 1 for key in request.columns)
    # A first line that is just the text column's name, unless it is a title that says the same.
    if len(first) == 1 and folded(first[0]) in (names or TEXT_NAMES) and not positions:
        titled = any(len(row) > 1 and names & set(map(folded, row)) for row in best.rows[1:5])
        return best.dialect if titled else single.dialect
    brief_names = len(first) > 1 and all(len(cell.split()) <= 2 for cell in first)
    if best.spaced >= 0.5 and best.dialect.delimiter != "\t":
        named = brief_names and not TEXT_NAMES.isdisjoint(map(folded, first))
        is_table = best.width > 1 and best.fit >= 0.9 and (named or positions or not plain)
        is_table &= len(first) > 1 or best.width > 2 or positions
    elif plain:
        is_table = best.width > 1 and best.fit >= (0.5 if positions else 0.9)
    else:
        is_table = (best.width > 1 and best.fit >= 0.6) or brief_names or positions
    return best.dialect if is_table else single.dialect


def _quotings(delimiter: str, text: str, quote: str | None) -> list[Dialect]:
    quotes = [quote] if quote is not None else ['"']
    if quote is None:
        if re.search(f"(?:^|[\r\n{re.escape(delimiter)}]) ?'", text):
            quotes.append("'")
        if '"' in text and not _quotes_whole_cells(text, delimiter):
            quotes.append("")
    dialects = [Dialect(delimiter, mark) for mark in quotes]
    dialects += [
        replace(d, backslashes=True) for d in dialects if d.quote and "\\" + d.quote in text
    ]
    if delimiter.strip():
        dialects += [
            replace(d, padded=True)
            for d in dialects
            if d.quote and f"{delimiter} {d.quote}" in text
        ]
    return dialects


def _quotes_whole_cells(text: str, delimiter: str) -> bool:
    """Whether quotes wrap cells too regularly to be ordinary text, despite a faulty row."""
    edge = f"\r\n{re.escape(delimiter)}"
    opened = len(re.findall(f'(?<![^{edge}])"', text))
    wrapped = len(re.findall(f'(?<![^{edge}])"(?:[^"]++|"")*+" *(?![^{edge}])', text))
    return wrapped >= 3 and wrapped > 0.7 * opened


def _quoting_rank(trial: _Trial, standard: _Trial) -> tuple[float, bool]:
    """The best fit; on a tie the standard way, unless it leaves quotes around the cells."""
    quote = trial.dialect.quote
    unwraps = False
    if trial is not standard and quote and not trial.dialect.backslashes and not trial.errors:
        cells = [cell.lstrip(" ") for row in standard.rows for cell in row]
        wrapped = [cell for cell in cells if len(cell) > 1 and cell[0] == cell[-1] == quote]
        unwraps = len(trial.rows) == len(standard.rows) and (
            len(wrapped) > 0.5 * len(standard.rows) or any(quote * 2 in c[1:-1] for c in wrapped)
        )
    # A wrong quote can swallow whole rows and leave the few that remain looking regular.
    swallows = (
        quote == "'" and not standard.errors and standard.fit > 0.9 and not trial.dialect.padded
    )
    if swallows and len(trial.rows) < standard.fit * len(standard.rows) - 1:
        return 0.0, False
    return trial.fit, unwraps


def _try(dialect: Dialect, sample: list[str], whole: bool) -> _Trial:
    reader = dialect.reader(sample)
    rows, errors = [], 0
    while True:
        start = reader.line_num
        try:
            row = next(reader)
        except StopIteration:
            break
        except csv_engine().Error:
            # A fault costs the lines that it spans, but the sample's end may cut a sound cell.
            if whole or reader.line_num < len(sample):
                errors += reader.line_num - start
            continue
        if any(row):
            rows.append(row)
    widths = Counter(map(len, rows))
    width = max(widths, key=lambda count: (widths[count], count), default=0)
    return _Trial(dialect, rows, errors, width, widths[width] / max(1, len(rows) + errors))
