import datetime as dt
import email.utils

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from supertopics.core.errors import InputError
from supertopics.core.splits import split_rows
from supertopics.evaluation.themes.segments import cut_periods
from supertopics.tables import ReadOptions, corpus_from_values, read_corpus


def times(values, **options):
    return corpus_from_values(
        ["x"] * len(values), time=values, options=ReadOptions(**options)
    ).times


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("2024/3/1", "2024-03-01"),
        ("2024-03-01T10:00:00+02:00", "2024-03-01T10:00"),
        ("2024-03-01T10:00:00.250Z", "2024-03-01T10:00:00.250"),
        ("2024-03-01 10:00:00 EST", "2024-03-01T10:00"),
        ("2024-03-01 10:00 GMT+2", "2024-03-01T10:00"),
        ("2024-03-01 10:00:00.5-08", "2024-03-01T10:00:00.5"),
        ("20240301T100000+0530", "2024-03-01T10:00"),
        ("Fri, 01 Mar 2024 10:00:00 -0700 (MST)", "2024-03-01T10:00"),
        ("Fri Mar 01 2024 10:00:00 GMT+0100 (Central European Time)", "2024-03-01T10:00"),
        ("Fri Mar 01 10:00:00 +0900 2024", "2024-03-01T10:00"),
        ("3/31/2024 2:05 PM -05:00", "2024-03-31T14:05"),
        ("1. März 2024 10:00 MEZ", "2024-03-01T10:00"),
        (45352, "2024-03-01"),
        ("45352,375", "2024-03-01T09:00"),
        (45382.99999999999, "2024-04-01"),
        ("31.03.2024 14:05", "2024-03-31T14:05"),
        ("3/31/24 2:05 PM", "2024-03-31T14:05"),
        ("1-Mar-24", "2024-03-01"),
        ("March 1st, 2024", "2024-03-01"),
        ("1. März 2024", "2024-03-01"),
        ("1 de marzo de 2024", "2024-03-01"),
        ("Fri, 01 Mar 2024 10:00:00 GMT", "2024-03-01T10:00"),
        ("Fri Mar 01 10:00:00 +0000 2024", "2024-03-01T10:00"),
        ("2024年3月1日", "2024-03-01"),
        ("Mar 2024", "2024-03-01"),
        ("03.2024", "2024-03-01"),
        ("2024-03", "2024-03-01"),
        ("Q2 2024", "2024-04-01"),
        ("2023.10", "2023-10-01"),
        ("20240301", "2024-03-01"),
        (202403, "2024-03-01"),
        ("Mar-99", "1999-03-01"),
        ("1312024", "2024-01-31"),
        ("3/31/2024 2:05 p.m.", "2024-03-31T14:05"),
        ("31.03.2024 14:05 Uhr", "2024-03-31T14:05"),
        ("2024/3/1 下午2:05:00", "2024-03-01T14:05"),
        ("2024/03/01 2:05:00 PM AEST", "2024-03-01T14:05"),
        ("2024-03-01T10:00+01:00[Europe/Paris]", "2024-03-01T10:00"),
        ("2024-W02", "2024-01-08"),
        (pd.Timestamp("2024-03-01 10:00", tz="Europe/Paris"), "2024-03-01T10:00"),
    ],
)
def test_usual_spellings(written, meant):
    assert times([written])[0] == np.datetime64(meant)


def test_a_spreadsheet_s_months():
    months = times(["Dec-09", "Jan-10", "Feb-10"]).astype("datetime64[D]")
    assert months.astype(str).tolist() == ["2009-12-01", "2010-01-01", "2010-02-01"]


def test_plain_numbers_stay_numbers():
    assert times(["1999", 2001.5]).tolist() == [1999, 2001.5]
    assert times([2001.5, 2002.1]).tolist() == [2001.5, 2002.1]


def test_one_date_settles_the_order_for_all():
    assert times(["01/02/2024", "13/02/2024"])[0] == np.datetime64("2024-02-01")
    assert times(["01/02/2024"], date_order="mdy")[0] == np.datetime64("2024-01-02")


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["01/02/2024", "03/04/2024"], "--date-order dmy .* or --date-order mdy"),
        (["13/02/2024", "02/13/2024"], r"row 2\) cannot be day first"),
        ([None, "NULL"], "holds no time"),
        (["9999-12-31"], "holds no time"),
        (["2024-01-01", "today"], r"'today' \(row 2\)"),
        (["2024-01-01", "2024-13-01"], r"'2024-13-01' \(row 2\)"),
        (["2024-01-01", "10:30"], r"'10:30' \(row 2\)"),
        (["Jan-23", "Jan-24"], "may be a year or a day"),
        (["Jan-30", "Feb-01"], "may be a year or a day"),
        (["10:30:00"], "cannot be read"),
        (["2001", "2002", "soon"], r"'soon' \(row 3\)"),
    ],
)
def test_no_guessing(values, message):
    with pytest.raises(InputError, match=message):
        times(values)


@pytest.mark.parametrize("per_second", [1, 1000, 10**6, 10**9])
def test_times_since_1970_are_dates(per_second):
    for written in (1_709_287_200 * per_second, str(1_709_287_200 * per_second)):
        assert times([written])[0] == np.datetime64("2024-03-01T10:00")


@pytest.mark.parametrize("written", ["202403011000", "20240301100000"])
def test_a_time_in_bare_digits_does_not_count_from_1970(written):
    assert times([written])[0] == np.datetime64("2024-03-01T10:00")


def test_each_hour_of_a_day_in_a_named_zone():
    hours = pd.date_range("2024-03-01 00:07:09", periods=24, freq="h")
    for form in ("%Y-%m-%d %I:%M:%S %p EST", "%d %b %Y %H:%M:%S EST"):
        assert (times(list(hours.strftime(form))) == hours).all()


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(
    st.lists(
        st.tuples(
            st.datetimes(dt.datetime(2020, 1, 1), dt.datetime(2030, 1, 1)), st.integers(-48, 56)
        ),
        min_size=1,
    ),
    st.sampled_from([str, dt.datetime.isoformat, email.utils.format_datetime, pd.Timestamp]),
)
def test_any_offset_leaves_the_time_as_written(moments, spell):
    local = [moment.replace(microsecond=0) for moment, _ in moments]
    zones = [dt.timezone(dt.timedelta(minutes=15 * quarters)) for _, quarters in moments]
    written = [spell(m.replace(tzinfo=zone)) for m, zone in zip(local, zones, strict=True)]
    assert times(written).tolist() == local


def test_the_first_hour_of_a_quarter_is_in_that_quarter(saved):
    starts = pd.date_range("2023-01-01 00:30", periods=4, freq="QS", tz="Australia/Sydney")
    frame = pd.DataFrame({"text": "x", "at": starts.repeat(30)})
    for source in (frame, saved(frame.to_csv()), saved(frame.to_parquet(), "a.parquet")):
        periods = cut_periods(read_corpus(source, text="text", time="at").times, 4)
        assert periods.names == ["2023-Q1", "2023-Q2", "2023-Q3", "2023-Q4"]


def test_a_serial_among_dates():
    assert times(["2024-02-29", "45352", 45353.0]).astype("datetime64[D]").tolist() == [
        dt.date(2024, 2, 29),
        dt.date(2024, 3, 1),
        dt.date(2024, 3, 2),
    ]


@pytest.mark.parametrize(
    "numbers",
    [
        [0, 1, 2, 3],
        [20231, 20232, 20241],
        [202352, 202401],
        list(range(1, 80_000, 100)),
        [1970, 1980, 1990, 2020],
        [1900, 1950, 2000],
        [1990, 2020, 2021, 2022],
    ],
)
def test_waves_years_and_counters_are_not_dates(numbers):
    assert times(numbers).tolist() == numbers


DAYS = pd.date_range("2024-01-01", periods=360)
ISO = list(DAYS.strftime("%Y-%m-%d"))


@pytest.mark.parametrize(
    ("real", "placeholders"),
    [
        (ISO, ["9999-12-31"]),
        (ISO, ["9999-12-31T23:59:59.9999999Z", "0001-01-01T00:00:00", "0000-00-00 00:00:00"] * 40),
        (ISO, ["1900-01-01", "1899-12-30", "1970-01-01", "1969-12-31 19:00", "2099-12-31"] * 100),
        (ISO, ["2204-03-07", "2079-06-06"]),
        (ISO, ["NA", "NULL", "", None]),
        (list(DAYS.strftime("%d/%m/%Y")), ["31/12/9999", "00/01/1900", "01/01/1970"] * 20),
        (list(DAYS.strftime("%Y%m%d")), ["99991231", "0", "19000101"] * 20),
        (list(DAYS.date), [dt.date.max, dt.time(0)] * 20),
        (list(range(45292, 45652)), [0, 2958465, 25569, "NA"] * 20),
        ([1_704_067_200 + 86_400 * n for n in range(360)], [0, 253402214400] * 20),
        ([2021, 2022, 2023, 2024] * 90, [9999, 0, 1900, "NULL"] * 20),
    ],
)
def test_placeholders_are_in_no_period_and_never_held_out(real, placeholders):
    corpus = corpus_from_values(["x"] * len(real + placeholders), time=real + placeholders)
    assert f"no real time in {len(placeholders)} row" in str(corpus.notes[-1])
    periods, alone = cut_periods(corpus.times, 12), cut_periods(times(real), 12)
    assert periods.names == alone.names
    assert periods.codes.tolist() == alone.codes.tolist() + [-1] * len(placeholders)
    split = split_rows(corpus.has_text, corpus.positions, 0.2, groups=corpus.split_keys)
    assert split.held_out.any()
    assert not split.held_out[len(real) :].any()


@pytest.mark.parametrize(
    "days",
    [
        pd.date_range("1900-01-01", "2020-01-01", freq="10YS"),
        pd.date_range("1969-06-01", "1970-06-01"),
        DAYS.append(pd.DatetimeIndex(["2015-01-01"])),
        DAYS.append(pd.date_range("1994-05-01", periods=30)),
    ],
)
def test_old_dates_that_are_real_stay(days):
    assert (times(list(days)) == days).all()
