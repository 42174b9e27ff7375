import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse
from sklearn.metrics import f1_score

import supertopics as st
from supertopics.core.labels import SOFTMAX
from supertopics.evaluation import cluster_scores
from supertopics.models.neural.lantm import LabelLikelihood
from supertopics.models.neural.recipe import TrainingRows
from tests.planted import planted_counts, recovered, tagged_tickets

COUNTS, LABELS, TOPICS = planted_counts()
NEW_COUNTS, NEW_LABELS, _ = planted_counts(seed=1)


@pytest.fixture(scope="module")
def model():
    return st.LANTM(6, random_state=0).fit(COUNTS, LABELS)


def test_planted_topics_and_their_labels_are_recovered(model):
    assert recovered(model.topic_word_, TOPICS) == 6
    owners = (model.topic_word_.argmax(axis=1) // 20) % 3
    assert (model.label_topic_[owners, np.arange(6)] > 0.7).all()
    assert model.score(NEW_COUNTS, NEW_LABELS) > 0.97
    assert cluster_scores(model.transform(NEW_COUNTS), NEW_LABELS)["purity"] > 0.95
    assert len(model.history_) < 100, "it stops by itself"
    for rows in (model.topic_word_, model.label_topic_.T, model.transform(NEW_COUNTS)):
        np.testing.assert_allclose(rows.sum(axis=1), 1)


@pytest.mark.parametrize("inference", ["combined", "elbo"])
def test_a_document_scores_the_same_in_any_batch_and_an_empty_one_gets_the_prior(model, inference):
    model = pickle.loads(pickle.dumps(model)).set_params(label_inference=inference)
    documents = sparse.vstack([NEW_COUNTS[:40], 200 * NEW_COUNTS[40], 0 * NEW_COUNTS[0]]).tocsr()
    assert model.score(NEW_COUNTS, NEW_LABELS) > 0.95
    for method in (model.transform, model.predict_proba):
        alone = np.vstack([method(documents[row]) for row in range(42)])
        np.testing.assert_allclose(alone, method(documents), atol=1e-5)
    frequencies = np.bincount(LABELS) / len(LABELS)
    np.testing.assert_allclose(model.predict_proba(documents)[-1], frequencies, atol=0.01)


def test_shuffled_labels_score_at_chance_and_without_confidence():
    shuffled = np.random.default_rng(0).permutation(LABELS)
    model = st.LANTM(6, max_epochs=15, random_state=0).fit(COUNTS, shuffled)
    assert model.score(NEW_COUNTS, np.random.default_rng(1).permutation(NEW_LABELS)) < 0.43
    for inference in ("combined", "elbo"):
        probabilities = model.set_params(label_inference=inference).predict_proba(NEW_COUNTS)
        assert probabilities.max(axis=1).mean() < 0.5


def test_probabilities_are_calibrated_under_label_noise():
    counts, labels, _ = planted_counts(1000, length=10)
    rng = np.random.default_rng(0)
    noisy = np.where(rng.random(1000) < 0.45, rng.integers(3, size=1000), labels)
    model = st.LANTM(6, max_epochs=6, random_state=0).fit(counts, noisy)
    fresh, _, _ = planted_counts(length=10, seed=2)
    assert model.predict_proba(fresh).max(axis=1).mean() == pytest.approx(0.7, abs=0.06)


@pytest.mark.parametrize("decoder", ["etm", "ecrtm"])
def test_the_published_model_learns(decoder):
    counts, labels, _ = planted_counts(401)  # Batches of 200 would leave one row over.
    model = st.LANTM.from_paper(decoder, n_topics=6, max_epochs=60, random_state=0)
    assert (model.transport_weight, model.pseudo_document_weight) == (
        (5, 0.4) if decoder == "ecrtm" else (0.01, 0.0001)
    )
    assert len(model.fit(counts, labels).history_) == 60
    assert model.history_[-1]["reconstruction"] < 0.9 * model.history_[0]["reconstruction"]
    assert model.score(NEW_COUNTS, NEW_LABELS) > 0.6


@pytest.mark.parametrize(
    "options", [{"decoder": "ecrtm"}, {"decoder": "prodlda"}, {"label_topic": "free"}], ids=str
)
def test_other_decoders_and_free_indicators(options):
    model = st.LANTM(6, label_inference="elbo", max_epochs=15, random_state=0, **options)
    assert model.fit(COUNTS, LABELS).score(NEW_COUNTS, NEW_LABELS) > 0.9
    assert recovered(model.topic_word_, TOPICS) >= 5


def test_given_indicators_are_kept():
    given = np.array([[1, 1, 0, 0, 0, 0], [0, 0, 1, 1, 0, 0], [0, 0, 0, 0, 1, 1]])
    model = st.LANTM(label_topic=given, max_epochs=15, random_state=0).fit(COUNTS, LABELS)
    np.testing.assert_array_equal(model.label_topic_, given)
    assert ((model.topic_word_.argmax(axis=1) // 20) % 3).tolist() == [0, 0, 1, 1, 2, 2]


def test_a_class_of_one_percent_gets_a_topic_but_a_single_document_does_not():
    weights = np.eye(4)[[0] * 700 + [1] * 289 + [2] * 10 + [3]]
    corpus = TrainingRows(None, weights, np.ones(1000, bool), SOFTMAX, np.zeros(1000, bool))
    masses = corpus.label_masses(20, floored=True)
    assert masses[2] == pytest.approx(1 / 20) and masses[3] < 0.002
    assert masses.sum() == pytest.approx(1) and masses[0] / masses[1] == pytest.approx(
        700 / 289, 1e-3
    )

    counts, topic, truth = planted_counts(1000, n_labels=6)
    keep = (topic != 5) | (np.cumsum(topic == 5) <= 8)
    model = st.LANTM(8, max_epochs=12, random_state=0).fit(counts[keep], topic[keep] == 5)
    assert recovered(model.topic_word_[[model.label_topic_[1].argmax()]], truth[5:]) == 1
    assert model.predict(counts[~keep]).mean() > 0.8


def test_more_labels_than_topics_warns_and_predicts_them_all():
    counts, labels, _ = planted_counts(n_labels=6)
    with pytest.warns(st.SupertopicsWarning, match="6 labels but only 2 topics"):
        model = st.LANTM(2, max_epochs=3, random_state=0).fit(counts, labels)
    assert model.label_topic_.shape == (6, 2) and model.score(counts, labels) > 0.95


def test_unlabelled_rows_help():
    counts, labels, topics = planted_counts(600, length=8, words_per_topic=40)
    test, truth, _ = planted_counts(600, length=8, seed=1, words_per_topic=40)
    partly = np.where(np.arange(600) < 30, labels, np.nan)
    both = st.LANTM(6, max_epochs=15, random_state=0).fit(counts, partly)
    dropped = st.LANTM(6, max_epochs=3, random_state=0).fit(counts[:30], labels[:30])
    assert both.score(test, truth) > dropped.score(test, truth) + 0.05
    assert recovered(both.topic_word_, topics) >= 5


def test_lists_of_labels_and_an_indicator_matrix_give_one_fit():
    train, test = tagged_tickets(), tagged_tickets(seed=1)
    vectorizer = st.Vectorizer().fit(train["text"])
    counts, new = vectorizer.transform(train["text"]), vectorizer.transform(test["text"])
    names = ["billing", "shipping", "software"]
    matrix, truth = (
        pd.DataFrame({name: [int(name in row) for row in frame["tags"]] for name in names})
        for frame in (train, test)
    )
    lists, indicator = (
        st.LANTM(4, max_epochs=12, random_state=0).fit(counts, y) for y in (train["tags"], matrix)
    )
    np.testing.assert_array_equal(lists.predict_proba(new), indicator.predict_proba(new))
    assert f1_score(truth, indicator.predict(new), average="micro") > 0.97
    assert np.mean([a == b for a, b in zip(lists.predict(new), test["tags"], strict=True)]) > 0.9
    indicator.set_params(label_inference="elbo")
    assert f1_score(truth, indicator.predict(new), average="micro") > 0.7


def test_a_seed_fixes_the_fit_and_global_state_is_untouched():
    torch.manual_seed(1)
    before = torch.get_rng_state(), np.random.get_state()[1].copy()  # noqa: NPY002
    with torch.no_grad():
        first, again, other = (
            st.LANTM(6, max_epochs=2, random_state=seed).fit(COUNTS, LABELS) for seed in (3, 3, 4)
        )
    np.testing.assert_array_equal(first.transform(COUNTS), again.transform(COUNTS))
    assert not np.allclose(first.topic_word_, other.topic_word_)
    assert torch.equal(before[0], torch.get_rng_state())
    np.testing.assert_array_equal(before[1], np.random.get_state()[1])  # noqa: NPY002


@pytest.mark.parametrize(
    ("options", "labels", "message"),
    [
        ({"n_topics": 0}, LABELS, "n_topics must be a whole number of at least 1.*got 0"),
        ({"n_topics": 5000}, LABELS, "at most 1024"),
        ({"decoder": "lda"}, LABELS, "'etm', 'ecrtm', 'prodlda'; got 'lda'"),
        ({"decoder": dict}, LABELS, "subclass of supertopics.Decoder"),
        ({"label_inference": "best"}, LABELS, "label_inference must be one of"),
        ({"label_topic": np.ones((2, 6))}, LABELS, "each of the 3 labels"),
        ({"word_vectors": np.ones((7, 3))}, LABELS, "each of the 120 words"),
        ({"word_vectors": "glove.txt"}, LABELS, "vocabulary"),
        ({"device": "abacus"}, LABELS, "device must be"),
        ({}, ["spam"] * 300, "only one class"),
        ({}, [None] * 300, "unsupervised model"),
        ({}, LABELS + 0.5, "SLDARegressor"),
    ],
)
def test_mistakes_are_named(options, labels, message):
    with pytest.raises(st.InputError, match=message):
        st.LANTM(**options).fit(COUNTS, labels)


def test_a_shortlist_of_labels_holds_eq_14s_choice_and_counted_words_are_saved(tmp_path):
    counts, labels, _ = planted_counts(900, 12, 12, length=12)
    model = st.LANTM(12, label_inference="elbo", max_epochs=4, random_state=0).fit(counts, labels)
    network = model._network
    assert network.counted_weight > 0 and model._n_candidates == 8
    short, whole = (
        LabelLikelihood(network, model.label_topic_, n).scores(counts, network.encode(counts))
        for n in (8, None)
    )
    np.testing.assert_array_equal(short.argmax(axis=1), whole.argmax(axis=1))
    st.save(model, tmp_path / "model.zip")
    probabilities = st.load(tmp_path / "model.zip").predict_proba(counts)
    np.testing.assert_allclose(probabilities, model.predict_proba(counts), atol=1e-9)
