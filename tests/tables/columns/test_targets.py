import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from supertopics.core.errors import InputError
from supertopics.tables import ReadOptions, read_corpus
from tests.tables.values import target_from_values


def parse(values, name="y", task="auto", **options):
    return target_from_values(values, name=name, task=task, options=ReadOptions(**options))


@pytest.mark.parametrize(
    ("values", "name", "task"),
    [
        ([0, 1], "score", "class"),
        ([0.5, 1.5], "y", "class"),
        (["yes", "no"], "y", "class"),
        ([10, 2, 7], "y", "class"),
        ([0, 1, 2], "y", "class"),
        (range(30), "label", "class"),
        (range(1, 6), "category_id", "class"),
        (range(1, 6), "y", "number"),
        ([1, 3, 5], "label", "number"),
        (range(11), "y", "number"),
        ([1, 2, 3], "starRating", "number"),
        ([0.0, 0.5, 1.0], "y", "number"),
        (range(0, 300, 7), "y", "number"),
        (["$5", "$10", "$20"], "y", "number"),
    ],
)
@pytest.mark.filterwarnings("ignore:Took .y. as", "ignore:Took .label. as")
def test_task_is_the_same_for_numbers_and_their_text(values, name, task):
    native, _ = parse(list(values) * 4, name)
    written, _ = parse([str(value) for value in values] * 4, name)
    assert native.task == written.task == task
    assert native.reason == written.reason
    assert repr(native.values.tolist()) == repr(written.values.tolist())


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        (["10", "2.0", " 7", ""], [10, 2, 7, None]),
        (["007", "8", "9"], ["007", "8", "9"]),
        (["None", "NA", "EU", None, np.nan], ["None", "NA", "EU", None, None]),
        (["0", "1", "NA"], [0, 1, None]),
        (["0", "1", "maybe"], ["0", "1", "maybe"]),
        (["TRUE", "false", True], [True, False, True]),
        (["Bill", "bill ", "Bill", "Other", "#N/A"], ["Bill", "Bill", "Bill", "Other", None]),
        (["Cards, prepaid", "Loans"], ["Cards, prepaid", "Loans"]),
    ],
)
def test_labels_come_back_as_they_went_in(values, labels):
    assert repr(parse(values * 3)[0].values.tolist()) == repr(labels * 3)


def test_decisions_about_labels_are_noted():
    assert "'a' = 'A '" in parse(["a", "a", "A ", "b"])[1][0]
    assert "--label-separator ','" in parse(["a", "b", "a, b"])[1][0]


@pytest.mark.parametrize(
    ("values", "numbers"),
    [
        (["1,5", "1.234,5", "2.000"], [1.5, 1234.5, 2000]),
        (["1.5", "1,234.5", "2,000", "1,00,000"], [1.5, 1234.5, 2000, 100_000]),
        (["1\u202f234,5", "1'000", "−3", "(4)", "5-"], [1234.5, 1000, -3, -4, -5]),
        (["$1,200", "-$3", "4 USD"], [1200, -3, 4]),
        (["1.234", "2.500", "3"], [1.234, 2.5, 3]),
        (["1,234", "987"], [1234, 987]),
        (["0,125", "1,234"], [0.125, 1.234]),
        (["45%", "7.1 %"], [0.45, 0.071]),
        (["1 star", "4 stars", "１２"], [1, 4, 12]),
        (["1e-3", 2.125, "NA", np.inf, "1,5E2"], None),
    ],
)
def test_numbers_as_people_write_them(values, numbers):
    expected = numbers or [0.001, 2.125, np.nan, np.nan, 150]
    np.testing.assert_array_equal(parse(values, task="number")[0].values, expected)


@pytest.mark.parametrize("values", [["1,234", "2,500"], ["1.234", "987"], ["1.5", "2,5", "3", "4"]])
def test_an_ambiguous_decimal_mark_is_refused(values):
    with pytest.raises(InputError, match=r"row 1.*--decimal"):
        parse(values, task="number")
    assert parse(values, task="number", decimal=",")[0].task == "number"


def test_a_point_among_semicolons_is_ambiguous(saved):
    path = saved("text;y\na;1.234\nb;2.500\nc;3.750\n")
    with pytest.raises(InputError, match="--decimal"):
        read_corpus(path, text=["text"], target=["y"])
    corpus = read_corpus(path, text=["text"], target=["y"], options=ReadOptions(decimal=","))
    assert corpus.target.values.tolist() == [1234, 2500, 3750]


def test_stray_words_among_numbers_are_named():
    target, notes = parse([*(f"{n}.5" for n in range(40)), "unknown", "n/a"])
    assert target.task == "number"
    assert np.isnan(target.values).sum() == 2
    assert "'unknown' (row 41), 'n/a' (row 42)" in notes[0]


@pytest.mark.parametrize(
    ("values", "task", "message"),
    [
        ([f"T-{n}" for n in range(50)], "auto", "probably an id"),
        ([*range(40), *["ask"] * 20], "auto", "--task number"),
        (list(range(3000)) * 2, "class", "limit is 2,000"),
        ([None, ""], "auto", "no label in any row.*--model"),
        (["a", "A", None], "auto", "nothing to tell apart"),
        (["low", "high"], "number", "mostly holds words"),
        ([["a", "b"], ["a"]], "class", "row 1 .* has 2"),
        (pd.DataFrame({"a": [0, 1], "b": [1, 3]}), "auto", r"'b' holds '3' \(row 2\)"),
        ([1, 2], "regression", "--task must be"),
    ],
)
def test_unusable_targets_are_explained(values, task, message):
    with pytest.raises(InputError, match=message):
        parse(values, task=task)


@pytest.mark.parametrize(
    "values",
    [
        [["b", "a"], ("a",), [], None],
        ["b | a", "a", "[]", ""],
        ['["a", "b"]', '["a"]', "[]", None],
        ["['a' 'b']", "['a']", "[]", np.nan],
        pd.DataFrame({"a": [1, 1, 0, np.nan], "b": [1, 0, 0, np.nan]}),
        pd.DataFrame({"a": ["yes", "TRUE", "no", ""], "b": ["x", "", "", ""]}),
        pd.DataFrame({"first": ["a", "a", "[]", ""], "second": ["b", "", "", ""]}),
    ],
)
def test_every_form_of_several_labels_agrees(values):
    target, _ = parse(values)
    assert target.task == "multilabel"
    assert target.values.tolist() == [["a", "b"], ["a"], [], None]


@pytest.mark.parametrize("form", [list, np.array, sparse.csr_matrix])
def test_a_bare_indicator_matrix_numbers_its_labels(form):
    assert parse(form([[1, 0, 1], [0, 0, 0]]))[0].values.tolist() == [[0, 2], []]


def test_splitting_can_be_asked_for_or_declined():
    assert parse(["a, b", "b"], label_separator=",")[0].values.tolist() == [["a", "b"], ["b"]]
    assert parse(["a|b", "b"], task="class")[0].values.tolist() == ["a|b", "b"]
