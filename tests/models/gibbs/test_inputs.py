"""scikit-learn's conventions, awkward and bad input, and saved state."""

import copy
import os
import subprocess
import sys

import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from supertopics.core.errors import InputError, ModelFileError
from supertopics.core.state import SavedState
from supertopics.models.gibbs import SLDAClassifier, SLDARegressor
from supertopics.models.gibbs.response import NumberResponse
from supertopics.models.gibbs.shards import CorpusSize, assemble, fit_shard, make_plan
from tests.models.gibbs.planted import assert_same_model, plant

CORPUS = plant(60)
TINY = {"n_topics": 3, "n_sweeps": 2, "n_chains": 1, "noise_variance": 0.3, "n_jobs": 1}


@parametrize_with_checks([SLDARegressor(**TINY), SLDAClassifier(**TINY)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_topics", 0),
        ("n_topics", 5000),
        ("n_sweeps", 2.5),
        ("n_chains", "many"),
        ("n_shards", -1),
        ("combine", "mean"),
        ("noise_variance", 0),
        ("doc_topic_prior", 1e-30),
        ("topic_word_prior", "small"),
        ("init", "labels"),
        ("refit", "yes"),
        ("inference", "gibbs"),
        ("n_jobs", 0),
        ("scheduler", 8786),
        ("checkpoint_dir", 3),
        ("checkpoint_dir", __file__),
    ],
)
def test_a_bad_parameter_is_named_with_its_value(name, value):
    with pytest.raises(InputError, match=f"{name} must") as caught:
        SLDARegressor(**{name: value}).fit(CORPUS.counts, CORPUS.numbers)
    assert repr(value) in str(caught.value)


@pytest.mark.parametrize(
    ("counts", "y", "message"),
    [
        ([[1, 2], [3, 0]], [None, np.nan], "unsupervised"),
        ([[1, 2], [3, 0]], ["high", "low"], "SLDAClassifier"),
        ([[1, 2], [3, 0]], [1, np.inf], "infinity"),
        ([[1, 2], [3, 0]], [1, 2, 3], "inconsistent"),
        ([[1, 2], [0, 0]], [None, 1], "empty"),
        ([[1e12, 2], [3, 0]], [1, 2], "word counts"),
    ],
)
def test_bad_data_is_explained(counts, y, message):
    with pytest.raises(InputError, match=message):
        SLDARegressor(**TINY).fit(counts, y)


def test_a_constant_target_is_predicted():
    model = SLDARegressor(n_sweeps=3, n_chains=2).fit(CORPUS.counts, np.full(60, 0.7))
    np.testing.assert_allclose(model.predict(CORPUS.counts), 0.7)


def test_fractional_counts_a_class_of_one_and_more_shards_than_rows():
    counts = np.array([[0.2, 0, 0], [0.3, 0, 0], [0, 0, 0], [0, 2.6, 0], [0, 0, 7]])
    model = SLDAClassifier(n_shards=50, n_sweeps=5, random_state=0).fit(counts, list("aabbc"))
    assert model._settings["n_shards"] == 4
    np.testing.assert_allclose(model.predict_proba(counts).sum(axis=1), 1)
    np.testing.assert_allclose(model.transform(counts).sum(axis=1), 1)


def restored(model, state):
    blank = type(model)(**model.get_params())
    blank.n_features_in_ = model.n_features_in_
    blank.import_state(SavedState(state))
    return blank


@pytest.mark.parametrize("inference", ["expected", "sampled"])
@pytest.mark.parametrize(
    ("kind", "y"),
    [
        (SLDARegressor, CORPUS.numbers),
        (SLDAClassifier, CORPUS.classes),
        (SLDAClassifier, CORPUS.label_sets),
    ],
)
def test_state_round_trips(kind, y, inference):
    model = kind(**TINY, n_shards=2, inference=inference).fit(CORPUS.counts, y)
    loaded = restored(model, model.export_state())
    assert_same_model(model, loaded, CORPUS.counts)
    np.testing.assert_array_equal(loaded.predict(CORPUS.counts), model.predict(CORPUS.counts))
    np.testing.assert_array_equal(loaded.topic_agreement_, model.topic_agreement_)


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("topics", lambda values: values + 3),
        ("topics", lambda values: values[:-1]),
        ("topics_per_word", lambda values: values[1:]),
        ("counts", lambda values: -values.astype(int)),
        ("coefficients", lambda values: values * np.nan),
        ("matching", np.zeros_like),
        ("weights", lambda values: values / 2),
        ("members", lambda values: values[:1]),
        ("beta", lambda value: 0.0),
    ],
)
def test_damaged_state_is_refused(name, damage):
    model = SLDARegressor(**TINY, n_shards=2).fit(CORPUS.counts, CORPUS.numbers)
    state = copy.deepcopy(model.export_state())
    section = state["ensemble"] if name in state["ensemble"] else state["ensemble"]["members"][1]
    section[name] = damage(section[name])
    with pytest.raises(ModelFileError, match=name):
        restored(model, state)


def test_kernels_work_with_no_cache_folder_and_no_special_instructions():
    script = """
from numba.core import caching
def read_only(self): raise PermissionError
caching._CacheLocator.ensure_cache_path = read_only
from supertopics.models.gibbs import SLDARegressor
counts = [[5, 0], [0, 5]] * 20
model = SLDARegressor(2, n_chains=1, noise_variance=0.1, refit=False, random_state=0)
assert model.fit(counts, [1, 2] * 20).score(counts, [1, 2] * 20) > 0.9
"""
    environment = os.environ | {"NUMBA_CPU_NAME": "generic"}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)


def test_shards_without_rows_or_without_labels_can_be_assembled():
    targets = np.where(np.arange(60) < 40, CORPUS.numbers, np.nan)[:, None]
    response, size = NumberResponse.of(targets), CorpusSize.of(CORPUS.counts, targets)
    plan = make_plan(SLDARegressor(**TINY, n_shards=3).get_params(), size, response, 0)
    results = [
        fit_shard(CORPUS.counts[rows], targets[rows], response, plan, shard, 0)
        for shard, rows in enumerate([slice(0, 0), slice(0, 40), slice(40, 60)])
    ]
    ensemble, _ = assemble(results, response, plan)
    assert [member.coefficients.any() for member in ensemble.members] == [True, False]
