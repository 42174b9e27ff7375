import numpy as np
import pandas as pd
import pytest

from supertopics.core.errors import InputError
from supertopics.tables import ReadOptions, corpus_from_values


def times(values, **options):
    return corpus_from_values(
        ["x"] * len(values), time=values, options=ReadOptions(**options)
    ).times


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("2024/3/1", "2024-03-01"),
        ("2024-03-01T10:00:00+02:00", "2024-03-01T08:00"),
        ("2024-03-01T10:00:00.250Z", "2024-03-01T10:00:00.250"),
        ("2024-03-01 10:00:00 EST", "2024-03-01T15:00"),
        ("2024-03-01 10:00 GMT+2", "2024-03-01T08:00"),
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
        ("1312024", "2024-01-31"),
        ("3/31/2024 2:05 p.m.", "2024-03-31T14:05"),
        ("31.03.2024 14:05 Uhr", "2024-03-31T14:05"),
        ("2024/3/1 下午2:05:00", "2024-03-01T14:05"),
        ("2024/03/01 2:05:00 PM AEST", "2024-03-01T04:05"),
        ("2024-03-01T10:00+01:00[Europe/Paris]", "2024-03-01T09:00"),
        ("2024-W02", "2024-01-08"),
        (pd.Timestamp("2024-03-01 10:00", tz="Europe/Paris"), "2024-03-01T09:00"),
    ],
)
def test_usual_spellings(written, meant):
    assert times([written])[0] == np.datetime64(meant)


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
        (["2024-01-01", None], "blank in row 2"),
        (["2024-01-01", "today"], r"'today' \(row 2\)"),
        (["2024-01-01", "2024-13-01"], r"'2024-13-01' \(row 2\)"),
        (["2024-01-01", "10:30"], r"'10:30' \(row 2\)"),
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
        assert (times(list(hours.strftime(form))) == hours + pd.Timedelta(hours=5)).all()
