"""The columns that describe a document: its id, its group, its controls and its weight."""

from collections import Counter

import numpy as np
import pandas as pd

from supertopics.core.arrays import Array, effective_size
from supertopics.core.errors import InputError, warn
from supertopics.core.labels import object_array
from supertopics.core.notes import Note, Quote, caution, detail, notice
from supertopics.core.options import ReadOptions, spell
from supertopics.core.terminal import counted, listed, shown
from supertopics.tables.cells import folded, nulls_among
from supertopics.tables.columns.numbers import parse_numbers
from supertopics.tables.table import Column

_BLANK_GROUP = "(blank)"
# A weight so many times the 90th percentile is no weighting scheme's, if only a few rows have one
# (so many, or a hundredth) and they leave under a quarter of the effective base.
_ABSURD, _FEW_ROWS = 20, 19
# No one stands for more people than this, or for a smaller part of one than its inverse.
_MOST_WEIGHT = 1e12
_N_NAMED = 5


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


def parse_weights(column: Column, options: ReadOptions) -> Array:
    """Survey weights. No figure can do without one, so a bad one stops the job."""
    weights = parse_numbers(column, options.decimal).values

    def refuse(rows: Array, fault: str, mend: str) -> None:
        if rows.any():
            n, places = int(rows.sum()), map(column.place, np.flatnonzero(rows)[:_N_NAMED].tolist())
            named = ", ".join(places) + f" and {n - _N_NAMED:,} more" * (n > _N_NAMED)
            raise InputError(
                f"The weight {shown(column.name)} is {fault} in {counted(n, 'row')}: {named}. "
                f"{mend}, or 0 to leave it out of the figures."
            )

    blank = np.array([not text for text in column.spellings()])
    refuse(blank, "blank", "Give each row a weight")
    refuse(np.isnan(weights), "not a number", "Give each row a weight")
    refuse(weights < 0, "negative", "Give each row a positive weight")
    beyond = (weights > _MOST_WEIGHT) | ((weights > 0) & (weights < 1 / _MOST_WEIGHT))
    refuse(beyond, "absurdly far from 1", "Put such a row's weight right")
    if weights.any():
        usual = np.quantile(weights[weights > 0], 0.9, method="lower")
        heavy, squares = weights > _ABSURD * usual, (weights / weights.max()) ** 2
        few = heavy.sum() <= max(_FEW_ROWS, len(weights) / 100)
        refuse(
            heavy & few & (squares[heavy].sum() > 3 * squares[~heavy].sum()),
            f"absurdly large (up to {weights.max():g}, where nine in ten are {usual:g} or less)",
            "Such a row would decide every figure. Put its weight right",
        )
    return weights


def weight_notes(weights: Array, name: str) -> list[Note]:
    """What the weights of a whole corpus come to."""
    if not weights.any():
        raise InputError(
            f"The weight {shown(name)} is 0 in every row. Choose another {spell('weight')} column."
        )
    if len(weights) > _FEW_ROWS and (np.diff(np.sort(weights)) == 1).all():
        raise InputError(
            f"The weight {shown(name)} counts from {weights.min():.0f} to {weights.max():.0f}, as "
            f"an id does. Choose another {spell('weight')} column."
        )
    used = weights[weights > 0]
    effective = effective_size(used)
    sizes = {"n": len(used), "effective": effective, "column": name}
    if effective < len(used) / 4:
        wording = (
            "The weights in {column:shown} are so uneven that {n:,} rows tell as much as "
            "{effective:,.0f}, so intervals will be wide. Consider trimming the largest."
        )
        warn(caution("uneven_weights", wording, **sizes))
    wording = (
        "Weighted by {column:shown}, from {low:.3g} to {high:.3g}: {n:counted row}, with an "
        "effective base of {effective:,.0f}."
    ) + " Left out of the figures: {zero:counted row} of weight 0." * (len(used) < len(weights))
    ends = {"low": used.min(), "high": used.max(), "zero": len(weights) - len(used)}
    return [detail("weights", wording, **sizes, **ends)]
