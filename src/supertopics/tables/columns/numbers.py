"""Numbers as people write them, with the decimal mark judged from the whole column."""

import math
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from supertopics.core.arrays import Array
from supertopics.core.errors import InputError
from supertopics.core.notes import Note, Quote, detail, notice
from supertopics.core.options import spell
from supertopics.core.terminal import listed, shown
from supertopics.tables.cells import GAP_WORDS, folded
from supertopics.tables.columns.scale_words import is_no_answer
from supertopics.tables.columns.scales import numbered_scale
from supertopics.tables.table import Column

_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₽₩₺₪฿]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|kr\.?|zł|Kč|元|円)"
_NUMBER = re.compile(
    rf"(?P<sign>[-+]?) ?(?P<before>{_CURRENCY})? ?(?P<inner_sign>[-+]?)"
    r"(?P<digits>\d{1,3}(?:[ '’]\d{3})+(?:[.,]\d+)?|\d[\d.,]*|[.,]\d+)"
    r"(?P<exponent>[eE][-+]?\d{1,3})?"
    rf"(?P<last_sign>-?)(?: ?(?P<after>%|{_CURRENCY})| (?P<unit>[^\W\d]{{1,12}}))?"
)
_STARS = r"(?: ?(?:stars?|stern(?:en?)?|sterren|étoiles?|estrell?as?|stell[ae]|[星★⭐]\ufe0f?))"
# "4 stars", "Rated 4 out of 5 stars", "4/5".
_RATING = re.compile(
    r"(?:(?:rated|rating|score):? )?(\d\d?(?:[.,]\d)?)"
    rf"(?:{_STARS}|(?: (?:out of|of|von|van|sur|su|de) | ?/ ?)(?P<top>5|10){_STARS}?)\.?",
    re.IGNORECASE,
)
_DRAWN_STARS = re.compile(r"(?:[★⭐🌟]\ufe0f? ?){1,10}½?(?: ?[☆✩]){0,9}")
_DURATION = re.compile(r"(?:(\d{1,5}) days?,? )?(\d{1,6}):([0-5]\d):([0-5]\d(?:\.\d+)?)")
# The digits under each decimal mark. Groups of two are the Indian lakh and crore.
_GRAMMARS = {
    ".": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:,\d{2,3})*,\d{3})(?:\.\d*)?"),
    ",": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d+)?"),
}


class _Written(NamedTuple):
    negative: bool
    digits: str
    exponent: str
    symbol: str
    unit: str

    def value(self, mark: str, *, as_share: bool = False) -> float | None:
        if not _GRAMMARS[mark].fullmatch(self.digits):
            return None
        plain = self.digits.replace("," if mark == "." else ".", "").replace(",", ".")
        exponent = int(self.exponent[1:] or 0) - (2 if as_share and self.symbol == "%" else 0)
        value = float(f"{'-' * self.negative}{plain}e{exponent}")
        return value if math.isfinite(value) else None


@dataclass(frozen=True)
class Numbers:
    """A column read as numbers.

    Attributes
    ----------
    values : (rows,) float64, NaN where the cell is blank or no number
    gaps, strays : how often each word for a gap, and each other word, stands in the column
    measured : whether a currency, a percent sign or a unit shows that these are not codes
    """

    values: Array
    gaps: Counter[str]
    strays: Counter[str]
    measured: bool
    notes: list[Note]

    @property
    def count(self) -> int:
        """How many cells are numbers."""
        return int(np.isfinite(self.values).sum())

    @property
    def has_few_strays(self) -> bool:
        """Whether words are so rare that the column is one of numbers."""
        strays = self.strays.total()
        return self.count >= 9 * strays or (strays <= 3 and self.count >= 3 * strays)

    def stray_notes(self, column: Column, treated_as: str) -> list[Note]:
        """A note that names the words among the numbers."""
        words = self.strays + self.gaps
        if not words:
            return []
        cited = [column.cite(word) for word in list(words)[:5]] + list(words)[5:]
        return [
            notice(
                "not_numbers",
                "{column:shown} has no number in {n:counted row}, taken as {treated_as}"
                "{cells:: %s}.",
                column=column.name,
                n=words.total(),
                treated_as=treated_as,
                cells=Quote(listed(cited, quoted=False)),
            )
        ]


def parse_numbers(column: Column, decimal: str | None, *, units: bool = False) -> Numbers:
    """`units` lets a word such as "kg" follow the numbers; many distinct values allow it too."""
    notes: list[Note] = []
    # Captions on only some values, such as a scale's ends, leave it a column of numbers.
    if (scale := numbered_scale(column)) and scale.among_numbers:
        column, notes = scale.column, scale.notes()
    spellings = column.spellings()
    # A value that the format stores as a number needs no decimal mark to be chosen for it.
    native = [
        isinstance(cell, int | float | np.number | Decimal) and not isinstance(cell, bool)
        for cell in column.cells
    ]
    counts = Counter(s for s, stored in zip(spellings, native, strict=True) if s and not stored)
    written = {text: parts for text in counts if (parts := _split(text))}
    written = _with_one_unit(written, allowed=units or len(written) > 20)
    others = [text for text in counts if text not in written and folded(text) not in GAP_WORDS]
    any_bare = written or any(s and stored for s, stored in zip(spellings, native, strict=True))
    hours = {} if any_bare else _hours(others)
    spelled_out = hours or _ratings(others)
    if spelled_out:
        text, value = next(iter(spelled_out.items()))
        wording = "Read {cell:shown} in {column:shown} as {value:g}"
        wording += ", in hours." if hours else "."
        notes.append(detail("spelt_numbers", wording, cell=text, column=column.name, value=value))
    mostly_words = 2 * sum(counts[text] for text in written) < counts.total() - sum(native)
    mark = decimal or ("." if mostly_words else _decimal_mark(written, column, notes))
    as_share = _percent_is_share(written, mark, column, notes)
    parsed = {text: parts.value(mark, as_share=as_share) for text, parts in written.items()}
    parsed |= spelled_out
    values = np.array(
        [
            float(s or "nan") if stored else parsed.get(s)
            for s, stored in zip(spellings, native, strict=True)
        ],
        dtype=float,
    )
    words = Counter(spellings[row] for row in np.flatnonzero(~np.isfinite(values)))
    del words[""]
    values[~np.isfinite(values)] = np.nan
    gaps = Counter({word: count for word, count in words.items() if _is_gap(word)})
    currencies = {parts.symbol for parts in written.values()} - {"", "%"}
    if len(currencies) > 1:
        wording, signs = "{column:shown} mixes {signs}; none is converted.", sorted(currencies)
        notes.append(notice("mixed_currencies", wording, column=column.name, signs=listed(signs)))
    measured = any(parts.symbol or parts.unit for parts in written.values())
    measured |= bool(spelled_out) and not any_bare
    return Numbers(values, gaps, words - gaps, measured, notes)


def _is_gap(word: str) -> bool:
    return folded(word) in GAP_WORDS or is_no_answer(word)


def _ratings(texts: list[str]) -> dict[str, float]:
    matches = list(filter(None, map(_RATING.fullmatch, texts)))
    if len({found["top"] for found in matches} - {None}) > 1:
        return {}
    drawn = filter(_DRAWN_STARS.fullmatch, texts)
    stars = {text: sum(map(text.count, "★⭐🌟")) + text.count("½") / 2 for text in drawn}
    return stars | {found[0]: float(found[1].replace(",", ".")) for found in matches}


def _hours(texts: list[str]) -> dict[str, float]:
    """Durations such as 26:30:00. With two parts, they could be hours or minutes."""
    hours = {}
    for found in filter(None, map(_DURATION.fullmatch, texts)):
        days, whole, minutes, seconds = map(float, found.groups("0"))
        hours[found[0]] = 24 * days + whole + minutes / 60 + seconds / 3600
    return hours


def _split(text: str) -> _Written | None:
    if len(text) > 60:
        return None
    if not text.isascii():
        text = unicodedata.normalize("NFKC", re.sub("[−–]", "-", text.replace("²", "?")))
    bracketed = text.startswith("(") and text.endswith(")")
    found = _NUMBER.fullmatch(text[1:-1] if bracketed else text)
    if found is None:
        return None
    return _Written(
        negative=bracketed or "-" in (found["sign"], found["inner_sign"], found["last_sign"]),
        digits=re.sub("[ '’]", "", found["digits"]),
        exponent=found["exponent"] or "",
        symbol=found["before"] or found["after"] or "",
        unit=(found["unit"] or "").lower().removesuffix("s") or (found["unit"] or ""),
    )


def _with_one_unit(written: dict[str, _Written], allowed: bool) -> dict[str, _Written]:
    """A unit counts where most numbers carry it. "3 days" among hours stays a stray word."""
    usual = Counter(parts.unit for parts in written.values()).most_common(1)
    kept = {"", usual[0][0]} if usual and allowed else {""}
    return {text: parts for text, parts in written.items() if parts.unit in kept}


def _decimal_mark(written: dict[str, _Written], column: Column, notes: list[Note]) -> str:
    only: dict[str, list[str]] = {".": [], ",": []}
    either = []
    for text, parts in written.items():
        marks = [mark for mark, grammar in _GRAMMARS.items() if grammar.fullmatch(parts.digits)]
        if len(marks) == 1:
            only[marks[0]].append(text)
        elif marks and not parts.digits.isdecimal():
            either.append(text)
    fewer, more = sorted(only, key=lambda mark: len(only[mark]))
    if len(only[fewer]) > 0.1 * len(only[more]):
        raise InputError(
            f"{shown(column.name)} mixes decimal points, as in {column.cite(only['.'][0])}, with "
            f"decimal commas, as in {column.cite(only[','][0])}. Write them one way, or give "
            f"{spell('decimal')} to leave the others out."
        )
    if only[more]:
        return more
    if not either:
        return "."
    example = written[either[0]]
    # Hundreds without a separator beside "1,234" are what grouped thousands look like.
    has_hundreds = any(p.digits.isdecimal() and len(p.digits) == 3 for p in written.values())
    in_english = example.symbol in ("$", "£", "¥")
    by_habit = not column.among_semicolons and has_hundreds == ("," in example.digits)
    if not (in_english or by_habit):
        raise InputError(
            f"In {shown(column.name)}, {column.cite(either[0])} may have decimals or thousands. "
            f"Give {spell('decimal', '.')} if a point marks the decimals, or "
            f"{spell('decimal', ',')} if a comma does."
        )
    notes.append(
        notice(
            "decimal_mark_guessed",
            "Read {cell:shown} in {column:shown} as {value:g}. If a comma marks the decimals, "
            "give {option}.",
            cell=either[0],
            column=column.name,
            value=example.value("."),
            option=spell("decimal", ","),
        )
    )
    return "."


def _percent_is_share(
    written: dict[str, _Written], mark: str, column: Column, notes: list[Note]
) -> bool:
    """45% is 0.45, as a spreadsheet stores it, unless other cells say 45 without the sign."""
    example = next((text for text, parts in written.items() if parts.symbol == "%"), None)
    if example is None:
        return False
    as_share = all(p.symbol == "%" or abs(p.value(mark) or 0) <= 1 for p in written.values())
    value = written[example].value(mark, as_share=as_share)
    if value is not None:
        wording = "Read percentages in {column:shown} so that {cell} is {value:g}."
        notes.append(detail("percentages", wording, column=column.name, cell=example, value=value))
    return as_share
