"""Dates and times in their usual spellings."""

import re
from typing import Any

import numpy as np
import pandas as pd

from supertopics.core.arrays import Array
from supertopics.core.errors import InputError
from supertopics.core.options import ReadOptions, spell
from supertopics.core.terminal import shown
from supertopics.tables.columns.numbers import parse_numbers
from supertopics.tables.table import Column

_ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
_IN_DIGITS = r"^(?:[^\W\d]+[.,]? )?(\d{1,4})[-/.] ?(\d\d?)[-/.] ?(\d{1,4})(?!\d)\.?,?(.*)"
# Dates that would otherwise pass for numbers, if the whole column is so written. A spreadsheet
# drops the zero from 01312024, and with one digit after every point 2023.5 is a decimal year.
_COMPACT = r"((?:19|20)\d\d)(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])"
_LIKE_NUMBERS = {
    _COMPACT: r"\1-\2-\3",
    _COMPACT + r"([01]\d|2[0-3])([0-5]\d)": r"\1-\2-\3 \4:\5",
    _COMPACT + r"([01]\d|2[0-3])([0-5]\d)([0-5]\d)": r"\1-\2-\3 \4:\5:\6",
    r"([0-3]?\d)([0-3]\d)((?:19|20)\d\d)": r"\1-\2-\3",
}
_DOTTED_MONTH = r"\d\d?\.(?:19|20)\d\d|(?:19|20)\d\d\.(?:0?[1-9]|1[0-2])"
# What pandas refuses or misreads, and how it wants it.
_RESPELLINGS = {
    r"^(\d\d?)[-/.](\d{4})$": r"\2-\1-01",
    r"^(\d{4})[-/.M](\d\d?)$": r"\1-\2-01",
    r"^Q([1-4])[ /-]?(\d{4})$": r"\2Q\1",
    **{rf"^(\d{{4}})[ -]?Q{q}$": rf"\1-{3 * q - 2:02}-01" for q in (1, 2, 3, 4)},
    r"(?:GMT|UTC) ?(?=[-+]\d)|\[[\w/+-]+\]$| \(.*\)$|^FY ?": "",
}
# Without a year a parser would supply one, and "today" would differ from run to run.
_HAS_YEAR = r"\d{4}|\d\d?\.?[- /][^\W\d]{3,}\.?[- /]\d\d|[^\W\d]{3} \d\d?, \d\d"
_NAMED_ZONE = r"[\dM] ?(?!GMT|UTC)[A-Z]{3,5}$"
_ABSOLUTE = {
    "PARSERS": ["absolute-time"],
    "REQUIRE_PARTS": ["month"],
    "PREFER_DAY_OF_MONTH": "first",
}
_EPOCH_UNITS = {"seconds": 1, "milliseconds": 1e3, "microseconds": 1e6, "nanoseconds": 1e9}
_SECONDS_TO_1980, _SECONDS_TO_2100 = 315_532_800, 4_102_444_800
_CLOCK = re.compile(r"([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?")


def parse_times(column: Column, options: ReadOptions, notes: list[str]) -> Array:
    """datetime64 in UTC, or float64 where the column holds plain numbers such as years."""
    spellings = column.spellings()
    if "" in spellings:
        raise InputError(
            f"The time column {shown(column.name)} is blank in {column.place(spellings.index(''))}"
            ". Every row needs a time: fill it in, or remove the row."
        )
    distinct = list(dict.fromkeys(spellings))
    texts = pd.Series(distinct, distinct, object).str.normalize("NFKC").str.upper()
    for pattern, spelling in _LIKE_NUMBERS.items():
        if all(re.fullmatch(pattern, text) for text in texts):
            texts = texts.str.replace(pattern, spelling, regex=True)
    months = all(re.fullmatch(_DOTTED_MONTH, t) for t in texts) and (texts.str[-2] != ".").any()
    if not (months or any(":" in text or re.match(_IN_DIGITS, text) for text in texts)):
        numbers = parse_numbers(column, options.decimal)
        if numbers.count == len(spellings):
            notes += numbers.notes
            return _epoch_times(numbers.values, column, notes)
        if numbers.count > len(spellings) / 2:
            raise _unreadable(column, next(iter(numbers.strays + numbers.gaps)))
    texts = _year_first(texts, column, options.date_order, notes)
    return np.asarray(_moments(texts, column)[texts.index.get_indexer(spellings)])


def _epoch_times(numbers: Array, column: Column, notes: list[str]) -> Array:
    """As dates if they count from 1970 to a time between 1980 and 2100; else as they are."""
    for unit, per_second in _EPOCH_UNITS.items():
        seconds = numbers / per_second
        if seconds.min() > _SECONDS_TO_1980 and seconds.max() < _SECONDS_TO_2100:
            notes.append(f"Read {shown(column.name)} as {unit} since 1970, in UTC.")
            return np.asarray(np.round(seconds * 1e6).astype(np.int64).astype("datetime64[us]"))
    return numbers


def _year_first(texts: pd.Series, column: Column, order: str | None, notes: list[str]) -> pd.Series:
    """Put dates in digits into the one order in which all exist. pandas would guess silently."""
    parts = texts.str.extract(_IN_DIGITS).dropna().astype(object)
    if parts.empty:
        return texts
    days = pd.DataFrame({o: _days(parts, o) for o in ([order] if order else _ORDERS)})
    still_possible = days.notna().cummin()
    if not still_possible.iloc[-1].any():
        text = still_possible.any(axis=1).idxmin()
        if days.loc[text].isna().all():
            raise _unreadable(column, text)
        raise InputError(
            f"In {shown(column.name)}, {column.cite(text)} cannot be "
            f"{_ORDERS[still_possible.sum().idxmax()]}, as the dates above it are. Write all "
            "dates one way, such as 2024-03-31."
        )
    days = days.dropna(axis=1)
    if (differ := days.ne(days.iloc[:, 0], axis=0).any(axis=1)).any():
        choices = " or ".join(f"{spell('date_order', o)} ({_ORDERS[o]})" for o in days)
        raise InputError(
            f"In {shown(column.name)}, {column.cite(differ.idxmax())} can be read in more than "
            f"one way. Give {choices}."
        )
    if not order and (parts[0].str.len() < 4).any():
        notes.append(f"Read the dates in {shown(column.name)} {_ORDERS[days.columns[0]]}.")
    return (days.iloc[:, 0].astype(str) + parts[3]).reindex(texts.index).fillna(texts)


def _days(parts: pd.DataFrame, order: str) -> pd.Series:
    """NaT where there is no such day. A first part of four digits is the year in any order."""
    joined, form = parts[0] + "-" + parts[1] + "-" + parts[2], "-".join(f"%{c}" for c in order)
    forms = ("%Y-%m-%d", form.replace("y", "Y"), form)
    first, *others = (pd.to_datetime(joined, format=f, errors="coerce") for f in forms)
    return first.fillna(others[0]).fillna(others[1])


def _moments(texts: pd.Series, column: Column) -> Array:
    moments = _by_pandas(texts, "ISO8601")
    if (unread := np.isnat(moments)).any():
        rest = texts[unread]
        for pattern, spelling in _RESPELLINGS.items():
            rest = rest.str.replace(pattern, spelling, regex=True)
        rest = rest.where(rest.str.contains(_HAS_YEAR), "")
        weeks = rest.str.replace(r"^(\d{4})-?W(\d\d?)$", r"\1 W\2 1", regex=True)
        found = _by_pandas(weeks, "%G W%V %u")
        plain = rest.where(~rest.str.contains(_NAMED_ZONE), "")
        found = np.where(np.isnat(found), _by_pandas(plain, "mixed"), found)
        days: dict[str, Any] = {}
        for row in np.flatnonzero(np.isnat(found)):
            found[row] = _by_dateparser(rest.iloc[row], days)
            if np.isnat(found[row]):
                raise _unreadable(column, rest.index[row])
        moments[unread] = found
    return moments


def _by_pandas(texts: pd.Series, form: str) -> Array:
    times = pd.to_datetime(texts, format=form, utc=True, errors="coerce")
    return np.array(times.dt.tz_localize(None), dtype="datetime64[us]")


def _by_dateparser(text: str, days: dict[str, Any]) -> Any:
    """Other languages and named zones. It takes milliseconds, so it sees a day only a few times."""
    import dateparser

    later = 0.0
    if clock := _CLOCK.search(text):
        hours, minutes, seconds = map(float, clock.groups("0"))
        start = 1 if hours < 12 else min(int(hours), 13)  # AM and PM treat 12 unlike other hours.
        later = 3600 * (hours - start) + 60 * minutes + seconds
        text = text.replace(clock[0], f"{start}:00", 1)
    if text not in days:
        order = {"DATE_ORDER": "YMD"} if text[:4].isdecimal() else {}
        day = dateparser.parse(text, settings={**_ABSOLUTE, **order, "TIMEZONE": "UTC"})
        days[text] = np.datetime64(day and day.replace(tzinfo=None), "us")
    return days[text] + np.timedelta64(round(later * 1e6), "us")


def _unreadable(column: Column, text: str) -> InputError:
    return InputError(
        f"The time column {shown(column.name)} holds {column.cite(text)}, which cannot be read as "
        f"a date. Write dates like 2024-03-31, or check {spell('date_order')}."
    )
