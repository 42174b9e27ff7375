"""What is to be predicted, and whether that is a class, a number or several labels."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from supertopics.core import targets
from supertopics.core.arrays import Array
from supertopics.core.errors import InputError
from supertopics.core.labels import Task, object_array
from supertopics.core.options.reading import DETECT, ReadOptions
from supertopics.core.targets import KINDS, Target
from supertopics.core.terminal import listed, shown
from supertopics.tables.cells import GAP_WORDS, cell_text, folded, tidy
from supertopics.tables.columns.label_sets import (
    SEPARATOR,
    LabelLists,
    holds_lists,
    labels_of_columns,
    separator_hint,
    split_labels,
    typed_labels,
)
from supertopics.tables.columns.numbers import Numbers, parse_numbers
from supertopics.tables.table import Column, table_of_frame

_ASKED = "it was asked for"
_MAX_CODES = 20
_MISSING_CODES = (77, 88, 97, 98, 99, 888, 998, 999, 9999)
_MARKS = ("0", "1", "True", "False", "")
_RATING_SCALES = ((1, 5), (0, 5), (1, 7), (1, 10), (0, 10), (-2, 2), (-3, 3))
_CODE_NAME = re.compile(r"\b(class|category|cat|code|type|topic|cluster|group|intent|id)\b")
_AMOUNT_NAME = re.compile(
    r"\b(stars?|ratings?|scores?|nps|csat|count|number|price|amount|age|years?|days|hours|minutes"
    r"|votes|likes|points)\b"
)


def target_from_values(
    values: Any, *, name: str = "target", task: str = "auto", options: ReadOptions = DETECT
) -> tuple[Target, list[str]]:
    """The target and its notes, from one value or list of labels per row, or a 0/1 matrix."""
    if sparse.issparse(values):
        values = values.toarray()
    if isinstance(values, list | tuple) and _is_indicator(values):
        values = np.array(values, dtype=object)
    if getattr(values, "ndim", 1) == 2 and values.shape[1] > 1:
        table = table_of_frame(pd.DataFrame(values).reset_index(drop=True), name, "")
        columns = [table.column(label) for label in table.names]
    else:
        columns = [Column.of_values(values, name)]
    notes: list[str] = []
    return parse_target(columns, task, options, notes), notes


def parse_target(
    columns: Sequence[Column], task: str, options: ReadOptions, notes: list[str]
) -> Target:
    if task != "auto" and task not in KINDS:
        raise InputError(f"--task must be one of {listed(['auto', *KINDS])}, not {shown(task)}.")
    if task in KINDS and (kind := KINDS[task]).family != task:
        read = parse_target(columns, kind.family, options, notes)
        return kind.of(read.values, read.name, read.reason)
    if len(columns) == 1:
        target = _from_column(columns[0], task, options, notes)
    elif task in ("auto", "multilabel"):
        name = listed((column.name for column in columns), quoted=False)
        lists = labels_of_columns(columns, options.label_separator)
        target = _several_labels(name, lists, f"it has {len(columns)} columns", notes)
    else:
        raise InputError(f"--task {task} takes one target column, not {len(columns)}.")
    _require_variety(target)
    return target


def _from_column(column: Column, task: str, options: ReadOptions, notes: list[str]) -> Target:
    if task == "number":
        numbers = parse_numbers(column, options.decimal, units=True)
        if numbers.strays.total() > numbers.count:
            raise InputError(
                f"--task number needs numbers, but {shown(column.name)} mostly holds words such as "
                f"{column.cite(next(iter(numbers.strays)))}. Give --task class, or another column."
            )
        return _number(column, numbers, _ASKED, notes)
    lists = split_labels(column, options.label_separator)
    several = any(labels is not None and len(labels) != 1 for labels in lists)
    if task == "multilabel":
        return _several_labels(column.name, lists, _ASKED, notes)
    if task == "auto" and holds_lists(column):
        return _several_labels(column.name, lists, "its cells hold lists of labels", notes)
    if task == "auto" and several:
        separator = shown(options.label_separator or SEPARATOR)
        notes.append(f"Split {shown(column.name)} at {separator}. --task class keeps cells whole.")
        return _several_labels(column.name, lists, "some cells hold several labels", notes)
    if several:
        for row, (cell, labels) in enumerate(zip(column.cells, lists, strict=True)):
            if labels is not None and len(labels) != 1 and not isinstance(cell, str):
                raise InputError(
                    f"--task class needs one label per row, but {column.place(row)} of "
                    f"{shown(column.name)} has {len(labels)}. Give --task multilabel."
                )
        lists = [
            None if x is None else [cell_text(c)] for c, x in zip(column.cells, lists, strict=True)
        ]
    written = [labels[0] if labels else "" for labels in lists]
    if task == "class":
        return _classes(column, written, _ASKED, notes)
    return _by_content(column, written, options, notes)


def _by_content(
    column: Column, written: list[str], options: ReadOptions, notes: list[str]
) -> Target:
    distinct = {folded(text) for text in set(written)} - {""}
    if len(distinct - GAP_WORDS) == 2 and len(distinct) == 2:
        return _classes(column, written, "it has two values", notes)
    if sum(bool(re.fullmatch(r"0\d+", text)) for text in distinct) > 0.05 * len(distinct):
        return _classes(column, written, "its values are codes with leading zeros", notes)
    numbers = parse_numbers(column, options.decimal)
    values = np.unique(numbers.values[np.isfinite(numbers.values)])
    if numbers.count and numbers.has_few_strays:
        task, reason = _task_of_numbers(values, numbers, column.name)
        if task == "number":
            return _number(column, numbers, reason, notes)
        if not numbers.strays:
            return _classes(column, written, reason, notes)
        notes.append(f"Kept {listed(numbers.strays)} as classes beside the numbers.")
    elif len(values) > _MAX_CODES and numbers.count > numbers.strays.total():
        raise InputError(
            f"{shown(column.name)} holds {numbers.count:,} numbers and {numbers.strays.total():,} "
            f"other values, such as {column.cite(next(iter(numbers.strays)))}. Give --task number "
            "to leave those rows unlabelled, or --task class to make every value a class."
        )
    return _classes(column, written, "its values are names", notes)


def _task_of_numbers(values: Array, numbers: Numbers, name: str) -> tuple[Task, str]:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]", " ", name).lower()
    low, high = values[0], values[-1]
    if len(values) <= 2:
        return "class", "it has two values"
    if numbers.measured:
        return "number", "its values are amounts"
    if (values != np.round(values)).any():
        return "number", "its values have decimals"
    span = f"whole numbers from {low:.0f} to {high:.0f}"
    if _AMOUNT_NAME.search(words):
        return "number", f"it holds {span} and is named like a rating or an amount"
    if _CODE_NAME.search(words):
        return "class", f"it holds {span} and is named like a code"
    in_stars = low >= 1 and high == 5
    named_label = re.search(r"\blabels?\b", words) is not None
    is_scale = (low, high) in _RATING_SCALES and len(values) >= 0.8 * (high - low + 1)
    if in_stars or (is_scale and not named_label):
        return "number", f"it holds {span}, like a rating"
    repeats = numbers.count >= 2 * len(values)
    if repeats and (len(values) <= _MAX_CODES or (named_label and high - low <= len(values))):
        return "class", f"its {len(values)} whole numbers look like codes"
    return "number", f"it holds {len(values):,} different {span}"


def _number(column: Column, numbers: Numbers, reason: str, notes: list[str]) -> Target:
    notes += numbers.notes + numbers.stray_notes(column, "unlabelled")
    notes += _missing_code_notes(column, numbers.values)
    return targets.Numbers.of(numbers.values, column.name, reason)


def _missing_code_notes(column: Column, values: Array) -> list[str]:
    """Surveys write -99 or 999 for "no answer", which would swamp a short scale."""
    distinct = np.unique(values[np.isfinite(values)])
    is_code = np.isin(np.abs(distinct), _MISSING_CODES)
    scale = distinct[~is_code]
    codes = distinct[is_code & (np.abs(distinct) > 5 * np.abs(scale).max(initial=0))]
    if len(scale) < 2 or len(codes) == 0:
        return []
    return [
        f"{shown(column.name)} holds {listed(codes.astype(int).tolist(), quoted=False)} beside "
        f"values from {scale[0]:g} to {scale[-1]:g}. If that means no answer, blank those cells: "
        "they now count as numbers."
    ]


def _classes(column: Column, written: list[str], reason: str, notes: list[str]) -> Target:
    distinct = {text: folded(text) for text in dict.fromkeys(written) if text}
    gaps = [text for text, key in distinct.items() if key in GAP_WORDS]
    others = set(distinct.values()) - GAP_WORDS
    coded = all(re.fullmatch(r"[-+]?[\d.,]+|true|false", key) for key in others)
    if gaps and coded and len(others) > 1:
        # Among codes "NA" is a gap, but one who asks for classes may well mean "None".
        gaps = [text for text in gaps if reason != _ASKED or distinct[text] != "none"]
        written = ["" if text in gaps else text for text in written]
        notes += [f"Took {listed(gaps)} in {shown(column.name)} as unlabelled."] if gaps else []
    elif gaps:
        notes.append(f"Kept {listed(gaps)} as a class. Only a blank cell is unlabelled.")
    filled = [text for text in written if text]
    count = len(set(distinct.values()))
    if len(filled) >= 10 and count > 0.85 * len(filled):
        raise InputError(
            f"{shown(column.name)} has {count:,} different values in {len(filled):,} rows, such as "
            f"{shown(filled[0])}, so it is probably an id or free text and not a target. Give "
            "--target a column of categories or numbers; an id goes to --id."
        )
    labels = typed_labels(filled, column.name, notes)
    notes += separator_hint({tidy(text) for text in labels})
    return targets.Classes.of(object_array([labels.get(t) for t in written]), column.name, reason)


def _several_labels(name: str, lists: LabelLists, reason: str, notes: list[str]) -> Target:
    labels = typed_labels((text for row in lists for text in row or ()), name, notes)
    rows = [None if row is None else sorted({labels[text] for text in row}) for row in lists]
    return targets.LabelSets.of(object_array(rows), name, reason)


def _require_variety(target: Target) -> None:
    values = target.values[~pd.isna(target.values)].tolist()
    distinct = {x for row in values for x in row} if target.task == "multilabel" else set(values)
    if not distinct:
        raise InputError(
            f"The target {shown(target.name)} has no label in any row. Label some rows, or find "
            "topics without a target: --model etm, ecrtm or prodlda."
        )
    if len(distinct) == 1 and target.task != "multilabel":
        raise InputError(
            f"The target {shown(target.name)} is {shown(cell_text(values[0]))} in every labelled "
            "row, so there is nothing to tell apart. It needs at least two different values; a "
            "blank counts as unlabelled."
        )


def _is_indicator(rows: Sequence[Any]) -> bool:
    return (
        all(isinstance(row, list | tuple | np.ndarray) for row in rows)
        and len({len(row) for row in rows}) == 1
        and all(not isinstance(x, str) and cell_text(x) in _MARKS for row in rows for x in row)
    )
