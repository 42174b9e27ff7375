"""Weights and Net Promoter scores, as exports have them."""

import numpy as np
import pandas as pd
import pytest

from supertopics.core.errors import InputError, collecting_warnings
from supertopics.tables import ReadOptions, read_corpus, read_corpus_batches
from tests.tables.values import target_from_values

WEIGHTS = [0.5, 1.0, 1.5, 2.0] * 50
SCORES = [0, 3, 6, 7, 8, 9, 10, 10, 9, 8] * 10


def weighted(weights, **cells):
    weights = [cells.get(f"row{row}", weight) for row, weight in enumerate(weights, 1)]
    return read_corpus(pd.DataFrame({"text": "fine", "w": weights}), text=["text"], weight="w")


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"row3": None, "row9": " "}, "is blank in 2 rows: row 3, row 9"),
        ({"row4": "heavy"}, "is not a number in 1 row: row 4"),
        ({"row4": np.inf}, "is not a number in 1 row: row 4"),
        ({f"row{n}": -1 for n in range(1, 9)}, "negative in 8 rows: row 1, .* row 5 and 3 more"),
        ({"row7": 999, "row8": 99}, r"absurdly large \(up to 999.* 2 rows: row 7, row 8"),
        ({"row7": 1e300}, "absurdly far from 1 in 1 row: row 7"),
    ],
)
def test_a_bad_weight_is_named_by_its_row(cells, message):
    with pytest.raises(InputError, match=message):
        weighted(WEIGHTS, **cells)


@pytest.mark.parametrize(
    ("weights", "message"), [([0] * 30, "0 in every row"), (range(101, 141), "as an id does")]
)
def test_a_column_that_holds_no_weights_is_refused(weights, message):
    with pytest.raises(InputError, match=message):
        weighted(weights)


@pytest.mark.parametrize("seed", range(10))
def test_real_schemes_pass(seed):
    rng = np.random.default_rng(seed)
    raked, expanded = rng.lognormal(0, 1, 300), rng.choice([1, 40, 2500], 2000, p=[0.6, 0.37, 0.03])
    with collecting_warnings(silent=True) as cautions:
        for weights in raked, expanded:
            assert weighted(weights).weights == pytest.approx(weights)
    assert "so uneven" in str(cautions[-1])


def test_zero_weights_and_both_bases_are_said():
    note = str(weighted([0, 1, 1, 3, 3]).notes[-1])
    assert "4 rows, with an effective base of 3." in note and "1 row of weight 0" in note


def test_batches_keep_the_decimal_mark_and_name_the_line(saved):
    path = saved("text;w\n" + "fine;0,5\n" * 4 + "good;1,250\n")
    batches = read_corpus_batches(path, text=["text"], weight="w", batch_rows=4)
    assert [batch.weights.tolist() for batch in batches] == [[0.5] * 4, [1.25]]
    path = saved("text;w\n" + "fine;1\n" * 9 + "good;-2\n")
    with pytest.raises(InputError, match="negative in 1 row: line 11"):
        list(read_corpus_batches(path, text=["text"], weight="w", batch_rows=4))
    with pytest.raises(InputError, match=r"no weight column 'wt'.*--weight none"):
        list(read_corpus_batches(path, text=["text"], weight="wt"))


@pytest.mark.parametrize(
    "spelt",
    [
        lambda score: score,
        lambda score: {0: "0 - Not at all likely", 10: "Extremely likely - 10"}.get(score, score),
        lambda score: "Promoter" if score > 8 else "Passive" if score > 6 else "Detractors",
        lambda score: 100 if score > 8 else 0 if score > 6 else -100,
    ],
    ids=["scores", "captions", "groups", "points"],
)
def test_nps_is_the_promoters_less_the_detractors(spelt):
    target, _ = target_from_values([*map(spelt, SCORES), None, "Don't know"], task="nps")
    assert np.nanmean(target.values) == pytest.approx(40 - 30) and target.labelled.sum() == 100
    assert (target.unit, target.better, target.bounds()) == ("points of NPS", "high", (-100, 100))


def test_a_later_wave_may_have_the_groups_where_the_fit_had_scores():
    remembered = ReadOptions(scale=target_from_values(SCORES, task="nps")[0].scale)
    target, _ = target_from_values(["Promoter", "Detractor"], task="nps", options=remembered)
    assert target.values.tolist() == [100, -100]


def test_a_lone_zero_is_a_detractor_and_99_is_no_answer():
    target, notes = target_from_values([0, 99, *[7, 8, 9, 10] * 30], task="nps")
    assert target.values[0] == -100 and np.isnan(target.values[1]) and "is 99 in 1 row" in notes[0]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([*range(1, 12)] * 10, r"others in 10 rows, such as 11 \(row 11\)"),
        ([*SCORES, 8.5], r"8.5 \(row 101\)"),
        ([1, 2, 3, 4, 5, 6, 7] * 10, "has no 9 or 10"),
        (["red", "green", "blue"] * 10, "--task nps needs numbers"),
    ],
)
def test_other_scales_are_no_nps(values, message):
    with pytest.raises(InputError, match=message):
        target_from_values(values, task="nps")


def test_codes_from_1_to_11_are_mended_by_a_scale():
    scale = ReadOptions(scale={str(score + 1): score for score in range(11)})
    target, _ = target_from_values([score + 1 for score in SCORES], task="nps", options=scale)
    assert target.values.mean() == pytest.approx(10)


@pytest.mark.parametrize(
    ("values", "name", "suggested"),
    [
        (SCORES, "Q1 score", True),
        ([5, 6, 7, 8, 9, 10] * 10, "How likely are you to recommend us?", True),
        ([1, 2, 3, 4, 5] * 10, "How likely are you to recommend us?", False),
        ([0, 0, 1, 1, 2, 2, 3, 4, 5, 7, 10] * 10, "pain score", False),
        ([*range(1, 11), 8, 9] * 10, "rating", False),
    ],
)
def test_nps_is_suggested_for_what_looks_like_it(values, name, suggested):
    target, notes = target_from_values(values, name=name)
    assert target.task == "number" and any("--task nps" in note for note in notes) == suggested
    _, notes = target_from_values(values, name=name, task="number")
    assert not any("--task nps" in note for note in notes)
