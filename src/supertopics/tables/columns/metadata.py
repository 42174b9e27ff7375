"""The columns that describe a document: its id, its group and its controls."""

from collections import Counter

import numpy as np
import pandas as pd

from supertopics.core.arrays import Array
from supertopics.core.labels import object_array
from supertopics.core.options import ReadOptions
from supertopics.core.terminal import counted, listed, shown
from supertopics.tables.cells import folded, nulls_among
from supertopics.tables.columns.numbers import parse_numbers
from supertopics.tables.table import Column

BLANK_GROUP = "(blank)"


def parse_ids(column: Column, notes: list[str]) -> list[str]:
    """Each id as text that joins back to the source: bytes that are no text go as hexadecimal."""
    ids = column.spellings()
    binary = [cell for cell in column.cells if isinstance(cell, bytes)]
    if not all(cell.decode(errors="surrogateescape").isprintable() for cell in binary):
        ids = [cell.hex() if isinstance(cell, bytes) else "" for cell in column.cells]
        notes.append(f"The ids in {shown(column.name)} are bytes, and are given in hexadecimal.")
    # pandas writes 12 as "12.0" once the column has a gap.
    if all(id.endswith(".0") and id[:-2].isdecimal() for id in ids if id):
        ids = [id[:-2] for id in ids]
    if any(isinstance(cell, float) and abs(cell) > 2**53 for cell in column.cells):
        notes.append(
            f"The ids in {shown(column.name)} are stored as floating-point numbers too long to be "
            "exact. Export them as text to keep every digit."
        )
    if repeated := [id for id, count in Counter(ids).items() if id and count > 1]:
        notes.append(f"Some ids occur more than once: {listed(repeated, 3)}.")
    return ids


def _categories(column: Column, notes: list[str]) -> list[str | None]:
    """Each cell under the first spelling of its value, so "Acme" and "ACME " are one."""
    spellings = column.spellings()
    if nulls := nulls_among(set(spellings)):
        notes.append(f"Took {listed(sorted(nulls))} in {shown(column.name)} as blank.")
    first: dict[str, str] = {}
    values = (text for text in dict.fromkeys(spellings) if text and text not in nulls)
    usual = {text: first.setdefault(folded(text), text) for text in values}
    if merged := len(usual) - len(first):
        notes.append(
            f"Groups in {shown(column.name)} that differ only in case count as one, which merges "
            f"{counted(merged, 'spelling')}."
        )
    return list(map(usual.get, spellings))


def parse_groups(column: Column, notes: list[str]) -> Array:
    """Each row's group, as text. Blank cells form one."""
    groups = _categories(column, notes)
    if blank := groups.count(None):
        notes.append(
            f"{shown(column.name)} is blank in {counted(blank, 'row')}, kept together as one group."
        )
    return object_array([group or BLANK_GROUP for group in groups])


def parse_control(column: Column, options: ReadOptions, notes: list[str]) -> pd.Series:
    """Numbers with NaN for gaps, or else categories with None."""
    is_code = any(text[:1] == "0" and text[1:].isdecimal() for text in set(column.spellings()))
    if not is_code:
        numbers = parse_numbers(column, options.decimal)
        if numbers.count and numbers.has_few_strays:
            notes += numbers.notes + numbers.stray_notes(column, "gaps")
            return pd.Series(numbers.values, dtype=np.float64)
    return pd.Series(_categories(column, notes), dtype=object)
