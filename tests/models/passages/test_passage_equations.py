"""Each fast path against the plain equation, on arrays."""

import numpy as np
import pytest
from scipy import sparse
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression as PlainLogistic
from sklearn.linear_model import Ridge
from sklearn.metrics import adjusted_rand_score

from supertopics.models.linear.ridge import solve_ridges
from supertopics.models.passages import logistic, vectors
from supertopics.models.passages.consensus import agreement, pool_runs
from supertopics.models.passages.label_prior import LabelPrior
from supertopics.models.passages.mixture import (
    FREE,
    Mixture,
    Sample,
    ScoreStatistics,
    expect,
    refine,
)
from supertopics.models.passages.search import _merge, search
from supertopics.models.passages.sides import Sides, calls_for_sides
from supertopics.models.passages.vectors import membership, unit


def clusters(sizes, noise=0.2, seed=0):
    rng = np.random.default_rng(seed)
    truth = np.repeat(np.arange(len(sizes)), sizes)
    centres = unit(rng.normal(size=(len(sizes), 48)))
    points = unit(centres[truth] + noise * rng.normal(size=(len(truth), 48))).astype("f4")
    return Sample(points, np.full(len(truth), FREE), np.zeros((0, 48))), truth


def test_each_ridge_equals_scikit_learns():
    rng = np.random.default_rng(0)
    dense, terms = rng.normal(size=(80, 5)).astype("f4"), sparse.random(80, 30, 0.2, "csr", "f4", 0)
    y, trains, penalties = rng.normal(3, 1, 80), rng.random((80, 2)) < 0.7, np.array([0.5, 8.0])
    weights, intercepts = solve_ridges(dense, terms, y, trains, penalties)
    design = np.hstack([dense, terms.toarray()])
    for fit, rows in enumerate(trains.T):
        plain = Ridge(penalties[fit]).fit(design[rows], y[rows]).predict(design)
        np.testing.assert_allclose(design @ weights[:, fit] + intercepts[fit], plain, atol=0.02)


@pytest.mark.parametrize("multilabel", [False, True])
def test_the_logistic_regression_equals_scikit_learns(multilabel, monkeypatch):
    monkeypatch.setattr(logistic, "_OPTIONS", {"ftol": 1e-10})
    monkeypatch.setattr(vectors, "CELLS_AT_ONCE", 500)
    rng = np.random.default_rng(0)
    design = np.hstack([rng.normal(size=(600, 4)), rng.random((600, 3))]).astype("f4")
    y = (design @ rng.normal(size=(7, 3)) + rng.gumbel(size=(600, 3))).argmax(axis=1)
    parts = design[:, :4], sparse.csr_matrix(design[:, 4:]), membership(y, 3).T.tocsr()
    lineage = LabelPrior.of(np.arange(3), None).lineage()
    dense, terms, base = logistic.LogisticRegression(*parts, lineage, multilabel=multilabel).fit(
        0.01
    )
    logits = design @ np.vstack([dense, terms.toarray()]) + base
    if multilabel:
        ours = 1 / (1 + np.exp(-logits[:, 0]))
        plain = PlainLogistic(C=100).fit(design, y == 0).predict_proba(design)[:, 1]
    else:
        ours = softmax(logits, axis=1)
        plain = PlainLogistic(C=100).fit(design, y).predict_proba(design)
    np.testing.assert_allclose(ours, plain, atol=0.02)


def test_a_step_of_em_is_bayes_rule_with_the_labels_prior(monkeypatch):
    monkeypatch.setattr(vectors, "CELLS_AT_ONCE", 100)
    plain, truth = clusters([40, 30, 30], noise=0.5)
    codes = np.where(np.arange(100) % 5 == 0, -1, truth % 2)
    labels, prior = membership(codes, 2).T.tocsr(), LabelPrior.of(np.arange(2), None)
    sample = Sample(plain.points, plain.pinned, plain.anchors, labels, prior)
    tally = ScoreStatistics.of_assignment(sample, truth, 3)
    mixture = Mixture.estimate(tally, sample.anchors)
    counts = tally.by_label.T + mixture.weights
    priors = np.vstack([counts / counts.sum(axis=1, keepdims=True), mixture.weights])[codes]
    joint = priors * np.exp(mixture.log_densities(sample.points).T)
    posterior = joint / (joint.sum(axis=1, keepdims=True) + 0.5 / 3)
    after = expect(sample, tally)
    np.testing.assert_allclose(after.sums, posterior.T @ sample.points, atol=1e-3)
    np.testing.assert_allclose(after.by_label, posterior.T @ labels.toarray(), atol=1e-3)


def test_the_consensus_finds_a_small_subject_beside_large_ones():
    sample, truth = clusters([1500, 900, 600, 40])
    runs = [search(sample, 4, seed, by_label=False) for seed in range(4)]
    final = refine(sample, pool_runs(sample, runs), 10)
    found = Mixture.estimate(final, sample.anchors).nearest(sample.points)
    assert adjusted_rand_score(truth, found) > 0.97
    assert (found[truth == 3] == found[-1]).mean() > 0.9 and (found == found[-1]).sum() < 50


def test_a_point_far_from_every_component_goes_to_the_background():
    sample, truth = clusters([200, 200])
    mixture = Mixture.estimate(ScoreStatistics.of_assignment(sample, truth, 2), sample.anchors)
    assert (mixture.nearest(clusters([50], seed=9)[0].points) == -1).mean() > 0.8


def test_agreement_ignores_numbering_and_falls_for_a_theme_that_runs_cut_up():
    themes, run = np.repeat([0, 1], 40), np.repeat([1, 1, 1, 1, 0, -1, -1, -1], 10)
    np.testing.assert_allclose(agreement(themes, [run], 2), [1.0, 0.5])


def test_a_label_without_passages_takes_its_familys_prior():
    prior = LabelPrior.of(np.array(["a", "b", "c"]), {"a": ["x"], "b": ["x"], "c": ["y"]})
    by_label, weights = np.array([[20.0, 0, 0], [0, 0, 20.0]]), np.array([0.5, 0.5])
    assert (prior.shifts(by_label, weights) + weights)[1, 0] > 0.95
    flat = LabelPrior.of(np.array(["a", "b", "c"]), None)
    np.testing.assert_allclose(flat.shifts(by_label, weights)[1], 0, atol=1e-6)


def test_sides_are_called_for_only_where_tone_matters_and_runs_both_ways():
    rng = np.random.default_rng(0)
    themes, tones = np.tile([0, 1, 2], 300), rng.normal(size=900)
    tones[themes == 2] -= 3
    y = np.where(themes == 1, 0, tones + 1.5 * (themes == 2)) + rng.normal(0, 0.5, 900)
    assert (calls_for_sides(themes, 3, np.arange(900), tones, y) >= 1).tolist() == [1, 0, 0]


def test_a_themes_sides_share_out_its_weight():
    sides = Sides(np.array([True, False, True]), middle=3.0, scale=0.5)
    assert sides.theme_of_topic.tolist() == [0, 0, 1, 2, 2]
    divided = sides.divide(np.array([[0.5, 0.3, 0.2]]), np.array([3.0 + 0.5 * np.log(3)]))
    np.testing.assert_allclose(divided, [[0.125, 0.375, 0.3, 0.05, 0.15]])
    assert sides.topics(np.array([0, 0, 1, 2]), np.array([1, 5, 5, 5])).tolist() == [0, 1, 2, 4]


def test_many_components_merge_as_planned_though_all_prefer_one_partner():
    n = 600
    sums = np.column_stack([np.ones(n), np.diag(np.linspace(0, 1, n))])
    tally = ScoreStatistics(sums, np.ones(n), np.zeros((n, 0)))
    assert len(_merge(tally, 0, 90, by_label=False)) == n - 90
