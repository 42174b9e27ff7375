"""A new model, kind of target or option is added in one place, as contributing.md says."""

import dataclasses
import inspect

import numpy as np
import pytest
from sklearn.decomposition import NMF

import supertopics as st
from supertopics.core.predictions import Predictions
from supertopics.core.targets import KINDS, Numbers
from supertopics.jobs.settings import OPTIONS, WordOptions
from supertopics.models.base import TopicModel
from supertopics.models.registry import MODELS, ModelEntry
from tests.compatibility.freeze import surface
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


def test_a_kind_of_target_needs_only_its_class(monkeypatch):
    class Durations(Numbers):
        task, description = "duration", "a length of time"

        def trivial_scores(self, n_new):
            return np.full(n_new, self.values.min())

    monkeypatch.setitem(KINDS, "duration", Durations)
    model = st.SLDARegressor(3, n_sweeps=10, n_chains=2)
    metrics = st.analyze(
        tickets(), text="text", target="hours", task="duration", model=model
    ).metrics
    assert metrics["task"] == "duration" and "a length of time" in metrics["task_reason"]
    assert metrics["baselines"]["trivial"]["r2"] < -1 < 0.8 < metrics["holdout"]["r2"]


def test_every_option_reaches_the_flags_the_signature_and_the_docstring():
    names, parameters = surface(), inspect.signature(st.analyze).parameters
    for name, option in OPTIONS.items():
        assert parameters[name].default == option.default
        assert f"{name} : {option.help}" in st.analyze.__doc__
        for command in option.commands if option.typed else ():
            assert f"supertopics {command} --{name.replace('_', '-')}" in names
    assert dataclasses.asdict(WordOptions()) == st.Vectorizer().get_params()
