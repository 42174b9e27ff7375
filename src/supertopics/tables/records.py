"""JSON, JSON Lines and Python lists of records."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any

import pandas as pd

from supertopics.core.errors import InputError
from supertopics.core.terminal import listed, shown
from supertopics.tables.cells import folded
from supertopics.tables.charsets import Charset
from supertopics.tables.grids import Grid
from supertopics.tables.layout import Row
from supertopics.tables.limits import MAX_JSON_DEPTH
from supertopics.tables.streams import Stream
from supertopics.tables.table import Request, Table

JSON_ENDINGS = (".json", ".jsonl", ".ndjson")
_DECODER = json.JSONDecoder(strict=False)
_SURROGATE_ESCAPE = re.compile(r"(?i)(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..")
_SPACE = re.compile(r"\s*")
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"(?:[^"\\]|\\.)*"\s*:|\s*\[\s*\n\s*["\[]|\s*\[\["')


def looks_like_json(stream: Stream, charset: Charset) -> bool:
    if stream.ending in JSON_ENDINGS:
        return True
    start = "".join(line[:1000] for line in islice(charset.lines(stream), 5))
    return _JSON_START.match(start) is not None


def read_json(stream: Stream, charset: Charset, request: Request) -> Iterator[Table]:
    name, notes = stream.name, charset.notes(stream.name)
    lines = ((n, line) for n, line in enumerate(charset.lines(stream), 1) if line.strip())
    head = list(islice(lines, 2))
    if not head:
        raise InputError(f"{name} is empty.")
    if _is_complete(head[0][1]) and (len(head) > 1 or stream.ending in (".jsonl", ".ndjson")):
        numbered = ((n, v) for n, line in chain(head, lines) for v in _values(line, name, n))
        description = f"JSON Lines, {charset.title}"
        return tables_of_records(numbered, name, description, request, notes, unit="line")
    values = list(_values("".join(charset.lines(stream)), name, 1))
    records = _find_records(values[0], request, name, notes) if len(values) == 1 else values
    return tables_of_records(enumerate(records, 1), name, f"JSON, {charset.title}", request, notes)


def tables_of_records(
    numbered: Iterable[tuple[int, Any]],
    source: str,
    description: str,
    request: Request,
    notes: list[str],
    unit: str = "row",
) -> Iterator[Table]:
    """Records are mappings, rows of cells, or bare texts."""
    numbered = iter(numbered)
    head = list(islice(numbered, 1))
    if head and isinstance(head[0][1], list | tuple):
        if not any(isinstance(cell, Mapping) for cell in head[0][1]):
            rows = (
                Row(n, list(cells) if isinstance(cells, list | tuple) else [cells], n)
                for n, cells in chain(head, numbered)
            )
            yield from Grid(source, description, request, unit, notes=notes).tables(rows)
            return
        # Pages of records, one page to a line.
        numbered = ((n, r) for n, page in chain(head, numbered) for r in _as_list(page))
        head = []
    spellings: dict[str, str] = {}
    names: dict[str, None] = {}
    for batch in request.batches(chain(head, numbered)):
        records = [_fields(record, spellings, f"{source}: {unit} {n}") for n, record in batch]
        names.update(dict.fromkeys(chain.from_iterable(records)))
        index = pd.Index([n for n, _ in batch], name=unit)
        cells = [[record.get(name) for name in names] for record in records]
        yield Table(pd.DataFrame(cells, index, list(names), object), source, description, notes)


def _as_list(page: Any) -> list[Any]:
    return list(page) if isinstance(page, list | tuple) else [page]


def _fields(record: Any, spellings: dict[str, str], place: str) -> dict[str, Any]:
    """A record's fields, where "Text" in one record and "text" in another are one column."""
    if not isinstance(record, Mapping):
        return {} if record is None else {"text": record}
    flat = dict(_flattened(record, "", 1, place))
    fields = {}
    for key, value in flat.items():
        usual = spellings.setdefault(key.strip().casefold(), key)
        fields[key if usual in flat or usual in fields else usual] = value
    return fields


def _flattened(
    record: Mapping[Any, Any], prefix: str, depth: int, place: str
) -> Iterator[tuple[str, Any]]:
    if depth > MAX_JSON_DEPTH:
        raise _too_deep(place)
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.", depth + 1, place)
            continue
        if isinstance(value, list) and _nests_deeper(value, MAX_JSON_DEPTH - depth):
            raise _too_deep(place)
        yield f"{prefix}{key}", value


def _nests_deeper(value: Any, levels: int) -> bool:
    items = value.values() if isinstance(value, dict) else value
    return levels < 1 or any(
        _nests_deeper(item, levels - 1) for item in items if isinstance(item, list | dict)
    )


def _find_records(document: Any, request: Request, name: str, notes: list[str]) -> list[Any]:
    if isinstance(document, list):
        return document
    if not isinstance(document, dict) or not document:
        raise InputError(f"{name} holds no records. It should be a list of objects, one per text.")
    columns, data = document.get("columns"), document.get("data")
    if isinstance(columns, list) and isinstance(data, list) and _all(data, list):
        return [columns, *data]
    nested = dict(_record_lists(document, "", 1))
    own_keys = {folded(key) for key in document} - {folded(path) for path in nested}
    if nested and not (request.names and request.names <= own_keys):
        path = max(nested, key=lambda p: (_has_names(nested[p][0], request), len(nested[p])))
        if others := [other for other in nested if other != path]:
            notes.append(f"Read the records under {shown(path)} and not {listed(others)}.")
        return nested[path]
    values = list(document.values())
    if _all(values, list):
        if len(set(map(len, values))) > 1:
            raise InputError(f"{name} holds lists of different lengths, so they make no table.")
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    if _all(values, dict):
        # pandas writes {column: {row: cell}} by default; other programs write {id: record}.
        by_column = all(key.isdecimal() for key in values[0]) or request.names & own_keys
        if by_column:
            rows = dict.fromkeys(chain.from_iterable(values))
            return [{key: cells.get(row) for key, cells in document.items()} for row in rows]
        return [{"key": key, **record} for key, record in document.items()]
    return [document]


def _record_lists(node: dict[str, Any], prefix: str, depth: int) -> Iterator[tuple[str, list[Any]]]:
    for key, value in node.items():
        if isinstance(value, list) and value and _all(value, dict):
            yield prefix + key, value
        elif isinstance(value, dict) and depth < 4:
            yield from _record_lists(value, f"{prefix}{key}.", depth + 1)


def _has_names(record: dict[str, Any], request: Request) -> int:
    return len(request.names & set(map(folded, record)))


def _all(values: list[Any], kind: type) -> bool:
    return all(isinstance(value, kind) for value in values)


def _is_complete(line: str) -> bool:
    try:
        _DECODER.decode(line)
    except (ValueError, RecursionError):
        return False
    return True


def _values(text: str, name: str, first_line: int) -> Iterator[Any]:
    """The JSON values in `text`, one after another."""
    if "\\ud" in text or "\\uD" in text:
        # Half of an emoji, as a text cut short leaves it, could never be written out again.
        text = _SURROGATE_ESCAPE.sub(lambda found: found[1] or r"\ufffd", text)
    position = 0
    while (space := _SPACE.match(text, position)) and space.end() < len(text):
        try:
            value, position = _DECODER.raw_decode(text, space.end())
        except RecursionError:
            raise _too_deep(name) from None
        except ValueError as error:
            end = min(getattr(error, "pos", position), len(text.rstrip()))
            raise InputError(
                f"{name}: line {first_line + text.count(chr(10), 0, end)} is not valid JSON "
                f"({getattr(error, 'msg', error)}, near {shown(text[max(0, end - 20) : end + 20])})"
                ". Mend it, or export the file again."
            ) from error
        yield value


def _too_deep(place: str) -> InputError:
    return InputError(
        f"{place} is nested deeper than the limit of {MAX_JSON_DEPTH} levels. Export flat records."
    )
