"""Wild values, copies and the mere size of a class must not make a finding."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from supertopics.core.corpus import Corpus
from supertopics.core.errors import SupertopicsWarning
from supertopics.core.targets import Classes, Numbers
from supertopics.core.targets.numbers import is_outlier, winsorised
from supertopics.evaluation.scores.controls import design_matrix
from supertopics.evaluation.stats.clustered import independent_clusters
from tests.evaluation.studies import planted

AGES = np.random.default_rng(0).integers(18, 80, 400).astype(float)


@pytest.mark.parametrize(
    "values",
    [
        AGES,
        np.random.default_rng(0).normal(size=100_000),
        np.arange(400) % 100 == 0,
        np.append(np.zeros(380), np.arange(20) ** 2),
        np.repeat([1, 2, 3, 4, 5], [2, 2, 6, 20, 370]),
        [np.nan, np.nan],
        [3, 3, 3],
        [1, 1000],
    ],
)
def test_ordinary_columns_have_no_wild_values(values):
    assert not is_outlier(np.array(values, dtype=float)).any()


def test_wild_values_count_as_the_nearest_others():
    assert winsorised(np.append(AGES, [960, -999, np.nan]))[-3:] == pytest.approx(
        [79, 18, np.nan], nan_ok=True
    )


@pytest.mark.parametrize("row", [0, 399])
def test_one_wild_control_is_named_and_leaves_the_gain_alone(row):
    case = planted("number")
    case = case.with_target(values=case.corpus.target.values + AGES / 30)
    clean = case.with_corpus(controls=pd.DataFrame({"age": AGES})).assess().metrics
    ages = np.where(np.arange(400) == row, 960, AGES)
    with pytest.warns(SupertopicsWarning, match=r"'age' has a value far from the rest \(960\)"):
        wild = case.with_corpus(controls=pd.DataFrame({"age": ages})).assess().metrics
    gain = clean["controls"]["gain"]["estimate"]
    assert wild["controls"]["gain"]["estimate"] == pytest.approx(gain, abs=0.02)
    assert wild["wild_values"] == [
        {"column": "age", "n": 1, "values": [960], "low": 18, "high": 79}
    ]


def test_one_wild_target_does_not_decide_an_effect():
    case = planted("number")
    values = np.where(np.arange(400) == 0, 50_000, case.corpus.target.values)
    with pytest.warns(SupertopicsWarning, match="'outcome' has a value"):
        wild = case.with_target(values=values).assess().effects
    assert wild["estimate"].to_numpy() == pytest.approx(case.assess().effects["estimate"], abs=0.03)


@pytest.mark.parametrize("holdout", [0, 0.4])
def test_a_big_class_does_not_own_topics_that_all_use_alike(holdout):
    case = planted(n_labels=2, holdout=holdout)
    assert case.assess().ownership.owners == [0, 1, None, None]
    labels = np.where(np.arange(400) % 10, "label 0", "label 1").astype(object)
    ownership = case.with_corpus(target=Classes.of(labels)).assess().ownership
    assert ownership.owners == ownership.closest == [None] * 4
    assert ownership.topics == [[], []]


def test_a_topic_that_only_the_training_rows_tie_to_a_label_is_not_its_own():
    assert planted().guessing(only_the_topics=True).assess().ownership.owners == [None] * 4


def units_of(copies, n_words=12, groups=None):
    counts = sparse.csr_matrix(np.ones((len(copies), n_words)))
    return independent_clusters(Corpus(None, copies=np.array(copies), counts=counts, groups=groups))


def test_copies_are_one_unit_but_a_stock_phrase_is_not():
    copies = [0] * 50 + [1] * 5 + [2]
    assert units_of(copies).count == 3
    assert units_of(copies, n_words=2).count == 52


def test_groups_that_share_a_text_are_one_unit_unless_all_do():
    groups, copies = np.arange(200) // 2, np.arange(200)
    assert units_of(np.where(copies == 2, 0, copies), groups=groups).count == 99
    assert units_of(copies * (copies % 2), groups=groups).count == 100


def test_controls_are_scaled_filled_and_coded_by_the_reference_rows():
    controls = pd.DataFrame(
        {"age": [1.0, 3, np.nan, 2, 5], "shop": np.array(["a", None, "a", "a", "new"], object)}
    )
    design = design_matrix(controls, np.arange(5) < 4).toarray()
    assert design[:, 0] == pytest.approx(np.array([-1, 1, 0, 0, 3]) * 2**0.5)
    assert design[:, 1].argmax() == 2
    assert design[:, 2:].tolist() == [[1, 0], [0, 1], [1, 0], [1, 0], [0, 0]]


@pytest.mark.parametrize(
    ("values", "bounds"),
    [
        (np.arange(400) % 5 + 1, (1, 5)),
        (np.append(np.linspace(20, 99, 390), [100] * 10), (0, 100)),
        (np.append(np.arange(300), np.zeros(100)), (0, np.inf)),
        (np.linspace(-3, 3, 400), (-np.inf, np.inf)),
    ],
)
def test_a_scale_has_the_ends_that_its_values_show(values, bounds):
    assert Numbers.of(values.astype(float)).bounds() == bounds


def test_handing_over_the_least_sure_texts_raises_the_accuracy():
    case = planted(n_rows=1500)
    metrics, held_out = case.assess().metrics, case.scored.split.held_out
    none, *_, half = metrics["handover"]
    assert (none["share"], none["estimate"]) == (0, metrics["holdout"]["accuracy"])
    said = case.scored.predictions.take(held_out)
    kept = said.output.max(axis=1) >= half["threshold"]
    right = (said.chosen & case.corpus.target.outcomes[held_out]).any(axis=1)
    assert (half["share"], half["estimate"]) == pytest.approx((0.5, right[kept].mean()))
    assert half["low"] > none["estimate"]


def test_mistakes_are_told_apart_by_family():
    parents = {"label 0": ["near"], "label 1": ["near"], "label 2": ["far"]}
    case = planted().with_corpus(parents=parents)
    actual = case.corpus.target.outcomes
    chosen = actual.copy()
    chosen[np.flatnonzero(actual[:, 0])[:7]] = False, True, False
    chosen[np.flatnonzero(actual[:, 2])[:3]] = True, False, False
    case = case.with_scored(predictions=replace(case.scored.predictions, chosen=chosen))
    tree = case.assess().metrics["hierarchy"]
    assert tree["errors"] == {"within": 7, "across": 3}
    assert [(level["n_families"], level["accuracy"]) for level in tree["levels"]] == [
        (2, 157 / 160)
    ]
    assert tree["confusions"] == [
        {"actual": "label 0", "predicted": "label 1", "n": 7, "within": True},
        {"actual": "label 2", "predicted": "label 0", "n": 3, "within": False},
    ]
