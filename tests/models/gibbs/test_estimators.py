"""What the estimators learn, and the promises that they keep."""

import json
from contextlib import contextmanager

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.metrics import f1_score

from supertopics.core import progress
from supertopics.core.errors import SupertopicsWarning
from supertopics.models.gibbs import SLDAClassifier, SLDARegressor, validation
from supertopics.models.gibbs.response import NumberResponse
from supertopics.models.gibbs.shards import CorpusSize, deal_shards, make_plan
from supertopics.models.running.executor import Executor
from tests.models.gibbs.planted import COEFFICIENTS, assert_same_model, plant

TRAIN, TEST = plant(), plant(seed=1)
QUICK = {"n_topics": 5, "n_sweeps": 30, "n_chains": 2, "random_state": 0}
PAPER = {"noise_variance": 0.3, "init": "random", "refit": False}


def test_planted_topics_and_coefficients_are_recovered():
    model = SLDARegressor(5, random_state=0).fit(TRAIN.counts, TRAIN.numbers)
    fitted, overlap = TRAIN.match(model.topic_word_)
    assert overlap.min() > 0.9
    np.testing.assert_allclose(model.coef_[fitted], COEFFICIENTS, atol=0.3)
    assert model.topic_agreement_.min() > 0.8
    assert model.score(TEST.counts, TEST.numbers) > 0.95
    assert np.abs(model.transform(TEST.counts)[:, fitted] - TEST.shares).mean() < 0.02
    assert json.loads(json.dumps(model._settings))["n_chains"] > 1


def test_the_consensus_recovers_topics_where_naive_pooling_fails():
    settings = QUICK | PAPER | {"n_sweeps": 80, "n_chains": 1, "n_shards": 4}
    matched = SLDARegressor(**settings).fit(TRAIN.counts, TRAIN.numbers)
    with pytest.warns(SupertopicsWarning, match="comparison"):
        naive = SLDARegressor(**settings, combine="naive").fit(TRAIN.counts, TRAIN.numbers)
    assert TRAIN.match(matched.topic_word_)[1].mean() > 0.85
    assert TRAIN.match(naive.topic_word_)[1].mean() < 0.65
    assert naive.topic_agreement_ is None
    assert matched.score(TEST.counts, TEST.numbers) > naive.score(TEST.counts, TEST.numbers) + 0.1


@pytest.mark.parametrize("kind", [SLDARegressor, SLDAClassifier])
def test_the_weighted_average_follows_equations_8_and_9(kind):
    y = TRAIN.numbers if kind is SLDARegressor else TRAIN.classes
    settings = QUICK | PAPER | {"n_sweeps": 8, "n_chains": 1, "n_shards": 3}
    ensemble = kind(**settings, combine="weighted").fit(TRAIN.counts, y)._ensemble
    alone = [
        type(ensemble)(**vars(ensemble) | {"weights": weights}).infer(TRAIN.counts, Executor(1))[1]
        for weights in np.eye(3)
    ]
    if kind is SLDARegressor:
        merits = np.array([1 / ((scores[:, 0] - y) ** 2).mean() for scores in alone])
    else:
        merits = np.array([(scores.argmax(axis=1) == y).mean() for scores in alone])
    np.testing.assert_allclose(ensemble.weights, merits / merits.sum(), rtol=1e-3)
    combined = ensemble.infer(TRAIN.counts, Executor(1))[1]
    np.testing.assert_allclose(combined, np.tensordot(ensemble.weights, alone, axes=1), atol=1e-9)


def test_the_units_of_the_target_do_not_matter():
    plain = SLDARegressor(**QUICK).fit(TRAIN.counts, TRAIN.numbers)
    scaled = SLDARegressor(**QUICK).fit(TRAIN.counts, TRAIN.numbers * 1000 + 5)
    np.testing.assert_array_equal(plain.topic_word_, scaled.topic_word_)
    np.testing.assert_allclose(scaled.predict(TEST.counts), plain.predict(TEST.counts) * 1000 + 5)


def test_classes_get_their_topics_and_calibrated_probabilities():
    noisy = np.where(
        np.arange(400) % 4, TRAIN.classes, np.random.default_rng(0).integers(5, size=400)
    )
    model = SLDAClassifier(**QUICK).fit(TRAIN.counts, noisy)
    fitted, _ = TRAIN.match(model.topic_word_)
    np.testing.assert_array_equal(model.label_topic_[:, fitted].argmax(axis=0), np.arange(5))
    np.testing.assert_allclose(model.label_topic_.sum(axis=0), 1)
    accuracy = model.score(TEST.counts, TEST.classes)
    assert accuracy > 0.9
    # A fifth of the training labels are wrong, and the confidence should say so.
    confidence = model.predict_proba(TEST.counts).max(axis=1).mean()
    assert 0.65 < confidence < 0.85


def test_several_labels_give_the_same_fit_as_lists_or_as_a_matrix():
    as_lists = [[f"label {k}" for k in np.flatnonzero(row)] for row in TRAIN.label_sets]
    from_lists = SLDAClassifier(**QUICK).fit(TRAIN.counts, as_lists)
    from_matrix = SLDAClassifier(**QUICK).fit(TRAIN.counts, TRAIN.label_sets.astype(int))
    assert_same_model(from_lists, from_matrix, TEST.counts)
    assert f1_score(TEST.label_sets, from_matrix.predict(TEST.counts), average="micro") > 0.9
    assert sorted(from_matrix.label_topic_.argmax(axis=0)) == list(range(5))


def test_shuffled_targets_give_the_prior():
    order = np.random.default_rng(0).permutation(400)
    numbers = SLDARegressor(**QUICK).fit(TRAIN.counts, TRAIN.numbers[order])
    assert abs(numbers.score(TEST.counts, TEST.numbers)) < 0.1
    rare = SLDAClassifier(**QUICK).fit(TRAIN.counts, TRAIN.classes[order] == 0)
    np.testing.assert_allclose(rare.predict_proba(TEST.counts)[:, 1], 0.2, atol=0.12)


def test_unlabelled_rows_shape_the_topics_and_do_no_harm():
    corpus = plant(1500, length=6)
    few = np.where(np.arange(1500) < 50, corpus.numbers, np.nan)
    partly = SLDARegressor(**QUICK).fit(corpus.counts, few)
    dropped = SLDARegressor(**QUICK).fit(corpus.counts[:50], few[:50])
    assert partly._settings["use_unlabelled"]
    assert corpus.match(partly.topic_word_)[1].mean() > corpus.match(dropped.topic_word_)[1].mean()
    assert partly.score(TEST.counts, TEST.numbers) > dropped.score(TEST.counts, TEST.numbers)


def test_unlabelled_rows_that_mislead_are_dropped():
    rng = np.random.default_rng(0)
    other_themes = plant(3000).counts[:, rng.permutation(100)]
    counts = sparse.vstack([TRAIN.counts[:150], other_themes])
    model = SLDARegressor(**QUICK).fit(counts, np.r_[TRAIN.numbers[:150], np.full(3000, np.nan)])
    assert not model._settings["use_unlabelled"]
    assert model.score(TEST.counts, TEST.numbers) > 0.85


def test_labelled_rows_are_spread_evenly_over_the_shards():
    targets = np.where(np.arange(400) < 12, TRAIN.numbers, np.nan)[:, None]
    response, size = NumberResponse.of(targets), CorpusSize.of(TRAIN.counts, targets)
    plan = make_plan(SLDARegressor(n_shards=4).get_params(), size, response, 0)
    shards = deal_shards(TRAIN.counts, targets, response, plan)
    assert [(len(rows), (rows < 12).sum()) for rows in shards] == [(100, 3)] * 4
    assert len(np.unique(shards)) == 400


def test_defaults_turn_from_chains_to_shards_as_the_corpus_grows():
    parameters, response = SLDARegressor().get_params(), NumberResponse((0.0,))
    small, large = (
        make_plan(parameters, CorpusSize(n, 100.0 * n, n, 100.0 * n), response, 0)
        for n in (2_000, 1_000_000)
    )
    assert (small.n_shards, large.n_chains) == (1, 1)
    assert min(small.n_chains, large.n_shards) >= 8


def test_validation_keeps_groups_whole():
    # Each group has its own word and its own target, so nothing carries over to a new group.
    rng = np.random.default_rng(0)
    groups = np.arange(400) // 10
    counts = 5 * np.eye(40)[groups] + rng.poisson(0.1, (400, 40))
    labels = rng.permutation(40)[groups] % 2
    by_row = SLDAClassifier(**QUICK).fit(counts, labels)
    by_group = SLDAClassifier(**QUICK).fit(counts, labels, groups=groups)
    assert by_row.predict_proba(counts).max(axis=1).mean() > 0.9
    assert by_group.predict_proba(counts).max(axis=1).mean() < 0.7


def test_a_large_corpus_is_rehearsed_on_a_thinned_sample(monkeypatch):
    monkeypatch.setattr(validation, "_SAMPLE_TOKENS", 2_000)
    monkeypatch.setattr(validation, "_SAMPLE_ROWS", (200, 300))
    model = SLDARegressor(**QUICK).fit(TRAIN.counts, TRAIN.numbers)
    assert model.score(TEST.counts, TEST.numbers) > 0.9


@pytest.mark.parametrize("inference", ["expected", "sampled"])
def test_the_answer_depends_on_neither_the_threads_nor_the_batch(inference):
    settings = QUICK | {"n_shards": 2, "combine": "weighted", "inference": inference}
    settings |= {"n_chains": 1, "noise_variance": 0.1}
    one, three = (
        SLDAClassifier(**settings, n_jobs=n).fit(TRAIN.counts, TRAIN.classes) for n in (1, 3)
    )
    assert_same_model(one, three, TEST.counts)
    assert one.score(TEST.counts, TEST.classes) > 0.85
    together = one.predict_proba(TEST.counts)
    repeated = three.predict_proba(TEST.counts[np.arange(9_000) % 400])
    np.testing.assert_allclose(repeated[8_800:], together[:200], atol=1e-12)
    np.testing.assert_allclose(one.predict_proba(TEST.counts[7]), together[[7]], atol=1e-12)


@pytest.mark.parametrize("inference", ["expected", "sampled"])
@pytest.mark.parametrize(
    ("kind", "y", "link", "prior"),
    [
        (SLDARegressor, TRAIN.numbers, np.squeeze, TRAIN.numbers.mean()),
        (SLDAClassifier, TRAIN.classes, softmax, np.bincount(TRAIN.classes) / 400),
        (SLDAClassifier, TRAIN.label_sets, expit, TRAIN.label_sets.mean(axis=0)),
    ],
)
def test_contributions_add_up_and_an_empty_document_gets_the_prior(kind, y, link, prior, inference):
    model = kind(**QUICK, noise_variance=0.1, inference=inference).fit(TRAIN.counts, y)
    document, empty = TEST.counts[3], sparse.csr_matrix((1, 100))
    for row in (empty, document):
        inferred = model._infer(row)
        parts = [model._contributions(row, output) for output in range(np.size(prior))]
        totals = [part.baseline + part.topics.sum() + part.direct.sum() for part in parts]
        np.testing.assert_allclose(link(totals), inferred.output[0], atol=1e-9)
        np.testing.assert_allclose(link([part.baseline for part in parts]), prior, atol=1e-6)
    np.testing.assert_allclose(parts[0].word_topics.sum(axis=1), document.data)
    by_words = parts[0].word_topics.sum(axis=0) / document.sum()
    np.testing.assert_allclose(by_words, inferred.shares[0], atol=1e-5)
    mean_shares = model.transform(TRAIN.counts).mean(axis=0)
    np.testing.assert_allclose(model.transform(empty)[0], mean_shares, atol=0.02)


def test_progress_is_announced_and_completed():
    announced = []

    @contextmanager
    def listener(description, total):
        steps = []
        yield steps.append
        announced.append((description, sum(steps) / total))

    with progress.reporting_to(listener):
        SLDARegressor(**QUICK, n_jobs=2).fit(TRAIN.counts, TRAIN.numbers)
    assert ("Sampling topics", 1) in announced
    assert {done for _, done in announced} == {1}
