"""Amounts or codes, codes for no answer, blank zeros, and lists of labels."""

import numpy as np
import pandas as pd
import pytest

from supertopics.core.errors import InputError, collecting_warnings
from supertopics.tables import ReadOptions, TargetCells, read_corpus_batches
from tests.tables.values import target_from_values


def parse(values, name="q5", task="auto", **options):
    with collecting_warnings(silent=True) as warnings:
        options = ReadOptions(**options)
        target, notes = target_from_values(values, name=name, task=task, options=options)
    return target, " ".join(notes), " ".join(map(str, warnings))


def drawn(kind, seed=0, n=400):
    rng = np.random.default_rng(seed)
    return {
        "nine points": 1 + rng.binomial(8, 0.6, n),
        "citations": rng.negative_binomial(1, 0.25, n),
        "even": rng.integers(1, 17, n),
        "even scale": rng.integers(1, 10, n),
        "codes": rng.choice(np.arange(10, 85, 3), n),
        "few codes": rng.choice([11, 12, 20, 35, 41, 70], n, p=[0.1, 0.3, 0.05, 0.25, 0.1, 0.2]),
        "years": rng.integers(2005, 2021, n),
    }[kind].tolist()


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("kind", "name", "task", "offered"),
    [
        ("nine points", "worry", "number", None),
        ("citations", "TC", "number", None),
        ("years", "PY", "number", None),
        ("even", "Cited by", "number", None),
        ("codes", "reason_code1", "class", None),
        ("few codes", "q5", "class", None),
        ("even", "q5", "class", "number"),
        ("even scale", "q5", "number", "class"),
        ("codes", "q5", "number", "class"),
    ],
)
def test_the_task_follows_shape_and_name_and_a_doubt_is_a_warning(kind, name, task, offered, seed):
    target, _, warning = parse(drawn(kind, seed), name)
    assert target.task == task
    assert warning.endswith(f"give --task {offered}.") if offered else not warning
    assert not parse(drawn(kind, seed), name, task=task)[2]


@pytest.mark.parametrize(
    ("scale", "codes"),
    [((1, 7), [-1]), ((0, 6), [-1]), ((1, 5), [-9, -8]), ((0, 10), [99]), ((1, 5), [8, 9])],
)
def test_a_code_for_no_answer_beside_a_scale_is_left_out(scale, codes):
    answers = list(range(scale[0], scale[1] + 1)) * 20
    target, notes, _ = parse(answers + codes * 5)
    assert target.task == "number"
    np.testing.assert_array_equal(target.values, answers + [np.nan] * 5 * len(codes))
    assert f" {codes[0]}" in notes and "--missing none" in notes
    assert parse(answers + codes * 5, task="number", missing="none")[0].labelled.all()


@pytest.mark.parametrize(
    ("values", "name"),
    [
        (range(-3, 4), "q5"),
        (range(-1, 2), "score"),
        (range(-1, 40), "score"),
        (range(-1, 7), "votes"),
        (range(-2, 7), "score"),
        (range(1, 100), "age"),
        ([-2, -1, 1, 2], "score"),
        ([-3, -1, 1, 2, 3], "score"),
        (range(1, 10), "score"),
    ],
)
def test_real_values_are_not_taken_for_codes(values, name):
    target, notes, warning = parse(list(values) * 5, name)
    assert target.values.tolist() == list(values) * 5
    assert "no answer" not in notes + warning


@pytest.mark.parametrize(
    ("answers", "name", "code"),
    [(range(18, 80), "age", 999), (range(18, 80), "age", -9), ([0, 1], "q5", 99)],
)
def test_a_possible_code_is_kept_with_a_warning_and_an_option_blanks_it(answers, name, code):
    values = list(answers) * 5 + [code] * 4
    target, _, warning = parse(values, name)
    assert target.labelled.all() and f"--missing {code}" in warning
    for missing in (code, f"{code}.0,x", [code]):
        target, notes, warning = parse(values, name, missing=missing)
        assert (~target.labelled).sum() == 4 and "4 rows" in notes and not warning


def test_blanks_among_counts_that_lack_a_zero():
    counts = drawn("citations")
    exported = [count or None for count in counts]
    assert "--fill-blanks 0" in parse(exported, "Cited by")[2]
    target, _, warning = parse(exported, "Cited by", fill_blanks="0")
    assert target.values.tolist() == counts and not warning
    assert not parse([1, 2, 3, 4, 5, None] * 20, "stars")[2]


def test_lists_are_split_at_semicolons_but_names_are_not():
    target, notes, _ = parse(["a; b", "a", "c;b", "b", "c;"] * 4)
    assert target.values.tolist()[:5] == [["a", "b"], ["a"], ["b", "c"], ["b"], ["c"]]
    assert "--task class" in notes
    for names in (["Neutral; no opinion", "Agree"], ["Bill; late", "Bill; wrong", "Login"]):
        assert parse(names * 4)[0].values.tolist() == names * 4
    assert parse(["a; b", "c; d"], task="multilabel")[0].values.tolist() == [["a", "b"], ["c", "d"]]


def test_yes_and_no_are_ordinary_labels_among_names():
    intents = ["yes", "no", "balance", "transfer", "weather"]
    frame = pd.DataFrame({"intent": intents, "domain": ["meta", "meta", "bank", "bank", "misc"]})
    assert parse(frame)[0].values.tolist()[:2] == [["meta", "yes"], ["meta", "no"]]
    with pytest.raises(InputError, match="must all hold 0 or 1"):
        parse(frame.assign(intent=["yes", "no", "yes", "no", "no"]))


def test_the_target_of_new_data_comes_a_batch_at_a_time(saved):
    path = saved("text;score;kind\na b;3,5;x\nc d;2.000;x\ne f;1.234;x\n")

    def gathered(key, task):
        cells = TargetCells([key])
        batches = read_corpus_batches(path, text="text", target=cells, batch_rows=2)
        targets = [cells.parse_latest(task, ReadOptions(), []) for _ in batches]
        return [target.values.tolist() for target in targets] if cells.found else targets

    assert gathered("score", "number") == [[3.5, 2000], [1234]]
    assert gathered("kind", "class") == [["x", "x"], ["x"]]
    assert gathered("absent", "class") == [None, None]
