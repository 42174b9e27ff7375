import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge
from statsmodels.stats.proportion import proportion_confint

from benchmarks.intervals import THREE_LABELS, simulate_label_shares
from supertopics.core.targets import Classes, Numbers
from supertopics.evaluation.scores import baselines
from supertopics.evaluation.scores.diagnostics import timeline
from supertopics.evaluation.scores.held_out import held_out_scores
from supertopics.evaluation.scores.linear import linear_models
from supertopics.evaluation.stats.clustered import Clusters
from tests.evaluation.studies import planted

SCORES = {"class": "accuracy", "number": "r2", "multilabel": "micro_f1"}


@pytest.mark.parametrize(("task", "name"), SCORES.items())
def test_a_good_model_and_tfidf_beat_the_trivial_guess(task, name):
    metrics = planted(task).assess().metrics
    json.dumps(metrics, allow_nan=False)
    low, high = metrics["holdout"]["intervals"][name]
    trivial, tfidf = (metrics["baselines"][rival][name] for rival in ("trivial", "tfidf"))
    assert trivial < low < metrics["holdout"][name] < high
    assert tfidf > max(trivial + 0.1, low - 0.1)
    assert metrics["holdout"]["n"] == 160
    assert (metrics["topics_alone"] is None) == (task == "number")


def test_accuracy_gets_wilsons_interval_and_groups_widen_it():
    case = planted()
    holdout = case.assess().metrics["holdout"]
    wilson = proportion_confint(holdout["accuracy"] * 160, 160, method="wilson")
    assert holdout["intervals"]["accuracy"] == pytest.approx(wilson, abs=0.002)
    right = (case.scored.predictions.chosen & case.corpus.target.outcomes).any(axis=1)
    grouped = case.with_corpus(groups=np.arange(400) // 16 * 2 + right).assess().metrics["holdout"]
    assert np.ptp(grouped["intervals"]["accuracy"]) > 2 * np.ptp(wilson)


def test_copies_of_a_text_do_not_narrow_the_intervals():
    case = planted("number", n_topics=8, n_rows=200)
    scored, rows = case.scored, np.repeat(np.arange(200), 5)
    parts = ("corpus", "split", "predictions")
    copied = case.with_scored(**{name: getattr(scored, name).take(rows) for name in parts})
    once, often = (each.assess().metrics["holdout"]["intervals"]["r2"] for each in (case, copied))
    assert np.ptp(often) == pytest.approx(np.ptp(once), rel=0.15)


def test_baselines_never_see_held_out_or_unlabelled_rows(monkeypatch):
    case, seen = planted("number", n_unlabelled=100), []
    regressions = type(linear_models(case.corpus.target))
    fit = regressions.linear_scores

    def spy(models, *rest):
        seen.extend(models.target.values)
        return fit(models, *rest)

    monkeypatch.setattr(regressions, "linear_scores", spy)
    held_out_scores(case.scored, case.corpus.target, Clusters.of(120, None))
    assert set(seen) == set(case.corpus.target.values[120:300])


def test_tfidf_copes_with_labels_that_training_lacks():
    counts = sparse.csr_matrix(np.eye(3)[[0, 1, 0, 1, 2]])
    labels = Classes.of(["b", "c", "b", "c", "a"])
    said = baselines.tfidf_baseline(counts[:4], labels.take(np.arange(4)), counts[:2])
    assert said.chosen.argmax(axis=1).tolist() == [1, 2]
    said = baselines.tfidf_baseline(counts[:1], labels.take(np.arange(1)), counts[:2])
    assert said.chosen.argmax(axis=1).tolist() == [1, 1]


def test_effects_come_from_the_topics_alone():
    case = planted()
    assert (case.assess().effects["p_adjusted"] < 0.05).sum() >= 3
    evidence = case.guessing(only_the_topics=True).assess()
    assert not (evidence.effects["p_adjusted"] < 0.05).any()
    assert evidence.metrics["topics_alone"]["accuracy"] < 0.45
    assert evidence.metrics["holdout"]["accuracy"] > 0.6


def test_without_held_out_rows_there_are_no_scores_or_effects():
    evidence = planted(holdout=0).assess()
    assert evidence.metrics["holdout"] is None
    assert evidence.effects.to_csv(index=False).split() == [
        "topic,label,estimate,low,high,p_adjusted"
    ]
    assert evidence.metrics["topic_quality"]["measured_on"] == "all"


def test_an_unsupervised_model_has_effects_but_no_scores():
    evidence = planted("number").unsupervised().assess()
    assert evidence.metrics["holdout"] is None
    assert evidence.effects["low"][0] > 0 > evidence.effects["high"][1]


@pytest.mark.parametrize("task", SCORES)
def test_text_adds_to_useless_controls_but_not_to_telling_ones(task):
    case = planted(task, n_rows=800)
    rows = np.arange(800)
    useless = pd.DataFrame({"x": np.where(rows % 9, np.sin(rows), np.nan), "c": ["a", None] * 400})
    assert case.with_corpus(controls=useless).assess().metrics["controls"]["gain"]["low"] > 0.1
    telling = pd.DataFrame(case.scored.predictions.shares[:, :3]).rename(columns=str)
    evidence = case.with_corpus(controls=telling).assess()
    assert abs(evidence.metrics["controls"]["gain"]["estimate"]) < 0.03
    assert evidence.effects["estimate"].isna().all()


def test_empty_controls_score_no_worse_than_the_trivial_guess():
    case = planted(n_rows=60).with_corpus(controls=pd.DataFrame({"x": np.full(60, np.nan)}))
    balanced = np.arange(60)[:, None] % 3 == np.arange(3)
    metrics = case.with_labels(indicator=balanced).assess().metrics
    assert metrics["controls"]["controls_alone"]["accuracy"] == pytest.approx(1 / 3)


def test_controls_that_could_not_be_compared_are_noted():
    case = planted(n_rows=12).with_corpus(controls=pd.DataFrame({"x": np.arange(12.0)}))
    assert "controls is not measured" in case.assess().metrics["notes"][0]


def test_label_shares_correct_a_biased_classifier():
    result = simulate_label_shares(THREE_LABELS, 1000, skill=1.5, n_runs=100)
    assert 0.9 <= result["covered"] <= 0.99
    assert result["covered if uncorrected"] < 0.5
    assert result["width"] < result["width from labels alone"]


@pytest.mark.parametrize("split", ["groups", "times"])
def test_label_shares_are_withheld_without_a_random_sample(split):
    case = planted(n_unlabelled=150)
    assert len(case.assess().metrics["label_shares"]) == 3
    metrics = case.with_corpus(**{split: -np.arange(400)}).assess().metrics
    assert metrics["label_shares"] is None
    assert "not a random sample" in metrics["notes"][-1]


def test_a_lopsided_labelled_sample_is_pointed_out():
    case = planted(n_unlabelled=150)
    assert case.assess().metrics["notes"] == []
    first_label = np.flatnonzero(case.scored.predictions.chosen[:, 0])
    rows = np.append(np.arange(250), np.resize(first_label, 150))
    lopsided = case.with_scored(predictions=case.scored.predictions.take(rows))
    assert "Do not rely" in lopsided.assess().metrics["notes"][0]


def test_the_rows_to_label_are_unlabelled_close_calls_with_text():
    case = planted(n_unlabelled=200)
    blank = case.assess().to_label_next[0]
    case = case.with_corpus(has_text=np.arange(400) != blank)
    rows, said = case.assess().to_label_next, case.scored.predictions.output
    assert len(set(rows)) == 20
    assert rows.min() >= 200
    assert blank not in rows
    assert said[rows].max(axis=1).mean() < said[200:].max(axis=1).mean() - 0.15


@pytest.mark.parametrize(
    ("times", "first_names"),
    [
        (np.datetime64("2020-01-01") + np.arange(730).astype("m8[D]"), ["2020-01", "2020-02"]),
        (np.arange("1500", "2230", dtype="M8[Y]").astype("M8[s]"), ["1500", "1550"]),
        (1793 + np.arange(730) % 230, ["1790", "1800"]),
        (np.arange(730) % 3 + 0.5, ["0.5", "1.5"]),
    ],
)
def test_timelines_use_round_periods(times, first_names):
    early = (times == times.min()).astype(float)[:, None]
    periods = timeline(early, times)
    assert periods.names[:2] == first_names
    assert periods.sizes.sum() == 730
    assert periods.shares[0, 0] * periods.sizes[0] == pytest.approx(early.sum())


def test_the_search_among_penalties_solves_each_ridge_regression():
    rng = np.random.default_rng(0)
    features = sparse.random(120, 300, 0.05, "csr", np.float32, rng)
    values = 3 + features @ rng.normal(size=300)
    scores = linear_models(Numbers.of(values[:100])).scores_by_penalty(
        features[:100], features[100:], 0
    )
    for penalty in (1.0, 0.1, 10.0):
        exact = Ridge(penalty).fit(features[:100].toarray(), values[:100])
        assert scores(penalty) == pytest.approx(exact.predict(features[100:].toarray()), abs=0.01)
