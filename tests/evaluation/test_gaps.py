import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse, stats

from supertopics.core.errors import ModelFileError
from supertopics.core.state import SavedState
from supertopics.core.themes import Themes
from supertopics.evaluation.scores.diagnostics import timeline
from supertopics.evaluation.stats.totals import SufficientStatistics, mean_difference
from supertopics.evaluation.themes.evidence import Rows, ThemeData, assess_themes
from supertopics.evaluation.themes.gaps import Wave
from supertopics.evaluation.themes.segments import cut_periods
from supertopics.models.storage.archive import read_archive, write_archive
from tests.evaluation.mentioned import NAMES, assessed, reviews, theme_data

SOUTH = np.arange(2000) >= 1000
REGION = np.where(SOUTH, "south", "north")


def two_regions():
    """The south mentions the price in 15% of its reviews, and the north in 2%."""
    return reviews(2000, np.where(SOUTH[:, None], [0.3, 0.4, 0.15, 0.2], [0.3, 0.4, 0.02, 0.2]))


def compared(gaps):
    return gaps.comparisons[["segment", "against"]].to_numpy().tolist()


def test_a_planted_gap_comes_first():
    mentions, stars = two_regions()
    gaps = assessed(mentions, stars, segment=REGION).gaps
    assert " ".join(gaps.table.columns) == (
        "by segment against theme side label share share_against p_adjusted contribution low high "
        "topics sentiment"
    )
    first = gaps.table.iloc[0]
    assert first[["by", "segment", "against", "theme"]].tolist() == [
        "region",
        "south",
        "north",
        "price",
    ]
    assert first["share"] == pytest.approx(mentions[SOUTH, 2].mean())
    assert first["low"] < -2 * 0.13 < first["high"] < 0
    assert (gaps.table["p_adjusted"] < 0.05).sum() == 1
    assert gaps.table["theme"].iloc[-1] == "(unexplained)"


def test_contributions_add_up_to_the_gap_over_all_labelled_rows():
    mentions, stars = two_regions()
    stars[::7], stars[5] = np.nan, 900
    has_text = np.arange(2000) % 11 > 0
    region = np.array(["a", "b", "c", None], dtype=object)[np.arange(2000) // 500]
    counts = sparse.csr_matrix(12 * has_text[:, None])
    gaps = assessed(mentions, stars, segment=region, counts=counts).gaps
    assert compared(gaps) == [["a", "(rest)"], ["b", "(rest)"], ["c", "(rest)"]]
    for name, total in gaps.table.groupby("segment")["contribution"].sum().items():
        rest = (region != name) & pd.notna(region)
        assert total == pytest.approx(np.nanmean(stars[region == name]) - np.nanmean(stars[rest]))
    assert list(map(str, gaps.notes)) == [
        "500 rows are blank in 'region', and left out of its comparisons."
    ]


def test_each_labels_contributions_add_up_to_the_gap_in_its_share():
    mentions, stars = two_regions()
    labels = np.array(["bad", "fair", "good"], dtype=object)[np.digitize(stars, [2, 3])]
    table = assessed(mentions, labels, segment=REGION).gaps.table
    shares = pd.crosstab(REGION, labels, normalize="index")
    totals = table.groupby("label")["contribution"].sum()
    assert totals.to_dict() == pytest.approx((shares.loc["south"] - shares.loc["north"]).to_dict())


def test_without_a_target_only_shares_are_compared():
    table = assessed(two_regions()[0], segment=REGION).gaps.table
    assert table["theme"][0] == "price"
    assert len(table) == 4
    assert table["contribution"].isna().all()


def test_one_wild_row_makes_no_gap():
    mentions, stars = reviews(2000)
    stars[-1] = 1e6
    assert assessed(mentions, stars, segment=REGION).gaps.comparisons["p_adjusted"][0] > 0.05


@pytest.mark.parametrize(
    ("segment", "reason"),
    [
        (["east"] * 1000, "only one value, 'east'"),
        (["east", " ", None, "east "] * 250, "only one value, 'east'"),
        ([None] * 1000, "no values"),
        (np.arange(1000), "1,000 values in 1,000 texts"),
    ],
)
def test_a_column_that_makes_no_groups_gets_a_note_and_no_numbers(segment, reason):
    gaps = assessed(*reviews(), segment=segment).gaps
    assert gaps.table.empty
    assert reason in str(gaps.notes[-1])


def test_numbered_groups_sort_as_numbers():
    assert compared(assessed(*reviews(), segment=["9", "10"] * 500).gaps) == [["10", "9"]]
    assert compared(assessed(*reviews(), segment=[9.0, 10.0] * 500).gaps) == [["10", "9"]]


def test_small_groups_are_pooled():
    gaps = assessed(*reviews(), segment=["a", "b"] * 480 + list("cdefg") * 8).gaps
    assert gaps.comparisons[["segment", "n"]].to_numpy().tolist() == [
        ["a", 480],
        ["b", 480],
        ["(other)", 40],
    ]
    assert "5 smallest groups" in str(gaps.notes[0])


@pytest.mark.parametrize(
    "columns",
    [
        {"segment": ["big"] * 994 + ["small"] * 6},
        {"segment": np.arange(1000) // 500, "groups": np.arange(1000) // 100},
    ],
)
def test_a_thin_comparison_is_flagged_and_not_tested(columns):
    mentions, stars = reviews()
    mentions[-6:, 2] = True
    gaps = assessed(mentions, stars, **columns).gaps
    assert gaps.comparisons["thin"].all()
    assert gaps.table[["p_adjusted", "low", "high"]].isna().all(axis=None)
    assert "not tested" in str(gaps.notes[0])


def test_a_rise_is_found_in_its_period():
    times = np.datetime64("2023-01-01", "s") + np.arange(2000) * np.timedelta64(31_560, "s")
    gaps = assessed(*two_regions(), times=times).gaps
    assert len(gaps.comparisons) == 7
    found = gaps.table[gaps.table["p_adjusted"] < 0.05]
    assert found[["segment", "against", "theme"]].to_numpy().tolist() == [
        ["2024-Q1", "2023-Q4", "price"]
    ]


def test_between_periods_a_fall_must_go_beyond_that_of_all_themes():
    rates = np.where(SOUTH[:, None], [0.35, 0.35, 0.35, 0.1], 0.5)
    table = assessed(*reviews(2000, rates), segment=REGION, times=SOUTH + 2024.0).gaps.table
    found = table[table["p_adjusted"] < 0.05].groupby("segment")["theme"].agg(set)
    assert found.to_dict() == {"south": set(NAMES), "2025": {"music"}}


def test_rows_without_text_do_not_make_a_group_or_a_period_big_enough():
    mentions, stars = reviews()
    year = np.repeat([2021.0, 2022, 2023, 2024, 2025], 200)
    counts = sparse.csr_matrix(((year < 2024) | (np.arange(1000) % 50 == 0))[:, None] * 12)
    gaps = assessed(mentions, stars, times=year, segment=year, counts=counts).gaps
    assert gaps.comparisons["segment"].tolist() == [
        *("2021", "2022", "2023", "(other)"),
        *("2022", "2023 to 2025"),
    ]


def test_stray_dates_neither_coarsen_the_timeline_nor_set_its_peak():
    days = np.datetime64("2024-01-01") + np.arange(728) // 4
    times = np.append(days, np.array(["1970-01-01", "2024-09-09"], dtype="M8[D]")).astype("M8[s]")
    shares = np.append(np.full(728, 0.1), [1, 1])[:, None]
    periods = timeline(shares, times)
    assert len(periods.names) >= 6
    assert periods.names[0].startswith("1969-12-29 to 2024-01")
    assert periods.sizes.sum() == 730
    assert periods.shares.max() < 0.14


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.integers(0, 10**9), max_size=150), st.booleans(), st.integers(2, 12))
def test_periods_are_in_order_and_only_the_last_two_may_be_thin(seconds, as_dates, most):
    times = np.array(seconds, dtype="M8[s]" if as_dates else float)
    periods = cut_periods(times, most, least=10)
    assert (np.diff(periods.codes[np.argsort(times)]) >= 0).all()
    sizes = np.bincount(periods.codes)
    assert len(sizes) == len(set(periods.names)) == len(periods.starts)
    assert len(sizes) <= 2 or sizes.min() >= 10


def test_a_difference_of_means_is_welchs_where_that_is_wider():
    rng = np.random.default_rng(0)
    first, second = rng.normal(1, 3, (40, 1)), rng.normal(0, 1, (200, 1))
    ours = mean_difference(
        SufficientStatistics.of(first), SufficientStatistics.of(second), binary=False
    )
    welch = stats.ttest_ind(first, second, equal_var=False)
    assert ours.p_value == pytest.approx(welch.pvalue)
    assert ours.estimate + ours.margin == pytest.approx(welch.confidence_interval().high)


def test_a_streamed_wave_against_a_saved_one_is_as_two_segments_are():
    mentions, stars = two_regions()
    whole = assessed(mentions, stars, segment=REGION)
    north = assessed(mentions[~SOUTH], stars[~SOUTH]).wave
    saved = Wave(north.groups, north.totals, whole.wave.effects).export_state()
    earlier = Wave.from_state(SavedState(saved), 4)
    totals = earlier.count(mentions[:0])
    for batch in np.array_split(np.flatnonzero(SOUTH), 3):
        totals += earlier.count(mentions[batch], stars[batch])
    gaps = earlier.compare(totals, by="region", segment="south", against="north")
    tables = (table.drop(columns="p_adjusted") for table in (gaps.table, whole.gaps.table))
    pd.testing.assert_frame_equal(*tables)
    assert gaps.table["p_adjusted"][0] == pytest.approx(whole.gaps.table["p_adjusted"][0])

    unlabelled = earlier.compare(earlier.count(mentions[SOUTH]), by="", segment="", against="")
    assert unlabelled.table["contribution"].tolist() == gaps.table["contribution"][:-1].tolist()
    with pytest.raises(ModelFileError, match="topics"):
        Wave.from_state(SavedState(saved), 3)


@pytest.mark.parametrize("task", ["number", "class", None])
def test_kept_data_gives_the_same_tables_and_replaces_its_notes(task, tmp_path):
    mentions, stars = two_regions()
    mentions[:, 3], stars[:9] = mentions[:, 0], np.nan
    target = {"number": stars, "class": np.digitize(stars, [2, 3]), None: None}[task]
    data = theme_data(mentions, target, segment=REGION, times=np.arange(2000.0) % 3)
    with (tmp_path / "kept.zip").open("wb") as file:
        write_archive(file, data.rows.export_state())
    kept = ThemeData(
        Rows.from_state(SavedState(read_archive(tmp_path / "kept.zip"))), mentions, None
    )
    first, again = (assess_themes(source, Themes.of_names(NAMES)) for source in (data, kept))
    pd.testing.assert_frame_equal(first.drivers.table, again.drivers.table)
    pd.testing.assert_frame_equal(first.gaps.table, again.gaps.table)

    metrics = first.updated({"notes": ["Read."]})
    assert len(metrics["notes"]) == 1 + (task is not None)
    merged = assess_themes(kept, Themes.of_names([*NAMES[:3], NAMES[0]]))
    assert json.loads(json.dumps(merged.updated(metrics), allow_nan=False))["notes"] == ["Read."]


@pytest.mark.parametrize("n_groups", [2, 10])
@pytest.mark.parametrize("as_classes", [False, True])
def test_a_gap_in_outcome_is_adjusted_only_for_its_own_columns_groups(n_groups, as_classes):
    mentions, stars = reviews(2000)
    store = np.arange(2000) % n_groups
    stars = stars + 0.6 * (store == 1)
    outcome = stars > 3 if as_classes else stars
    target = np.where(outcome, "good", "bad").astype(object) if as_classes else stars
    found = assessed(mentions, target, segment=store, times=np.arange(2000.0) // 200).gaps
    row = found.comparisons.query("by == 'region' and segment == '1'").iloc[-1]
    sides = (SufficientStatistics.of(outcome[rows, None]) for rows in (store == 1, store != 1))
    alone = mean_difference(*sides, binary=as_classes).p_value[0]
    assert row["p_adjusted"] / alone == pytest.approx(1 if n_groups == 2 else 10)
