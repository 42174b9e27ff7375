"""How a delimited file separates and quotes its cells. CleverCSV scores the candidates."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import product

from supertopics.tables.cells import folded
from supertopics.tables.formats.headers import TEXT_NAMES
from supertopics.tables.table import Request

# Where two fit equally, the one that prose holds less often comes first.
_DELIMITERS = "\t\x1f;,|"


@dataclass(frozen=True)
class Dialect:
    """An empty `delimiter` means one column, and an empty `quote` that quotes are plain text."""

    delimiter: str
    quote: str = '"'
    backslashes: bool = False
    padded: bool = False


def detect_dialects(sample: str, request: Request, *, prose: bool) -> list[Dialect]:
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
        return [Dialect(delimiter, given.quote or "")]
    quotes = list(dict.fromkeys(quote for quote, _ in _quotings(sample, delimiter, None)))
    padded = delimiter.strip() and _spaced(rows[:1]) == 1 and f"{delimiter} {quotes[0]}" in sample
    usual = Dialect(delimiter, quotes[0], padded=bool(padded))
    return [usual, replace(usual, backslashes=True), *(replace(usual, quote=q) for q in quotes[1:])]


def _quotings(sample: str, delimiter: str, given: str | None) -> list[tuple[str, str]]:
    """Quotes and escapes. A quote that regularly wraps cells is the only one, so that a faulty
    row is an error.
    """
    evident = [quote for quote in "\"'" if _wraps_cells(sample, delimiter, quote)]
    quotes = [given] if given is not None else evident[:1] or ['"', "", "'"]
    escapes = ["", "\\"] if '\\"' in sample else [""]
    return list(product(quotes, escapes))


def _candidate_delimiters(sample: str, request: Request) -> str:
    """Those that set off the most of the columns that the user named."""
    top = [folded(line[:10_000]) for line in sample.splitlines()[:50]]
    found = {
        mark: len(request.names & {c.strip(" \"'") for line in top for c in line.split(mark)})
        for mark in _DELIMITERS
        if mark in sample and mark != request.options.quote
    }
    return "".join(mark for mark in found if found[mark] == max(found.values()))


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


def _wraps_cells(sample: str, delimiter: str, quote: str) -> bool:
    """Whether it does so too regularly to be ordinary text."""
    edge = f"\r\n{re.escape(delimiter)}"
    opened = len(re.findall(f"(?<![^{edge}]){quote}", sample))
    cell = rf"(?<![^{edge}]){quote}(?:\\{quote}|[^{quote}]|{quote * 2})*+{quote} *(?![^{edge}])"
    wrapped = re.findall(cell, sample)
    doubled = any(quote * 2 in cell[1:-1] for cell in wrapped)
    return (len(wrapped) >= 3 or doubled) and len(wrapped) > 0.7 * opened
