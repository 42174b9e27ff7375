"""The columns that describe a document: its id, its group and its controls."""

from collections import Counter

import numpy as np
import pandas as pd

from supertopics.core.arrays import Array
from supertopics.core.labels import object_array
from supertopics.core.notes import Note, Quote, detail, notice
from supertopics.core.options import ReadOptions
from supertopics.core.terminal import listed
from supertopics.tables.cells import folded, nulls_among
from supertopics.tables.columns.numbers import parse_numbers
from supertopics.tables.table import Column

_BLANK_GROUP = "(blank)"


def parse_ids(column: Column, notes: list[Note]) -> list[str]:
    """Each id as text that joins back to the source: bytes that are no text go as hexadecimal."""
    ids = column.spellings()
    binary = [cell for cell in column.cells if isinstance(cell, bytes)]
    if not all(cell.decode(errors="surrogateescape").isprintable() for cell in binary):
        ids = [cell.hex() if isinstance(cell, bytes) else "" for cell in column.cells]
        wording = "The ids in {column:shown} are bytes, and are given in hexadecimal."
        notes.append(detail("binary_ids", wording, column=column.name))
    # pandas writes 12 as "12.0" once the column has a gap.
    if all(id.endswith(".0") and id[:-2].isdecimal() for id in ids if id):
        ids = [id[:-2] for id in ids]
    if any(isinstance(cell, float) and abs(cell) > 2**53 for cell in column.cells):
        wording = (
            "The ids in {column:shown} are stored as floating-point numbers too long to be exact. "
            "Export them as text to keep every digit."
        )
        notes.append(notice("inexact_ids", wording, column=column.name))
    if repeated := [id for id, count in Counter(ids).items() if id and count > 1]:
        wording = "Some ids occur more than once{ids:: %s}."
        notes.append(notice("repeated_ids", wording, ids=Quote(listed(repeated, 3))))
    return ids


def _categories(column: Column, notes: list[Note]) -> list[str | None]:
    """Each cell under the first spelling of its value, so "Acme" and "ACME " are one."""
    spellings = column.spellings()
    if nulls := nulls_among(set(spellings)):
        wording, found = "Took {nulls} in {column:shown} as blank.", listed(sorted(nulls))
        notes.append(notice("null_groups", wording, nulls=found, column=column.name))
    first: dict[str, str] = {}
    values = (text for text in dict.fromkeys(spellings) if text and text not in nulls)
    usual = {text: first.setdefault(folded(text), text) for text in values}
    if merged := len(usual) - len(first):
        wording = (
            "Groups in {column:shown} that differ only in case count as one, which merges "
            "{n:counted spelling}."
        )
        notes.append(notice("merged_groups", wording, column=column.name, n=merged))
    return list(map(usual.get, spellings))


def parse_groups(column: Column, notes: list[Note]) -> Array:
    """Each row's group, as text. Blank cells form one."""
    groups = _categories(column, notes)
    if blank := groups.count(None):
        wording = "{column:shown} is blank in {n:counted row}, kept together as one group."
        notes.append(notice("blank_group", wording, column=column.name, n=blank))
    return object_array([group or _BLANK_GROUP for group in groups])


def parse_control(column: Column, options: ReadOptions, notes: list[Note]) -> pd.Series:
    """Numbers with NaN for gaps, or else categories with None."""
    is_code = any(text[:1] == "0" and text[1:].isdecimal() for text in set(column.spellings()))
    if not is_code:
        numbers = parse_numbers(column, options.decimal)
        if numbers.count and numbers.has_few_strays:
            notes += numbers.notes + numbers.stray_notes(column, "gaps")
            return pd.Series(numbers.values, dtype=np.float64)
    return pd.Series(_categories(column, notes), dtype=object)
