"""Dates and times in their usual spellings."""

import datetime as dt
import re
import unicodedata
import warnings
from collections.abc import Collection

import numpy as np
import pandas as pd

from supertopics.core.arrays import Array
from supertopics.core.errors import InputError
from supertopics.core.options.reading import ReadOptions
from supertopics.core.terminal import shown
from supertopics.tables.numbers import parse_numbers
from supertopics.tables.table import Column

_THREE_PARTS = re.compile(r"(\d{1,4})([-/.]) ?(\d{1,2})\2 ?(\d{1,4})(?!\d)\.?,?(.*)")
_MONTH_YEAR = re.compile(r"(\d{1,2})[-/.](\d{4})")
_YEAR_MONTH = re.compile(r"(\d{4})[-/.m](\d{1,2})")
_DOTTED_MONTH = re.compile(r"\d\d?\.(19|20)\d\d|(19|20)\d\d\.(0?[1-9]|1[0-2])")
_YEAR_FIRST_DIGITS = re.compile(r"((?:19|20)\d\d)(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")
# A spreadsheet drops the zero from 01312024.
_YEAR_LAST_DIGITS = re.compile(r"([0-3]?\d)([0-3]\d)((?:19|20)\d\d)")
_QUARTER = re.compile(r"(?=.*(\d{4}))(?:\d{4}[ -]?)?q([1-4])(?:[ /-]?\d{4})?")
_WEEK = re.compile(r"([12]\d{3})-?w(\d{1,2})")
_MONTHS = {
    "jan": "januar jänner janvier janv enero ene gennaio janeiro januari",
    "feb": "februar février févr febrero febbraio fevereiro februari",
    "mar": "märz mär mrz mars marzo março maart",
    "apr": "avril avr abril abr aprile",
    "may": "mai mayo maggio maio mei",
    "jun": "juni juin junio giugno junho",
    "jul": "juli juillet juil julio luglio julho",
    "aug": "août agosto ago augustus",
    "sep": "septembre septiembre settembre setembro",
    "oct": "oktober okt octobre octubre ottobre outubro",
    "nov": "novembre noviembre novembro",
    "dec": "dezember dez décembre déc diciembre dic dicembre dezembro",
}
_IN_ENGLISH = {word: month for month, words in _MONTHS.items() for word in words.split()}
_ZONES = {
    "utc": "+00:00", "gmt": "+00:00", "cet": "+01:00", "cest": "+02:00", "bst": "+01:00",
    "est": "-05:00", "edt": "-04:00", "cst": "-06:00", "cdt": "-05:00", "mst": "-07:00",
    "mdt": "-06:00", "pst": "-08:00", "pdt": "-07:00", "jst": "+09:00", "kst": "+09:00",
    "wet": "+00:00", "west": "+01:00", "mez": "+01:00", "mesz": "+02:00", "eet": "+02:00",
    "eest": "+03:00", "msk": "+03:00", "sast": "+02:00", "sgt": "+08:00", "hkt": "+08:00",
    "awst": "+08:00", "aest": "+10:00", "aedt": "+11:00", "nzst": "+12:00", "nzdt": "+13:00",
    "brt": "-03:00", "akst": "-09:00", "akdt": "-08:00", "hst": "-10:00",
}  # fmt: skip
_ORDER_WORDS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


def parse_times(column: Column, options: ReadOptions, notes: list[str]) -> Array:
    """datetime64 in UTC, or float64 where the column holds plain numbers such as years."""
    spellings = column.spellings()
    if "" in spellings:
        raise InputError(
            f"The time column {shown(column.name)} is blank in {column.place(spellings.index(''))}"
            ". Every row needs a time: fill it in, or remove the row."
        )
    distinct = dict.fromkeys(spellings)
    cleaned = _dates_like_numbers(distinct)
    if not cleaned and not any(":" in text or _THREE_PARTS.match(text) for text in distinct):
        numbers = parse_numbers(column, options.decimal)
        if numbers.count == len(spellings):
            notes += numbers.notes
            return numbers.values
        if numbers.count > len(spellings) / 2:
            raise _unreadable(column, next(iter(numbers.strays + numbers.gaps)))
    cleaned = cleaned or {text: _cleaned(text) for text in distinct}
    order = options.date_order or _date_order(cleaned, column, notes)
    standard = pd.Series(
        {text: _standard(clean, order) for text, clean in cleaned.items()}, dtype=object
    )
    moments = _moments(standard, "ISO8601")
    unread = np.isnat(moments)
    moments[unread] = _moments(standard[unread], "mixed")  # Names of months, or AM and PM.
    if np.isnat(moments).any():
        raise _unreadable(column, standard.index[np.isnat(moments)][0])
    return np.asarray(moments[standard.index.get_indexer(spellings)])


def _dates_like_numbers(texts: Collection[str]) -> dict[str, str]:
    """As numbers, 2023.10 would come before 2023.9, and 01312024 before 12012023."""
    # With one digit after every point, as in 2023.5, they are decimal years.
    if all(map(_DOTTED_MONTH.fullmatch, texts)) and any(text[-2] != "." for text in texts):
        return {text: text for text in texts}
    for pattern in (_YEAR_FIRST_DIGITS, _YEAR_LAST_DIGITS):
        if all(map(pattern.fullmatch, texts)):
            return {text: pattern.sub(r"\1-\2-\3", text) for text in texts}
    return {}


def _unreadable(column: Column, text: str) -> InputError:
    return InputError(
        f"The time column {shown(column.name)} holds {column.cite(text)}, which cannot be read as "
        "a date. Write dates like 2024-03-31, or check --date-order."
    )


def _cleaned(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).lower()
    text = re.sub(r"[年月년월] ?", "-", text)
    text = re.sub(r"(?:(上午|午前|오전)|下午|午後|오후) ?([\d:]+)", _with_half_of_day, text)
    text = re.sub(r"\b([ap])\. ?m\b\.?", r"\1m", text)
    text = re.sub(r" uhr$|\[[\w/+-]+\]$|^fy ?(?=\d{4})", "", text)
    text = re.sub(r"[日일]", " ", text).strip(" -")
    return re.sub(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]? ", "", text)


def _with_half_of_day(found: re.Match[str]) -> str:
    return f" {found[2]} {'am' if found[1] else 'pm'}"


def _date(found: re.Match[str], order: str) -> dt.date | None:
    first, second, third = found[1], found[3], found[4]
    parts = dict(zip("ymd" if len(first) == 4 else order, (first, second, third), strict=True))
    if len(parts["y"]) not in (2, 4):
        return None
    year = int(parts["y"])
    if len(parts["y"]) == 2:
        year += 2000 if year < 69 else 1900
    try:
        return dt.date(year, int(parts["m"]), int(parts["d"]))
    except ValueError:
        return None


def _date_order(cleaned: dict[str, str], column: Column, notes: list[str]) -> str:
    """The one order in which every date exists."""
    matches = {text: _THREE_PARTS.fullmatch(clean) for text, clean in cleaned.items()}
    dates = {text: found for text, found in matches.items() if found and len(found[1]) < 4}
    if not dates:
        return "ymd"
    orders = list(_ORDER_WORDS)
    for text, found in dates.items():
        possible = [order for order in orders if _date(found, order)]
        if not possible and any(_date(found, order) for order in _ORDER_WORDS):
            raise InputError(
                f"In {shown(column.name)}, {column.cite(text)} cannot be {_ORDER_WORDS[orders[0]]}"
                ", as the dates above it are. Write all dates one way, such as 2024-03-31."
            )
        if not possible:
            raise _unreadable(column, text)
        orders = possible
    for text, found in dates.items():
        if len({_date(found, order) for order in orders}) > 1:
            choices = " or ".join(f"--date-order {o} ({_ORDER_WORDS[o]})" for o in orders)
            raise InputError(
                f"In {shown(column.name)}, {column.cite(text)} can be read in more than one way. "
                f"Give {choices}."
            )
    notes.append(f"Read the dates in {shown(column.name)} {_ORDER_WORDS[orders[0]]}.")
    return orders[0]


def _standard(text: str, order: str) -> str:
    """The date in ISO order where it is in digits, so that no parser is left to guess."""
    text = re.sub(r"(?<=[\dm]) ?([a-z]{3,4})$", lambda z: _ZONES.get(z[1], z[0]), text)
    text = re.sub(r"(?:gmt|utc) ?(?=[-+]\d)| \(.*\)$", "", text)
    if found := _THREE_PARTS.fullmatch(text):
        date = _date(found, order)
        return f"{date}{found[5].upper()}" if date else ""
    if found := _MONTH_YEAR.fullmatch(text):
        return f"{found[2]}-{found[1]:0>2}-01"
    if found := _YEAR_MONTH.fullmatch(text):
        return f"{found[1]}-{found[2]:0>2}-01"
    if found := _QUARTER.fullmatch(text):
        return f"{found[1]}-{3 * int(found[2]) - 2:02}-01"
    if (found := _WEEK.fullmatch(text)) and 1 <= int(found[2]) <= 53:
        monday = dt.date.fromisocalendar(int(found[1]), 1, 1)
        return str(monday + dt.timedelta(weeks=int(found[2]) - 1))
    text = re.sub(r"[^\W\d]+", lambda word: _IN_ENGLISH.get(word[0], word[0]), text)
    text = re.sub(r"(?<=\w)\.(?= )| de(?= )", "", text)
    # Without a year, a parser would supply one, and "today" would differ from run to run.
    has_year = re.search(r"\d{4}|\d\d?[- /][a-z]{3,}[- /]\d\d|[a-z]{3} \d\d?, \d\d", text)
    return text.upper() if has_year and not _THREE_PARTS.search(text) else ""


def _moments(texts: pd.Series, format: str) -> Array:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # pandas remarks on zone names that it does not know.
        times = pd.to_datetime(texts, format=format, utc=True, errors="coerce")
    return np.array(times.dt.tz_localize(None), dtype="datetime64[us]")
