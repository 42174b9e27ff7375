"""Labels as they were written: their spellings, and several of them to a row."""

import ast
import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from supertopics.core.errors import InputError
from supertopics.core.notes import Note, notice
from supertopics.core.options import spell
from supertopics.core.terminal import listed, shown
from supertopics.tables.cells import (
    COLLECTIONS,
    GAP_WORDS,
    NO_VALUE,
    cell_text,
    folded,
    is_missing,
    tidy,
)
from supertopics.tables.limits import MAX_CLASSES
from supertopics.tables.table import Column

_SEPARATOR = "|"
LabelLists = list[list[str] | None]
_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,17})(?:[.,]0{1,2})?")
_QUOTED = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_ITEM = rf"(?:{_QUOTED}|-?\d+(?:\.\d*)?)"
_PRINTED_LIST = re.compile(rf"\[\s*(?:{_ITEM}(?:\s*,\s*|\s+|(?=\])))*+\]")
_BARE_LIST = re.compile(r"""\[[^]['"]*\]|\{[^{}:]*\}""")
_YES = frozenset({
    "1", "1.0", "true", "t", "yes", "y", "x", "✓", "checked", "selected", "quoted",
    "wahr", "vrai", "verdadero", "ja", "oui", "sí", "sim",
})  # fmt: skip
_NO = frozenset({
    "0", "0.0", "false", "f", "no", "n", "unchecked", "not selected", "not quoted",
    "falsch", "faux", "falso", "nein", "nee", "non", "não",
})  # fmt: skip


def typed_labels(written: Iterable[str], name: str, notes: list[Note]) -> dict[str, Any]:
    """The label that each spelling stands for, the same whichever format stored it."""
    variants: dict[str, list[str]] = {}
    for spelling, _ in Counter(written).most_common():
        variants.setdefault(folded(spelling), []).append(spelling)
    if len(variants) > MAX_CLASSES:
        raise InputError(
            f"{shown(name)} has {len(variants):,} different labels, and the limit is "
            f"{MAX_CLASSES:,}. Merge the rare ones, or give {spell('task', 'number')} for amounts."
        )
    if merged := [" = ".join(map(shown, same)) for same in variants.values() if len(same) > 1]:
        wording = "Labels that differ only in case or outer spaces count as one: {labels}."
        notes.append(notice("merged_labels", wording, labels=listed(merged, 3, quoted=False)))
    if dotted := [
        same[0] for key, same in variants.items() if key.endswith(".") and key[:-1] in variants
    ]:
        wording = "Kept {labels} apart from the same label without the full stop."
        notes.append(notice("dotted_labels", wording, labels=listed(dotted)))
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
    joined = _SEPARATOR.join(texts)
    if texts and _split(joined, _SEPARATOR) == texts:
        return joined
    return json.dumps(texts, ensure_ascii=False)


def label_separator(column: Column, given: str | None, *, asked: bool = False) -> str:
    """The given one, or "|"; but ";" if it plainly separates labels, or lists are `asked` for."""
    texts = Counter(cell for cell in column.cells if isinstance(cell, str) and cell.strip())
    if given or any(_SEPARATOR in text for text in texts):
        return given or _SEPARATOR
    parts = {text: {folded(part) for part in text.split(";")} - {""} for text in texts}
    joined = [text for text in texts if len(parts[text]) > 1]
    # In lists each label also turns up in other company, and the cells differ in length.
    companies = Counter(part for some in set(map(frozenset, parts.values())) for part in some)
    recurs = [companies[part] > 1 for text in joined for part in parts[text]]
    common = sum(texts[text] for text in joined) >= 0.02 * texts.total()
    varied = len(set(map(len, parts.values()))) > 1
    plain = common and varied and sum(recurs) >= 0.75 * len(recurs)
    return ";" if joined and (asked or plain) else _SEPARATOR


def split_labels(column: Column, separator: str | None) -> LabelLists:
    """Each cell's labels: None where it is blank, and an empty list where none applies."""
    cells = column.cells
    if _holds_bare_lists(column):
        cells = [_bare_list(c) if isinstance(c, str) and tidy(c) else c for c in cells]
    return [_split(cell, separator or _SEPARATOR) for cell in cells]


def holds_lists(column: Column) -> bool:
    """Whether any cell is a list, or a list as a program prints it."""
    return any(map(_is_list, column.cells)) or _holds_bare_lists(column)


def _holds_bare_lists(column: Column) -> bool:
    """[a, b] from Java or {a,b} from PostgreSQL. One such cell among others may just be a name."""
    texts = {tidy(cell) for cell in column.cells if isinstance(cell, str)} - {""}
    return all(map(_BARE_LIST.fullmatch, texts)) and any("," in text for text in texts)


def _is_list(cell: Any) -> bool:
    if isinstance(cell, str):
        return "[" in cell and _printed_list(tidy(cell)) is not None
    return isinstance(cell, COLLECTIONS)


def separator_hint(labels: set[str]) -> list[Note]:
    """A note where some classes look like other classes strung together."""
    for mark in ",;/":
        for label in sorted(labels):
            parts = {part.strip() for part in label.split(mark)} - {""}
            # Microsoft Forms ends every choice with the separator, a lone one too.
            if len(parts) > 1 and all(part in labels or part + mark in labels for part in parts):
                wording = "Kept {label:shown} as one class. If it is several labels, give {option}."
                option = spell("label_separator", mark)
                return [notice("unsplit_labels", wording, label=label, option=option)]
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
    # Among names, "yes" and "no" are labels like any other.
    mostly_marks = all(2 * len(values & (_YES | _NO)) > len(values) for values in seen)
    for column, values in zip(columns, seen, strict=True):
        numeric = values and not any(any(map(str.isalpha, value)) for value in values)
        if numeric or mostly_marks or (values and values <= _YES | _NO):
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
    if len(seen[0]) == 2 and all(values == seen[0] for values in seen):
        raise InputError(
            f"Every target column holds just {listed(sorted(seen[0]))}, so it is unclear which "
            "says that a label applies. Write them as 1 and 0, or fit one column at a time."
        )
    rows = zip(*(split_labels(column, separator) for column in columns), strict=True)
    return [
        None if all(cell is None for cell in row) else [x for cell in row for x in cell or ()]
        for row in rows
    ]


def _split(cell: Any, separator: str) -> list[str] | None:
    if isinstance(cell, COLLECTIONS):
        return [cell_text(_name_of(label)) for label in cell if not is_missing(label)]
    text = cell_text(cell)
    trimmed = tidy(text)
    if not trimmed or trimmed.lower() in NO_VALUE:
        return None
    if trimmed[0] == "[" and (labels := _printed_list(trimmed)) is not None:
        return _split(labels, separator)
    if separator not in text:
        return [text]
    return [part.strip() for part in text.split(separator) if part.strip()]


def _name_of(label: Any) -> Any:
    """Trackers export each tag as an object, whose other fields are bookkeeping."""
    return (label.get("name") or label) if isinstance(label, dict) else label


def _bare_list(text: str) -> list[str]:
    return [item.strip().strip('"') for item in re.findall(r'\s*"[^"]*"|[^,]+', tidy(text)[1:-1])]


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
