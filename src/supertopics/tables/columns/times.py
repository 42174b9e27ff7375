"""Dates and times in their usual spellings."""

import re
from typing import Any

import numpy as np
import pandas as pd

from supertopics.core.arrays import Array
from supertopics.core.errors import InputError
from supertopics.core.notes import Note, Quote, detail, notice
from supertopics.core.options import ReadOptions, spell
from supertopics.core.terminal import listed, shown
from supertopics.tables.cells import GAP_WORDS, folded
from supertopics.tables.columns.numbers import parse_numbers
from supertopics.tables.table import Column

_ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
_IN_DIGITS = r"^(?:[^\W\d]+[.,]? )?(\d{1,4})[-/.] ?(\d\d?)[-/.] ?(\d{1,4})(?!\d)\.?,?(.*)"
# Dates that would otherwise pass for numbers, if the whole column is so written. A spreadsheet
# drops the zero from 01312024, and with one digit after every point 2023.5 is a decimal year.
_COMPACT = r"((?:19|20)\d\d)(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])"
_LIKE_NUMBERS = {
    r"((?:19|20)\d\d)(0[1-9]|1[0-2])": r"\1-\2-01",
    _COMPACT: r"\1-\2-\3",
    _COMPACT + r"([01]\d|2[0-3])([0-5]\d)": r"\1-\2-\3 \4:\5",
    _COMPACT + r"([01]\d|2[0-3])([0-5]\d)([0-5]\d)": r"\1-\2-\3 \4:\5:\6",
    r"([0-3]?\d)([0-3]\d)((?:19|20)\d\d)": r"\1-\2-\3",
}
_DOTTED_MONTH = r"\d\d?\.(?:19|20)\d\d|(?:19|20)\d\d\.(?:0?[1-9]|1[0-2])"
_SHORT_MONTH = r"^([^\W\d]{3}|SEPT)\.?[- /]['’]?(\d\d)$"
# What pandas refuses or misreads, and how it wants it.
_RESPELLINGS = {
    r"^(\d\d?)[-/.](\d{4})$": r"\2-\1-01",
    r"^(\d{4})[-/.M](\d\d?)$": r"\1-\2-01",
    r"^Q([1-4])[ /-]?(\d{4})$": r"\2Q\1",
    **{rf"^(\d{{4}})[ -]?Q{q}$": rf"\1-{3 * q - 2:02}-01" for q in (1, 2, 3, 4)},
    r"\[[\w/+-]+\]$| \(.*\)$|^FY ?": "",
}
# Without a year a parser would supply one, and "today" would differ from run to run.
_HAS_YEAR = r"\d{4}|\d\d?\.?[- /][^\W\d]{3,}\.?[- /]\d\d|[^\W\d]{3} \d\d?, \d\d"
_NAMED_ZONE = r"[\dM] ?(?!GMT|UTC)[A-Z]{3,5}$"
_ABSOLUTE = {
    "PARSERS": ["absolute-time"],
    "REQUIRE_PARTS": ["month"],
    "PREFER_DAY_OF_MONTH": "first",
}
# An offset from UTC after a time of day. Without it, the time is the local one as written.
_OFFSET = (
    r"((?:(?<![-+\d:])\d\d?(?::\d\d){1,2}|(?<=\dT)\d{2,6})(?:[.,]\d+)?(?: ?[AP]M)?)"
    r" ?(?:GMT|UTC)? ?[-+]\d\d?(?::?\d\d){0,2}(?!\d)"
)
# What programs write for "never" and "not set", and no calendar has or pandas can hold.
_NO_DATE = re.compile(
    r"[-0/.: TZ]+|-?INFINITY|(?:9999|0001)[-/.]?\d\d[-/.]?\d\d(?:\D.*)?"
    r"|\d\d?[-/.]\d\d?[-/.](?:9999|0001)\b.*|(?:(?:0?0[-/.]0?1|0?1[-/.]0?0)[-/.](?:19)?00|1900-01-00)\b.*"
)
_DAY = 86_400
# Counts from a zero: the seconds in one step, the zero's own second, and the earliest year that
# is believed. Other numbers of this size, such as 20241 for a quarter, mostly come out earlier.
_COUNTS = {
    "a spreadsheet's serial dates": (_DAY, -25_569 * _DAY, 1956),
    "seconds since 1970, in UTC": (1, 0, 1980),
    "milliseconds since 1970, in UTC": (1e-3, 0, 1980),
    "microseconds since 1970, in UTC": (1e-6, 0, 1980),
    "nanoseconds since 1970, in UTC": (1e-9, 0, 1980),
}
_SERIAL = r"[2-5]\d{4}(?:[.,]\d+)?"
# A stretch without any date, beyond which a few dates are placeholders or slips.
_STRAY_DAYS, _STRAY_SHARE = 15 * 365, 0.02
_CLOCK = re.compile(r"([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?")


def parse_times(column: Column, options: ReadOptions, notes: list[Note]) -> Array:
    """datetime64 in local time as written, or float64 for plain numbers such as years.

    Rows without a time, or with a placeholder for one, get NaT or NaN.
    """
    spellings = np.array(column.spellings(), dtype=object)
    written = [text for text in dict.fromkeys(spellings) if text and folded(text) not in GAP_WORDS]
    texts = pd.Series(written, written, object).str.normalize("NFKC").str.upper()
    times = _times(texts, spellings, column, options, notes) if written else np.array([np.nan])
    if pd.isna(times).all():
        raise InputError(
            f"The time column {shown(column.name)} holds no time. Choose another "
            f"{spell('time')} column, or leave it out."
        )
    times = np.where(_placeholders(times), np.array(None, times.dtype), times)
    if (unknown := pd.isna(times)).any():
        cited = listed(text or "(blank)" for text in dict.fromkeys(spellings[unknown]))
        notes.append(
            notice(
                "no_time",
                "{column:shown} has no real time in {n:counted row}, from {place}{cells:: %s}. "
                "Such rows are in no period, and are never held out.",
                column=column.name,
                n=int(unknown.sum()),
                place=column.place(int(unknown.argmax())),
                cells=Quote(cited),
            )
        )
    return times


def _times(
    texts: pd.Series, spellings: Array, column: Column, options: ReadOptions, notes: list[Note]
) -> Array:
    """`texts` are the distinct spellings in capitals, under the spellings themselves."""
    n_written = np.count_nonzero(texts.index.get_indexer(spellings) >= 0)
    texts = texts[[not _NO_DATE.fullmatch(text) for text in texts]]
    for pattern, spelling in _LIKE_NUMBERS.items():
        if all(re.fullmatch(pattern, text) for text in texts):
            texts = texts.str.replace(pattern, spelling, regex=True)
    texts = _short_months(texts, column)
    months = all(re.fullmatch(_DOTTED_MONTH, t) for t in texts) and (texts.str[-2] != ".").any()
    if not (months or any(":" in text or re.match(_IN_DIGITS, text) for text in texts)):
        numbers = parse_numbers(column, options.decimal)
        strays = [text for text in numbers.strays if text in texts.index]
        if not strays:
            notes += numbers.notes
            return _counted_times(numbers.values, column, notes)
        if numbers.count > n_written / 2:
            raise _unreadable(column, strays[0])
    # A cell that has lost its format shows its serial number among the dates.
    serials = texts[texts.str.fullmatch(_SERIAL)].str.replace(",", ".").astype(float)
    dates = texts.drop(serials.index).str.replace(_OFFSET, r"\1", regex=True)
    dates = _year_first(dates, column, options.date_order, notes)
    step, zero, _ = next(iter(_COUNTS.values()))
    moments = [_moments(dates, column), _of_seconds((serials.to_numpy() * step + zero).round())]
    found = np.concatenate([*moments, np.array(["NaT"], "datetime64[us]")])
    return np.asarray(found[dates.index.append(serials.index).get_indexer(spellings)])


def _short_months(texts: pd.Series, column: Column) -> pd.Series:
    """A spreadsheet's "Jan-24". Days of several months would range from the first to the last."""
    if texts.empty or not all(re.match(_SHORT_MONTH, text) for text in texts):
        return texts
    parts = texts.str.extract(_SHORT_MONTH)
    years = parts[1].astype(int)
    if years.max() <= 31 and (parts[0].nunique() == 1 or years.max() - years.min() > 20):
        raise InputError(
            f"In {shown(column.name)}, the number in {column.cite(texts.index[0])} may be a year "
            "or a day. Write the year in full, as in 2024-03 or 2024-03-31."
        )
    return texts.str.replace(_SHORT_MONTH, r"01-\1-\2", regex=True)


def _counted_times(numbers: Array, column: Column, notes: list[Note]) -> Array:
    """As dates if, placeholders apart, some count makes recent dates of them; else as they are."""
    distinct = np.unique(numbers[np.isfinite(numbers)])
    for name, (step, zero, earliest) in _COUNTS.items():
        years = 1970 + (distinct * step + zero) / (365.25 * _DAY)
        real = (distinct > 2) & (years < 2099)
        if (~real).sum() > min(3, real.sum()) or not real.any():
            continue
        if years[real].min() > earliest and 1980 < np.median(years[real]) < 2060:
            wording = "Read {column:shown} as {unit}."
            notes.append(notice("counted_times", wording, column=column.name, unit=name))
            seconds = np.where(np.isin(numbers, distinct[real]), numbers * step + zero, np.nan)
            # A serial's last digits are rounding, which could put midnight in the day before.
            return _of_seconds(seconds.round() if step == _DAY else seconds)
    return numbers


def _of_seconds(seconds: Array) -> Array:
    micros = np.round(np.nan_to_num(seconds) * 1e6).astype(np.int64).astype("datetime64[us]")
    return np.asarray(np.where(np.isnan(seconds), np.datetime64("NaT", "us"), micros))


def _placeholders(times: Array) -> Array:
    """Dates or years that lie far from all the others, and are either rare or a program's limit.

    Those limits fall on the turn of a year, give or take a zone: 1900, 1970, 2099 and so on.
    """
    known = ~pd.isna(times)
    if times.dtype.kind == "M":
        moments = times[known]
    elif np.mean((times[known] >= 1000) & (times[known] < 2200)) > 0.5:
        moments = (times[known].clip(0, 9999).astype(int) - 1970).astype("datetime64[Y]")
    else:
        return np.zeros(len(times), bool)
    days, day_of_row = np.unique(moments.astype("datetime64[D]"), return_inverse=True)
    soon = days + np.timedelta64(2, "D")
    years = soon.astype("datetime64[Y]").astype(int) + 1970
    turns = soon - soon.astype("datetime64[Y]") <= np.timedelta64(3, "D")
    is_limit = turns & ((years <= 1970) | (years >= 2050))
    gaps = np.diff(days).astype(int)
    usual = np.quantile(gaps, 0.25, method="lower") if len(gaps) else 0
    run = np.append(0, np.cumsum(gaps > max(_STRAY_DAYS, 10 * usual)))
    rare = np.bincount(run[day_of_row]) <= _STRAY_SHARE * len(moments)
    only_limits = (np.bincount(run, ~is_limit) == 0) & (np.bincount(run) <= 4)
    stray = rare | only_limits
    stray &= not stray.all()
    found = np.zeros(len(times), bool)
    found[known] = (stray[run] | (years > 2200))[day_of_row]
    return found


def _year_first(
    texts: pd.Series, column: Column, order: str | None, notes: list[Note]
) -> pd.Series:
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
        wording, found = "Read the dates in {column:shown} {order}.", _ORDERS[days.columns[0]]
        notes.append(detail("date_order", wording, column=column.name, order=found))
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
        day = dateparser.parse(text, settings={**_ABSOLUTE, **order})
        days[text] = np.datetime64(day and day.replace(tzinfo=None), "us")
    return days[text] + np.timedelta64(round(later * 1e6), "us")


def _unreadable(column: Column, text: str) -> InputError:
    return InputError(
        f"The time column {shown(column.name)} holds {column.cite(text)}, which cannot be read as "
        f"a date. Write dates like 2024-03-31, or check {spell('date_order')}."
    )
