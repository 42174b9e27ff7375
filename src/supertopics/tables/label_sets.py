"""Labels as they were written: their spellings, and several of them to a row."""

import ast
import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from supertopics.errors import InputError
from supertopics.tables.cells import (
    COLLECTIONS,
    GAP_WORDS,
    SPREADSHEET_ERRORS,
    cell_text,
    folded,
    is_missing,
    tidy,
)
from supertopics.tables.limits import MAX_CLASSES
from supertopics.tables.table import Column
from supertopics.terminal import listed, shown

SEPARATOR = "|"
LabelLists = list[list[str] | None]
_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,17})(?:[.,]0{1,2})?")
_QUOTED = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_ITEM = rf"(?:{_QUOTED}|-?\d+(?:\.\d*)?)"
_PRINTED_LIST = re.compile(rf"\[\s*(?:{_ITEM}(?:\s*,\s*|\s+|(?=\])))*+\]")
_YES = frozenset({"1", "1.0", "true", "yes", "y", "x", "✓", "checked"})
_NO = frozenset({"0", "0.0", "false", "no", "n", "unchecked"})


def typed_labels(written: Iterable[str], name: str, notes: list[str]) -> dict[str, Any]:
    """The label that each spelling stands for, the same whichever format stored it."""
    variants: dict[str, list[str]] = {}
    for spelling, _ in Counter(written).most_common():
        variants.setdefault(folded(spelling), []).append(spelling)
    if len(variants) > MAX_CLASSES:
        raise InputError(
            f"{shown(name)} has {len(variants):,} different labels, and the limit is "
            f"{MAX_CLASSES:,}. Merge the rare ones, or give --task number if they are amounts."
        )
    if merged := [" = ".join(map(shown, same)) for same in variants.values() if len(same) > 1]:
        notes.append(
            "Labels that differ only in case or outer spaces count as one: "
            f"{listed(merged, 3, quoted=False)}."
        )
    if dotted := [
        same[0] for key, same in variants.items() if key.endswith(".") and key[:-1] in variants
    ]:
        notes.append(f"Kept {listed(dotted)} apart from the same label without the full stop.")
    labels: dict[str, Any] = {key: tidy(same[0]) for key, same in variants.items()}
    whole = {key: int(found[1]) for key in variants if (found := _WHOLE.fullmatch(key))}
    if len(whole) == len(variants):
        labels = whole
    elif variants.keys() <= {"true", "false"}:
        labels = {key: key == "true" for key in variants}
    return {spelling: labels[key] for key, same in variants.items() for spelling in same}


def join_labels(labels: Iterable[Any]) -> str:
    """One cell for a flat format; a JSON array where joining would not read back the same."""
    texts = [cell_text(label) for label in labels]
    joined = SEPARATOR.join(texts)
    if texts and _split(joined, SEPARATOR) == texts:
        return joined
    return json.dumps(texts, ensure_ascii=False)


def split_labels(column: Column, separator: str | None) -> LabelLists:
    """Each cell's labels: None where it is blank, and an empty list where none applies."""
    return [_split(cell, separator or SEPARATOR) for cell in column.cells]


def is_list(cell: Any) -> bool:
    if isinstance(cell, str):
        return "[" in cell and _printed_list(tidy(cell)) is not None
    return isinstance(cell, COLLECTIONS)


def separator_hint(labels: set[str]) -> list[str]:
    """A note where some classes look like other classes strung together."""
    for mark in ",;/":
        for label in sorted(labels):
            if mark in label and {part.strip() for part in label.split(mark)} <= labels:
                return [
                    f"Kept {shown(label)} as one class. If it is several labels, give "
                    f"--label-separator '{mark}'."
                ]
    return []


def labels_of_columns(columns: Sequence[Column], separator: str | None) -> LabelLists:
    """Columns of 0 and 1 named after their labels, or columns that each hold a label."""
    marks = [[folded(text) for text in column.spellings()] for column in columns]
    seen = [set(column) - GAP_WORDS - {""} for column in marks]
    if all(values <= _YES | _NO for values in seen):
        return [
            [column.name for column, mark in zip(columns, row, strict=True) if mark in _YES]
            if any(mark in _YES or mark in _NO for mark in row)
            else None
            for row in zip(*marks, strict=True)
        ]
    for column, values in zip(columns, seen, strict=True):
        numeric = values and not any(any(map(str.isalpha, value)) for value in values)
        if numeric or values & (_YES | _NO):
            odd, text = next(
                (other, text)
                for other in (column, *columns)
                for text in other.spellings()
                if text and folded(text) not in _YES | _NO | GAP_WORDS
            )
            raise InputError(
                "Several target columns must all hold 0 or 1 (or yes or no), or all hold names of "
                f"labels, but {shown(odd.name)} holds {odd.cite(text)}. To predict several "
                "outcomes, fit one at a time."
            )
    rows = zip(*(split_labels(column, separator) for column in columns), strict=True)
    return [
        None if all(cell is None for cell in row) else [x for cell in row for x in cell or ()]
        for row in rows
    ]


def _split(cell: Any, separator: str) -> list[str] | None:
    if isinstance(cell, COLLECTIONS):
        return [cell_text(label) for label in cell if not is_missing(label)]
    text = cell_text(cell)
    trimmed = tidy(text)
    if not trimmed or trimmed.lower() in SPREADSHEET_ERRORS:
        return None
    if trimmed[0] == "[" and (labels := _printed_list(trimmed)) is not None:
        return _split(labels, separator)
    if separator not in text:
        return [text]
    return [part.strip() for part in text.split(separator) if part.strip()]


def _printed_list(text: str) -> list[Any] | None:
    """A list as JSON, Python or NumPy prints it."""
    if not _PRINTED_LIST.fullmatch(text):
        return None
    try:
        return list(json.loads(text))
    except ValueError:
        try:
            return [ast.literal_eval(item) for item in re.findall(_ITEM, text)]
        except (ValueError, SyntaxError):
            return None
