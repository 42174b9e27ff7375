"""Codes that stand for no answer, and blanks that stand for zero."""

from dataclasses import replace

import numpy as np

from supertopics.core.arrays import Array
from supertopics.core.errors import warn
from supertopics.core.options import ReadOptions, spell
from supertopics.core.terminal import counted, listed, shown
from supertopics.tables.cells import cell_text, folded, is_missing
from supertopics.tables.columns.tasks import Shape
from supertopics.tables.table import Column

# What surveys write for "don't know", "refused" and "not asked", also with a minus sign.
_CODES = (77, 88, 97, 98, 99, 777, 888, 997, 998, 999, 9998, 9999, 99999)
_LONGEST_SCALE = 10


def as_instructed(column: Column, options: ReadOptions, notes: list[str]) -> Column:
    """Fill the blanks, and blank the codes, that the options name."""
    cells = column.cells
    if options.fill_blanks is not None:
        blanks = counted(sum(map(is_missing, cells)), "blank cell")
        notes.append(f"Took {blanks} in {shown(column.name)} as {options.fill_blanks}.")
    codes = {_key(code) for code in options.missing or ()} - {"none"}
    coded = [bool(codes & {_key(c), _key(getattr(c, "code", c))}) for c in cells] if codes else []
    if codes:
        found = f"{counted(sum(coded), 'row')} where {shown(column.name)} is"
        notes.append(f"Left unlabelled {found} {listed(options.missing or ())}.")
    if options.fill_blanks is not None:
        cells = [options.fill_blanks if is_missing(cell) else cell for cell in cells]
    if codes:
        cells = [None if is_code else cell for cell, is_code in zip(cells, coded, strict=True)]
    return replace(column, cells=cells)


def suspect_codes(numbers: Array, name: str) -> tuple[Array, bool]:
    """Values that look like codes for no answer, and whether they plainly are."""
    values, counts = np.unique(numbers[np.isfinite(numbers)], return_counts=True)
    conventional = np.isin(np.abs(values), _CODES)
    far = conventional & (np.abs(values) > 5 * np.abs(values[~conventional]).max(initial=0))
    negative = np.isin(values, range(-9, 0)) & (counts > 1)  # A code is used more than once.
    rest = values[~far & ~negative]
    if len(rest) < 2 or rest[0] < 0:
        return (values[far] if (~far).sum() >= 2 else values[:0]), False
    # 8 and 9 are codes beyond a shorter scale, with a gap before them.
    beyond = np.isin(values, (8, 9)) & (rest[-1] <= 9) & ~np.isin((6, 7), rest).any()
    scale = Shape.of(numbers[np.isin(numbers, values[~(far | negative | beyond)])], name)
    is_scale = len(scale.values) > 2 and scale.whole and scale.is_scale and not scale.is_count
    # Negative values that run on from 0, or mirror the others, are the lower end of the range.
    runs_on = np.isin((-1, 0), values).all() and (not is_scale or -2 in values)
    mirrored = negative.sum() > 3 or np.isin(-rest[rest > 0][-1:], values).any()
    codes = far | (beyond & is_scale) | (negative & (scale.whole and not (runs_on or mirrored)))
    short = len(rest) > 2 and rest[-1] <= _LONGEST_SCALE and not scale.is_count
    return values[codes], bool(is_scale or (short and (codes == far).all()))


def without_codes(numbers: Array, name: str, options: ReadOptions, notes: list[str]) -> Array:
    """Blank what plainly means no answer, and warn of what may."""
    codes, plain = suspect_codes(numbers, name)
    if options.missing or not len(codes):
        return numbers
    coded = np.isin(numbers, codes)
    rest = numbers[~coded]
    found = (
        f"{shown(name)} is {listed(map(cell_text, codes), quoted=False)} in "
        f"{counted(int(coded.sum()), 'row')}, beside values from {np.nanmin(rest):g} to "
        f"{np.nanmax(rest):g}."
    )
    if plain:
        notes.append(
            f"{found} Took that as no answer, and left those rows unlabelled. "
            f"{spell('missing', 'none')} keeps them."
        )
        return np.where(coded, np.nan, numbers)
    named = spell("missing", ",".join(map(cell_text, codes)))
    warn(f"{found} If that means no answer, give {named}: it now counts as a number.")
    return numbers


def warn_of_blank_zeros(column: Column, numbers: Array) -> None:
    """Some exports write nothing for a count of 0, which leaves only the rest to learn from."""
    shape, blanks = Shape.of(numbers, column.name), sum(map(is_missing, column.cells))
    from_one = len(shape.values) > 2 and shape.values[0] == 1 and shape.whole
    if from_one and blanks >= 0.02 * len(numbers) and shape.is_count:
        warn(
            f"No count in {shown(column.name)} is 0, and {counted(blanks, 'cell')} of "
            f"{len(numbers):,} are blank, which leaves them unlabelled. If a blank means 0, give "
            f"{spell('fill_blanks', 0)}."
        )


def _key(value: object) -> str:
    """Equal for -1, "-1.0" and "−1"."""
    text = folded(cell_text(value)).replace("−", "-")
    try:
        return cell_text(float(text)) or text
    except ValueError:
        return text
