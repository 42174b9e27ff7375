"""JSON, JSON Lines and Python lists of records."""

import json
import re
from collections.abc import Iterator, Mapping
from itertools import chain, islice
from typing import Any

import pandas as pd

from supertopics.core.errors import InputError
from supertopics.core.notes import Note, detail, notice
from supertopics.core.terminal import listed, shown
from supertopics.tables.cells import folded
from supertopics.tables.formats.grids import TEXT_NAMES, Grid, Row
from supertopics.tables.formats.streams import TextFile
from supertopics.tables.limits import MAX_JSON_DEPTH
from supertopics.tables.table import Request, Table

JSON_ENDINGS = (".json", ".jsonl", ".ndjson")
_PAGES_LOOKED_AT = 20
_DECODER = json.JSONDecoder(strict=False)
_NOT_SPACE = re.compile(r"\S")
_SURROGATE_ESCAPE = re.compile(r"(?i)(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..")
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"(?:[^"\\]|\\.)*"\s*:|\s*\[\s*\n\s*["\[]|\s*\[\["')


def looks_like_json(file: TextFile) -> bool:
    """By its ending, or by how it starts."""
    start = "".join(line[:1000] for line in islice(file.lines(), 5))
    return file.stream.ending in JSON_ENDINGS or _JSON_START.match(start) is not None


def read_json(file: TextFile, request: Request) -> Iterator[Table]:
    """Read one JSON document, or a value to a line."""
    name, notes = file.stream.name, file.notes()
    lines = ((n, line) for n, line in enumerate(file.lines(), 1) if line.strip())
    head = list(islice(lines, 2))
    if not head:
        raise InputError(f"{name} is empty.")
    whole_line = re.fullmatch(r'\s*(\{.*\}|\[.*\]|".*")\s*', head[0][1])
    if whole_line and (len(head) > 1 or file.stream.ending in (".jsonl", ".ndjson")):
        numbered = ((n, v) for n, line in chain(head, lines) for v in _values(line, name, n))
        description = f"JSON Lines, {file.encoding}"
        return tables_of_records(numbered, name, description, request, notes, unit="line")
    values = list(_values("".join(file.lines()), name, 1))
    records = _find_records(values[0], request, name, notes) if len(values) == 1 else values
    return tables_of_records(enumerate(records, 1), name, f"JSON, {file.encoding}", request, notes)


def tables_of_records(
    numbered: Iterator[tuple[int, Any]],
    source: str,
    description: str,
    request: Request,
    notes: list[Note],
    unit: str = "row",
) -> Iterator[Table]:
    """Records are mappings, pages of them, rows of cells, or bare texts."""
    head = list(islice(numbered, _PAGES_LOOKED_AT))
    first, numbered = head[0][1] if head else None, chain(head, numbered)
    if isinstance(first, list | tuple):
        lists = ((n, list(x) if isinstance(x, list | tuple) else [x]) for n, x in numbered)
        if not any(isinstance(cell, Mapping) for cell in first):
            grid = Grid(source, "records", description, request, unit, notes=notes)
            yield from grid.tables(Row(n, cells, n) for n, cells in lists)
            return
        numbered = ((n, record) for n, page in lists for record in page)
    elif path := _path_in_pages([page for _, page in head], source, request):
        wording = "Read the records under {path:shown} in each page."
        notes = [*notes, detail("records_in_pages", wording, path=path)]
        numbered = _records_of_pages(numbered, path, source, request, unit, notes)
    names: dict[str, None] = {}
    for batch in request.batches(numbered):
        records = [dict(_fields(record, f"{source}: {unit} {n}")) for n, record in batch]
        names |= dict.fromkeys(chain.from_iterable(records))
        frame = pd.DataFrame(records, pd.Index([n for n, _ in batch], name=unit), names, object)
        yield Table(_one_spelling(frame), source, "records", description, notes)


def _path_in_pages(values: list[Any], source: str, request: Request) -> str | None:
    """Where an API's pages keep their records, or None if the values are records themselves.

    A record may have a list too, such as its replies. The texts' column tells the two apart.
    """
    own: set[str] = set()
    nested: dict[str, list[Any]] = {}
    for path, value in (field for page in values for field in _fields(page, source)):
        if _all(value, dict):
            nested.setdefault(path, []).extend(value)
        own |= _keys(path)
    first = folded(str(request.columns[0])) if request.only_columns else ""
    text = {first} & request.names or TEXT_NAMES
    inner = {
        path: {key for row in rows[:100] for name, _ in _fields(row, source) for key in _keys(name)}
        for path, rows in nested.items()
    }
    # Where both levels have the text, the other columns decide.
    least = len(request.names & own) + 1 if text & own else 0
    better = [p for p in inner if text & inner[p] and len(request.names & inner[p]) >= least]
    return max(better, key=lambda p: (len(request.names & inner[p]), len(nested[p])), default=None)


def _records_of_pages(
    pages: Iterator[tuple[int, Any]],
    path: str,
    source: str,
    request: Request,
    unit: str,
    notes: list[Note],
) -> Iterator[tuple[int, Any]]:
    """A record also gets those of its page's fields that were asked for, and that it lacks."""
    count, without = 0, []
    for number, page in pages:
        fields = dict(_fields(page, f"{source}: {unit} {number}"))
        records = fields.pop(path, None)
        if not isinstance(records, list):
            without.append(number)
            continue
        asked = {name: cell for name, cell in fields.items() if request.names & _keys(name)}
        for record in records:
            count += 1
            own = dict(_fields(record, f"{source}: {unit} {number}"))
            taken = request.names.intersection(chain.from_iterable(map(_keys, own)))
            shared = {name: cell for name, cell in asked.items() if not taken & _keys(name)}
            yield number if unit == "line" else count, own | shared
    if without:
        wording, places = "Found no {path:shown} in {unit} {places}.", listed(without, quoted=False)
        notes.append(notice("pages_without_records", wording, path=path, unit=unit, places=places))


def _keys(path: str) -> set[str]:
    """What a nested field answers to."""
    return {folded(path), folded(path.rpartition(".")[2])}


def _fields(record: Any, place: str, prefix: str = "", depth: int = 1) -> Iterator[tuple[str, Any]]:
    """As `json_normalize` names them. It would round long ids that stand beside a gap."""
    if depth > MAX_JSON_DEPTH:
        raise _too_deep(place)
    if not isinstance(record, Mapping):
        record = {} if record is None else {"text": record}
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _fields(value, place, f"{prefix}{key}.", depth + 1)
            continue
        if isinstance(value, list):  # Only to check how deep it nests.
            list(_fields(dict(enumerate(value)), place, "", depth + 1))
        yield f"{prefix}{key}", value


def _one_spelling(frame: pd.DataFrame) -> pd.DataFrame:
    """Keys that differ only in case from record to record are one column."""
    first: dict[str, str] = {}
    for name in list(frame.columns):
        usual = first.setdefault(folded(name), name)
        if usual != name and not (frame[usual].notna() & frame[name].notna()).any():
            frame[usual] = frame[usual].where(frame[usual].notna(), frame.pop(name))
    return frame


def _find_records(document: Any, request: Request, name: str, notes: list[Note]) -> list[Any]:
    """A wrapper gives the list that has the user's columns, or else its longest."""
    if isinstance(document, list):
        return document
    if not isinstance(document, dict) or not document:
        raise InputError(f"{name} holds no records. It should be a list of objects, one per text.")
    if isinstance(document.get("columns"), list) and _all(document.get("data"), list):
        return [document["columns"], *document["data"]]
    nested = {path: rows for path, rows in _fields(document, name) if _all(rows, dict)}
    own_keys = {folded(key) for key in document.keys() - nested}
    if nested and not (request.names and request.names <= own_keys):
        named = {path: len(request.names & set(map(folded, nested[path][0]))) for path in nested}
        path = max(nested, key=lambda path: (named[path], len(nested[path])))
        if others := [other for other in nested if other != path]:
            wording = "Read the records under {path:shown} and not {others}."
            notes.append(notice("records_chosen", wording, path=path, others=listed(others)))
        return list(nested[path])
    values = list(document.values())
    if not (_all(values, list) or _all(values, dict)):
        return [document]
    # pandas writes {column: {row: cell}} by default; other programs write {id: record}.
    if _all(values, dict) and not (request.names & own_keys or "".join(values[0]).isdecimal()):
        return [{"key": key, **record} for key, record in document.items()]
    try:
        return list(pd.DataFrame(document, dtype=object).to_dict("records"))
    except ValueError as error:
        raise InputError(f"{name} holds lists of different lengths, so no table.") from error


def _all(values: Any, kind: type) -> bool:
    return isinstance(values, list) and {type(value) for value in values} == {kind}


def _values(text: str, name: str, first_line: int) -> Iterator[Any]:
    """The JSON values in `text`, one after another."""
    if "\\ud" in text or "\\uD" in text:
        # Half of an emoji, as a text cut short leaves it, could never be written out again.
        text = _SURROGATE_ESCAPE.sub(lambda found: found[1] or r"\ufffd", text)
    text, end = text.rstrip(), 0
    while start := _NOT_SPACE.search(text, end):
        try:
            value, end = _DECODER.raw_decode(text, start.start())
        except RecursionError:
            raise _too_deep(name) from None
        except ValueError as error:
            end, line = getattr(error, "pos", end), first_line + getattr(error, "lineno", 1) - 1
            raise InputError(
                f"{name}: line {line} is not valid JSON ({getattr(error, 'msg', error)}, near "
                f"{shown(text[max(0, end - 20) : end + 20])}). Mend it, or export the file again."
            ) from error
        yield value


def _too_deep(place: str) -> InputError:
    return InputError(
        f"{place} is nested deeper than the limit of {MAX_JSON_DEPTH} levels. Export flat records."
    )
