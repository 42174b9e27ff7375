"""Each fast path against the plain equation, on arrays."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression as PlainLogistic
from sklearn.linear_model import Ridge

from supertopics.core.labels import SIGMOID, SOFTMAX
from supertopics.models.linear.ridge import solve_ridges
from supertopics.models.passages import labels, vectors
from supertopics.models.passages.coded import WHOLE, allot_topics
from supertopics.models.passages.vectors import largest_by_row, membership


def test_each_ridge_equals_scikit_learns():
    rng = np.random.default_rng(0)
    dense, terms = rng.normal(size=(80, 5)).astype("f4"), sparse.random(80, 30, 0.2, "csr", "f4", 0)
    y, trains, penalties = rng.normal(3, 1, 80), rng.random((80, 2)) < 0.7, np.array([0.5, 8.0])
    weights, intercepts = solve_ridges(dense, terms, y, trains, penalties)
    design = np.hstack([dense, terms.toarray()])
    for fit, rows in enumerate(trains.T):
        plain = Ridge(penalties[fit]).fit(design[rows], y[rows]).predict(design)
        np.testing.assert_allclose(design @ weights[:, fit] + intercepts[fit], plain, atol=0.02)


def test_a_ridge_is_as_exact_where_two_kinds_of_row_alternate(monkeypatch):
    monkeypatch.setattr("supertopics.models.linear.ridge._ENOUGH_ROWS", 1_001)
    rng = np.random.default_rng(0)
    dense = (rng.normal(size=(2_000, 60)) / np.arange(1, 61)).astype("f4")
    dense[::2], no_terms = 0, sparse.csr_matrix((2_000, 0))
    y = dense @ rng.normal(size=60) + rng.normal(size=2_000) / 2
    weights, intercepts = solve_ridges(dense, no_terms, y, np.ones((2_000, 1), bool), np.ones(1))
    plain = Ridge().fit(dense, y).predict(dense)
    np.testing.assert_allclose(dense @ weights[:, 0] + intercepts, plain, atol=0.02)


@pytest.mark.parametrize("multilabel", [False, True])
def test_the_logistic_regression_equals_scikit_learns(multilabel, monkeypatch):
    monkeypatch.setattr(labels, "_OPTIONS", {"ftol": 1e-10})
    monkeypatch.setattr(vectors, "CELLS_AT_ONCE", 500)
    rng = np.random.default_rng(0)
    design = np.hstack([rng.normal(size=(600, 4)), rng.random((600, 3))]).astype("f4")
    y = (design @ rng.normal(size=(7, 3)) + rng.gumbel(size=(600, 3))).argmax(axis=1)
    parts = design[:, :4], sparse.csr_matrix(design[:, 4:]), membership(y, 3).T.tocsr()
    lineage = sparse.identity(3, "f4", "csr")
    dense, terms, base = labels.LogisticRegression(
        *parts, lineage, SIGMOID if multilabel else SOFTMAX
    ).fit(0.01)
    logits = design @ np.vstack([dense, terms.toarray()]) + base
    if multilabel:
        ours = 1 / (1 + np.exp(-logits[:, 0]))
        plain = PlainLogistic(C=100).fit(design, y == 0).predict_proba(design)[:, 1]
    else:
        ours = softmax(logits, axis=1)
        plain = PlainLogistic(C=100).fit(design, y).predict_proba(design)
    np.testing.assert_allclose(ours, plain, atol=0.02)


def test_the_largest_by_row_is_the_plain_maximum():
    rng = np.random.default_rng(0)
    chosen, values = rng.random((40, 9)) < 0.15, rng.random((9, 4))
    plain = (chosen[:, :, None] * values).max(axis=1)
    assert not chosen.any(axis=1).all()
    np.testing.assert_array_equal(largest_by_row(sparse.csr_matrix(chosen), values), plain)


def test_a_theme_has_a_topic_for_each_sentiment_that_it_often_has():
    counts = np.array([[0, 60, 40, 1], [0, 1, 90, 0], [0, 0, 0, 0], [0, 30, 30, 30]])
    theme, sentiment = allot_topics(counts, None)
    assert theme.tolist() == [0, 0, 1, 2, 3, 3, 3]
    assert sentiment.tolist() == [1, 2, 2, WHOLE, 1, 2, 3]
    assert allot_topics(counts, 5)[1].tolist() == [1, 2, 2, WHOLE, WHOLE]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.tuples(*[st.integers(0, 60)] * 3), min_size=1, max_size=8), st.data())
def test_a_number_of_topics_is_met_and_every_theme_has_one(rows, data):
    n_topics = data.draw(st.integers(len(rows), 3 * len(rows)))
    theme, sentiment = allot_topics(np.pad(rows, [(0, 0), (1, 0)]), n_topics)
    assert len(set(zip(theme, sentiment, strict=True))) == len(theme) == n_topics
    assert set(theme) == set(range(len(rows)))
