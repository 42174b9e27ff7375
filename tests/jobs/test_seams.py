"""A new model, kind of target or option is added in one place, as contributing.md says."""

import dataclasses
import inspect

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.decomposition import NMF

import supertopics as st
from supertopics.core.predictions import Predictions
from supertopics.core.targets import KINDS, Numbers
from supertopics.core.targets.base import ScoreStatistics
from supertopics.jobs.settings import OPTIONS, WordOptions
from supertopics.models.base import TopicModel
from supertopics.models.registry import MODELS, ModelEntry
from tests.compatibility.freeze import surface
from tests.jobs.coder import ENTRY, survey
from tests.planted import THEMES, tickets

pytestmark = pytest.mark.filterwarnings("ignore::supertopics.SupertopicsWarning")


class Factors(TopicModel):
    def __init__(self, n_topics=None, random_state=None):
        self.n_topics, self.random_state = n_topics, random_state

    def fit(self, X, y=None, groups=None):
        counts = self._check_counts(X, fitting=True)
        factors = NMF(self.n_topics, random_state=self.random_state).fit(counts).components_
        self.topic_word_, self._settings = factors / factors.sum(axis=1, keepdims=True), {}
        return self

    def _infer(self, counts):
        weights = counts @ self.topic_word_.T + 1e-9
        return Predictions(weights / weights.sum(axis=1, keepdims=True))

    def export_state(self):
        return {"topic_word": self.topic_word_}

    def import_state(self, state):
        self.topic_word_ = state.array("topic_word", (None, self.n_features_in_), low=0)


def test_a_model_needs_only_its_estimator_and_an_entry(monkeypatch, tmp_path):
    entry = ModelEntry("nmf", "NMF", "a factorisation", "Lee 1999", __name__, {None: "Factors"})
    monkeypatch.setitem(MODELS, "nmf", entry)
    columns = {"text": "text", "target": "kind", "topics": 3}
    result = st.analyze(tickets(), **columns, model="nmf")
    assert result.metrics["model"] == "nmf" and (result.effects["p_adjusted"] < 0.05).any()
    leading = {words.split()[0] for words in result.topics["words"]}
    assert all(leading & set(words.split()) for words in THEMES.values())

    folder = result.save(tmp_path)
    assert "Lee 1999" in (folder / "report.html").read_text(encoding="utf-8")
    shares = result.documents[["topic_0", "topic_1", "topic_2"]]
    np.testing.assert_allclose(st.load(folder).transform(tickets()["text"]), shares)
    assert st.compare(tickets(), **columns, models="nmf", folds=2).model == "nmf"
    with pytest.raises(st.InputError, match="for model='slda', not nmf"):
        st.analyze(tickets(), **columns, model="nmf", shards=2)


def test_a_model_of_passages_that_predicts_needs_no_more(monkeypatch, tmp_path):
    monkeypatch.setitem(MODELS, "keywords", ENTRY)
    columns = {"text": ["why", "more"], "target": "stars"}
    result = st.analyze(survey(), **columns, model="keywords")
    assert result.metrics["holdout"]["r2"] > 0.5 and "Waiting" in str(result)
    again = st.load(result.save(tmp_path)).predict_table(survey())
    pd.testing.assert_frame_equal(again, result.documents[again.columns])


class Passes(Numbers):
    """A score of which only passing counts: its own outcomes, scores and baseline."""

    task, description, score_names = "pass", "a score to pass", ("r2", "accuracy")

    @property
    def outcomes(self):
        return np.where(self.labelled, 100.0 * (self.values >= 2.5), np.nan)[:, None]

    def _statistics(self, rows, said):
        own = super()._statistics(rows, said)
        right = (said >= 2.5) == (self.values[rows] >= 2.5)
        terms = sparse.hstack([own.terms, np.column_stack([right, np.ones(len(said))])], "csr")

        def scores(sums):
            return {"r2": own.scores(sums[:, :-2])["r2"], "accuracy": sums[:, -2] / sums[:, -1]}

        return ScoreStatistics(terms, scores)

    def trivial_scores(self, n_new, weights):
        return np.full(n_new, self.values.min())


def test_a_kind_of_target_needs_only_its_class(monkeypatch, tmp_path):
    monkeypatch.setitem(KINDS, "pass", Passes)
    monkeypatch.setitem(MODELS, "keywords", ENTRY)
    columns = {"text": ["why", "more"], "target": "stars", "segment": "shop"}
    result = st.analyze(survey(), **columns, task="pass", model="keywords")
    metrics = result.metrics
    assert metrics["task"] == "pass" and "a score to pass" in metrics["task_reason"]
    assert metrics["baselines"]["trivial"]["accuracy"] < 0.5 < 0.8 < metrics["holdout"]["accuracy"]
    assert result.drivers["effect"][0] < -80, "effects are in its own points"
    passed = 100 * (survey()["stars"][200:] >= 2.5).mean()
    assert metrics["gaps"]["comparisons"][0]["mean"] == pytest.approx(passed)
    assert st.load(result.save(tmp_path)).track(survey(seed=1)).metrics["task"] == "pass"


def test_every_option_reaches_the_flags_the_signature_and_the_docstring():
    names, parameters = surface(), inspect.signature(st.analyze).parameters
    for name, option in OPTIONS.items():
        assert parameters[name].default == option.default
        assert f"{name} : {option.help}" in st.analyze.__doc__
        for command in option.commands if option.typed else ():
            assert f"supertopics {command} --{name.replace('_', '-')}" in names
    assert dataclasses.asdict(WordOptions()) == st.Vectorizer().get_params()
