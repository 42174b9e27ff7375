"""Exports of bibliographies: RIS, and Web of Science's tagged text."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import pandas as pd
import rispy

from supertopics.core.errors import InputError
from supertopics.tables import limits
from supertopics.tables.formats.streams import TextFile
from supertopics.tables.table import Request, Table, row_numbers

REFERENCE_ENDINGS = (".ris", ".ciw")
_RIS_START = re.compile(r"^TY  - ", re.MULTILINE)
_WOS_START = re.compile(r"FN .*\s+VR |PT [A-Z]\s+(AU|AF|TI) ")
# Under these tags each line is an item: authors, keywords and citations. Other lines are wrapped.
_ITEMS = frozenset({"AU", "A1", "A2", "A3", "A4", "AF", "BA", "BE", "CA", "ED", "KW", "CR"})


def looks_like_references(file: TextFile) -> bool:
    """By its ending, or by a first record, which a few lines on the provider may precede."""
    start = "".join(line[:200] for line in islice(file.lines(), 10))
    found = _RIS_START.search(start.replace("\r", "\n")) or _WOS_START.match(start.lstrip())
    return file.stream.ending in REFERENCE_ENDINGS or found is not None


def read_references(file: TextFile, request: Request) -> Iterator[Table]:
    """A row for each record and a column for each tag, which also answers to its full name."""
    name = file.stream.name
    limits.check_file_size(name, file.stream.size)
    lines = [line.rstrip() for line in file.lines() if line.strip()]
    is_ris = any(map(_RIS_START.match, lines))
    parser = rispy.RisParser if is_ris else rispy.WokParser
    tags = {line[:2]: line[:2] for line in lines if re.match("[A-Z][A-Z0-9]( |$)", line)}
    records = parser(mapping=tags, list_tags=list(tags), skip_unknown_tags=True).parse_lines(
        iter(lines if parser.START_TAG in tags else [])
    )
    begun = sum(line.startswith("TY  - " if is_ris else "PT ") for line in lines)
    if not begun:
        raise InputError(f"{name} holds no RIS or Web of Science records. Export it again.")
    if len(records) < begun:
        raise InputError(
            f"{name} is damaged or cut short: {begun:,} records begin, but only {len(records):,} "
            "end with the tag ER. Export it again."
        )
    cells = [{tag: _cell(tag, value) for tag, value in record.items()} for record in records]
    frame = pd.DataFrame(cells, row_numbers(len(cells)), dtype=object)
    description = f"{'RIS' if is_ris else 'Web of Science'}, {file.encoding}"
    aliases = [parser.DEFAULT_MAPPING.get(tag, "") for tag in frame]
    table = Table(frame, name, "references", description, file.notes(), aliases=aliases)
    return table.in_batches(request)


def _cell(tag: str, lines: Any) -> Any:
    if isinstance(lines, str) or tag in _ITEMS:
        return lines
    text = " ".join(part for line in lines for part in ([line] if isinstance(line, str) else line))
    # RIS writes dates as year/month/day/other, and leaves the slashes where parts are unknown.
    return text.split("/")[0] if tag == "PY" else text.rstrip("/") if tag in ("Y1", "DA") else text
