"""Codes and markers that stand for no answer, and blanks that stand for zero."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import sklearn

from supertopics.core.arrays import Array
from supertopics.core.errors import InputError, warn
from supertopics.core.notes import Note, caution, detail, notice
from supertopics.core.options import ReadOptions, spell
from supertopics.core.terminal import counted, listed, shown
from supertopics.tables.cells import NO_VALUE, cell_text, is_missing, nulls_among
from supertopics.tables.columns.scales import answer_key, answer_keys
from supertopics.tables.columns.tasks import Shape
from supertopics.tables.table import Column

# What surveys write for "don't know", "refused" and "not asked", also with a minus sign.
_CODES = (66, 77, 88, 95, 96, 97, 98, 99, 666, 777, 888, 996, 997, 998, 999, 9998, 9999, 99999)
_LONGEST_SCALE = 10
_USUAL_TOPS = (5, 7, 10)
# Beside programs' nulls. A group may be called so, but a label is then no label.
_NOT_APPLICABLE = frozenset({"N/A", "n/a", "N/a", "N.A.", "n.a.", "(blank)"})
_NULL_SIGNS = frozenset({".", "?", "-", "--", "–", "—"})
# Among labels that are mostly such codes, NA is one too.
_PLACE = re.compile(r"(?!NO|OK)[A-Z]{2}|EMEA|APAC|APJ|LATAM|AMER|ANZ|MEA|MENA|EUR|ROW")
_MOST_TEXTS, _TEXT_LENGTH, _LEAST_ROWS = 3000, 1000, 5


def as_instructed(column: Column, options: ReadOptions, notes: list[Note]) -> Column:
    """Fill the blanks, and blank the codes, that the options name."""
    cells = column.cells
    if options.fill_blanks is not None:
        notes.append(
            detail(
                "blanks_filled",
                "Took {n:counted blank cell} in {column:shown} as {value}.",
                n=sum(map(is_missing, cells)),
                column=column.name,
                value=options.fill_blanks,
            )
        )
    codes = {answer_key(code) for code in options.missing or ()} - {"none"}
    coded = [bool(codes & answer_keys(c)) for c in cells] if codes else []
    if codes:
        wording = "Left unlabelled {n:counted row} where {column:shown} is {codes}."
        given = listed(options.missing or ())
        notes.append(detail("codes_given", wording, n=sum(coded), column=column.name, codes=given))
    if options.fill_blanks is not None:
        cells = [options.fill_blanks if is_missing(cell) else cell for cell in cells]
    if codes:
        cells = [None if is_code else cell for cell, is_code in zip(cells, coded, strict=True)]
    return replace(column, cells=cells)


def without_nulls(
    column: Column, options: ReadOptions, notes: list[Note], known: Collection[str] | None
) -> Column:
    """Blank the markers of a gap among labels. `known` are a model's labels, which stay."""
    spellings = column.spellings()
    written = set(spellings) - {""}
    # No option keeps those of `NO_VALUE`, which are blanked as the labels are split.
    nulls = {text for text in nulls_among(written) if text.lower() not in NO_VALUE}
    nulls |= written & (_NOT_APPLICABLE | _NULL_SIGNS)
    labels = written - nulls
    if known is not None:
        nulls -= set(known)
    else:
        if 2 * sum(map(bool, map(_PLACE.fullmatch, labels))) >= len(labels) > 0:
            nulls -= {"NA"}
        if any(not any(map(str.isalnum, label)) for label in labels):
            nulls -= _NULL_SIGNS
        if len(labels) == 1:  # As with "spam" and "-", the marker is the other class.
            return column
    if not nulls or "none" in map(answer_key, options.missing or ()):
        return column
    notes.append(
        notice(
            "null_labels",
            "Took {nulls} in {column:shown} as unlabelled, in {n:counted row}. {option} keeps it "
            "as a label.",
            nulls=listed(sorted(nulls)),
            column=column.name,
            n=sum(text in nulls for text in spellings),
            option=spell("missing", "none"),
        )
    )
    cells = zip(spellings, column.cells, strict=True)
    return replace(column, cells=[None if text in nulls else cell for text, cell in cells])


def suspect_codes(numbers: Array, name: str) -> tuple[Array, bool]:
    """Values that look like codes for no answer, and whether they plainly are."""
    shape = Shape.of(numbers, name)
    values, counts = shape.values, shape.counts
    if shape.stated_range and len(values):
        outside = (values < shape.stated_range[0]) | (values > shape.stated_range[1])
        if 2 * counts[outside].sum() < counts.sum() and outside.sum() <= 4:
            return values[outside], True
    conventional = np.isin(np.abs(values), _CODES)
    far = conventional & (np.abs(values) > 5 * np.abs(values[~conventional]).max(initial=0))
    far |= _slips(shape, far)
    # A code is used more than once, unless no 0 joins it to the scale.
    negative = np.isin(values, range(-9, 0)) & ((counts > 1) | (0 not in values))
    rest = values[~far & ~negative]
    if len(rest) < 2 or rest[0] < 0:
        return (values[far] if (~far).sum() >= 2 else values[:0]), False
    # 8 and 9 are codes beyond a shorter scale, with a gap before them.
    beyond = np.isin(values, (8, 9)) & (rest[-1] <= 9) & ~np.isin((6, 7), rest).any()
    scale = shape.without(values[far | negative | beyond])
    full = len(scale.values) > 2 and scale.whole and not (scale.is_count or scale.named_quantity)
    short_rating = full and scale.named_amount and scale.dense and scale.values[0] in (0, 1)
    is_scale = full and (scale.is_scale or (short_rating and scale.values[-1] <= 4))
    # Negative values that run on from 0, or mirror the others, are the lower end of the range.
    runs_on = np.isin((-1, 0), values).all() and (not is_scale or (-2 in values and rest[-1] < 10))
    mirrored = negative.sum() > 3 or np.isin(-rest[rest > 0][-1:], values).any()
    codes = far | (beyond & is_scale) | (negative & (scale.whole and not (runs_on or mirrored)))
    short = len(rest) > 2 and rest[-1] <= _LONGEST_SCALE
    short = short and not (scale.is_count or scale.named_quantity)
    return values[codes], bool(is_scale or (short and (codes == far).all()))


def _slips(shape: Shape, codes: Array) -> Array:
    """Rare values far beyond a scale whose top is well used, such as 44 typed for 4."""
    slips = (shape.values > _LONGEST_SCALE) & ~codes
    scale = shape.without(shape.values[slips | codes])
    if not (_may_be_rating(scale) and scale.is_scale) or scale.is_count:
        return slips & False
    top, rows = scale.values[-1], shape.counts[slips].sum()
    rare = rows <= min(scale.counts[-1] / 5, max(1, 0.01 * scale.counts.sum()))
    return np.asarray(slips & (rare and top in _USUAL_TOPS and all(shape.values[slips] > 2 * top)))


def without_codes(
    numbers: Array,
    name: str,
    options: ReadOptions,
    notes: list[Note],
    texts: Sequence[str] | None,
    sure: Sequence[float],
) -> Array:
    """Blank what plainly means no answer, and warn of what may.

    A later wave comes without `texts`. The `sure` values are known to be on the scale.
    """
    if options.missing:
        return numbers
    codes, plain = suspect_codes(numbers, name)
    known = [point for point in (options.scale or {}).values() if point is not None]
    codes = np.setdiff1d(codes, [*known, *sure])
    if plain or not len(codes):
        rest = np.where(np.isin(numbers, codes), np.nan, numbers)
        if known:
            codes = np.union1d(codes, _beyond_known(Shape.of(rest, name), known))
        elif texts is not None and not np.isin(rest[np.isfinite(rest)], sure).all():
            codes = np.union1d(codes, _near_codes(rest, name, texts))
        codes, plain = np.setdiff1d(codes, sure), True
    if not len(codes):
        return numbers
    found = _found(numbers, codes, name)
    if plain:
        wording = (
            "{found} Took that as no answer, and left those rows unlabelled. {option} keeps them."
        )
        notes.append(
            notice("no_answer_codes", wording, found=found, option=spell("missing", "none"))
        )
        return np.where(np.isin(numbers, codes), np.nan, numbers)
    wording = "{found} If that means no answer, give {option}: it now counts as a number."
    option = spell("missing", ",".join(map(cell_text, codes)))
    warn(caution("code_as_number", wording, found=found, option=option))
    return numbers


def _found(numbers: Array, codes: Array, name: str) -> str:
    coded = np.isin(numbers, codes)
    rest = numbers[~coded & np.isfinite(numbers)]
    beside = f", beside values from {rest.min():g} to {rest.max():g}" if len(rest) else ""
    rows = counted(int(coded.sum()), "row")
    return f"{shown(name)} is {listed(map(cell_text, codes), quoted=False)} in {rows}{beside}."


def _may_be_rating(shape: Shape) -> bool:
    if len(shape.values) < 3 or not shape.whole:
        return False
    return not (shape.named_count or shape.named_quantity or shape.stated_range)


def _beyond_known(shape: Shape, known: list[float]) -> Array:
    """What a later wave has beside a scale of which the fit saw both ends."""
    low, high = min(known), max(known)
    if not _may_be_rating(shape) or (low, high) not in ((1, 5), (1, 7), (0, 10), (1, 10)):
        return np.empty(0)
    outside = (shape.values < (0 if high == 10 else 1)) | (shape.values > high)
    few = 3 * shape.counts[outside].sum() < shape.counts.sum()
    return np.asarray(shape.values[outside & few])


def _near_codes(numbers: Array, name: str, texts: Sequence[str]) -> Array:
    """Codes that could pass for points of a longer scale, such as 0, 6 or 7 beside 1 to 5."""
    shape, codes = Shape.of(numbers, name), np.empty(0)
    if not _may_be_rating(shape) or shape.values[0] not in (0, 1, 2):
        return codes
    values, counts = shape.values, shape.counts
    for top in (4, *_USUAL_TOPS)[::-1]:
        on, beyond = values <= top, values > top
        rest, rows = shape.without(values[beyond]), counts[beyond].sum()
        if not 1 <= beyond.sum() <= 2 or on.sum() < top - 1 or 3 * rows > counts.sum():
            continue
        if rest.is_count or (top == 4 and values[beyond][0] == 5):
            continue
        # On a longer scale, the point between would be about as common as its neighbours.
        between = np.sqrt(counts[on][-1] * counts[beyond].max())
        hole = values[beyond][0] > values[on][-1] + 1 and between >= 6 and counts[on][-1] >= 5
        fits = _texts_fit(numbers, values[beyond], texts)
        if fits is False or (fits is None and hole and top in values and top != 4):
            codes = values[beyond]
            break
        if fits is None and hole and top != 4 and rows >= 2 * _LEAST_ROWS:
            named = ",".join(map(cell_text, values[beyond]))
            raise InputError(
                f"{_found(numbers, values[beyond], name)} It is never {top}, so that may be a "
                f"code for no answer. If so, give {spell('missing', named)}; if it is on the "
                f"scale, give {spell('missing', 'none')}."
            )
    rest = shape.without(codes)
    if values[0] == 0 and rest.values[-1] in (5, 7) and 3 * counts[0] < counts.sum():
        answers = np.where(np.isin(numbers, codes), np.nan, numbers)
        if _texts_fit(answers, values[:1], texts) is False:
            return np.append(0.0, codes)
    return codes


def _texts_fit(numbers: Array, suspects: Array, texts: Sequence[str]) -> bool | None:
    """Whether the texts with these values read like the end of the scale that they lie beyond.

    Those who gave no rating write like anyone else. None if the texts don't tell.
    """
    pairs = zip(texts, numbers.tolist(), strict=False)
    rows = sorted({(text[:_TEXT_LENGTH], n) for text, n in pairs if text and n == n})
    rows = rows[:: 1 + len(rows) // _MOST_TEXTS]
    values = np.array([n for _, n in rows])
    suspect = np.isin(values, suspects)
    if suspect.sum() < _LEAST_ROWS or (~suspect).sum() < 10 * _LEAST_ROWS:
        return None
    values *= np.sign(suspects[0] - np.median(values[~suspect]))
    values = values.clip(max=values[~suspect].max())
    words = sklearn.feature_extraction.text.HashingVectorizer(
        token_pattern=r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+", n_features=2**15, binary=True
    ).transform([text for text, _ in rows])
    said = sklearn.model_selection.cross_val_predict(
        sklearn.linear_model.Ridge(solver="lsqr"),
        words,
        values,
        cv=sklearn.model_selection.KFold(5, shuffle=True, random_state=0),
    )
    own, usual = said[suspect], said[~suspect]
    end = said[~suspect & (values >= np.sort(values[~suspect])[-3 * _LEAST_ROWS])]

    def clearly_above(first: Array, second: Array) -> bool:
        error = said.std() * np.sqrt(1 / len(first) + 1 / len(second))
        return bool(first.mean() - second.mean() > 3 * error)

    if own.mean() > (usual.mean() + end.mean()) / 2:
        return True if clearly_above(own, usual) else None
    return False if clearly_above(end, own) and clearly_above(end, usual) else None


def warn_of_blank_zeros(column: Column, numbers: Array) -> None:
    """Some exports write nothing for 0, which leaves only the rest to learn from."""
    shape, blanks = Shape.of(numbers, column.name), sum(map(is_missing, column.cells))
    if len(shape.values) <= 2 or not shape.whole or 0 in shape.values or not blanks:
        return
    low, high = shape.values[[0, -1]]
    common = blanks >= 0.02 * len(numbers)
    if shape.stated_range:
        has_zero = shape.stated_range[0] <= 0
    elif low == 1 and high == 10 and not shape.is_count:
        has_zero = common or re.search(r"\b(nps|recommend)", shape.words) is not None
    else:
        has_zero = common and ((low == 1 and shape.is_count) or {-1, 1} <= set(shape.values))
    if has_zero:
        warn(
            caution(
                "blank_zeros",
                "No value of {column:shown} is 0, and {n:counted cell} of {n_rows:,} are blank, "
                "which leaves them unlabelled. If a blank means 0, give {option}.",
                column=column.name,
                n=blanks,
                n_rows=len(numbers),
                option=spell("fill_blanks", 0),
            )
        )
