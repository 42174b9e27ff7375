"""The sampler against exact answers."""

import itertools
from unittest import mock

import numba
import numpy as np
import pytest
from scipy import sparse
from scipy.special import gammaln, softmax

from supertopics.models.gibbs import sweeps, vectors
from supertopics.models.gibbs.chain import Chain
from supertopics.models.gibbs.count_tables import as_shares
from tests.models.gibbs.planted import plant

ALPHA, BETA = 0.4, 0.15
NONE = [np.nan, np.nan]
APART = [[1.0, -0.5], [-0.8, 0.3], [0.1, 0.9]]
# Under strong supervision a chain moves only between topics whose coefficients nearly agree.
CLOSE = [[1.0, 0.0], [1.06, 0.05], [0.97, -0.06]]
LEVEL = [[1.0, 0.0], [1.0, 0.09], [1.0, -0.07]]
LINE = [[1.0], [-0.8], [0.1]]
OPPOSED = [[1.0, -1.0], [-0.8, 0.8], [0.1, -0.1]]
# Counts, responses, ρ and η.
CASES = {
    "lengths differ": ([[1, 0, 0], [0, 2, 1]], [[1, 0], [0, 0.5]], 0.5, APART),
    "one word in both": ([[1, 1, 0], [0, 1, 1]], [[0.3, 0], [0.1, 0.5]], 0.5, APART),
    "one word only": ([[2, 0, 0], [2, 0, 0]], [[0.8, 0], [-0.4, 0.5]], 0.5, APART),
    "unlabelled": ([[1, 0], [0, 1], [1, 0], [0, 1]], [NONE, [0, 0.5], NONE, [1, 0]], 0.6, APART),
    "strong supervision": ([[1, 1, 0], [0, 1, 1]], [[1.04, 0], [0.98, 0]], 0.002, CLOSE),
    "no topic fits": ([[1, 1, 0], [0, 1, 1]], [[0.3, 0.03], [0.3, -0.03]], 0.002, LEVEL),
    "a number": ([[1, 0, 0], [0, 2, 1]], [[1], [0.2]], 0.5, LINE),
    "a number, weakly": ([[1, 1, 0], [0, 1, 1]], [[1.5], [-1]], 1.0, LINE),
    "two classes": ([[1, 1, 0], [2, 0, 0]], [[0.7, -0.7], [-0.7, 0.7]], 1.8, OPPOSED),
}
# Topics, and those of them that are open.
PATHS = {
    "one block": (3, [0, 1, 2]),
    "narrow": (20, [2, 5, 18]),
    "leaning kept": (90, [5, 37, 89]),
    "in groups": (193, [7, 55, 192]),
}


def make_chain(counts, responses, n_topics, noise_variance, seed=0):
    return Chain(
        sparse.csr_matrix(np.array(counts, dtype=float)),
        np.array(responses, dtype=float),
        n_topics,
        alpha=ALPHA,
        beta=BETA,
        noise_variance=noise_variance,
        coefficient_variance=2.0,
        rng=np.random.default_rng(seed),
    )


def exact_posterior(chain, eta, other_counts=0):
    """The probability of every assignment, from the joint density of the model."""
    n_topics, words = len(eta), chain.tokens.words
    documents = np.repeat(np.arange(len(chain.order)), np.diff(chain.tokens.starts))
    states = np.array(list(itertools.product(range(n_topics), repeat=len(words))))
    chosen = np.eye(n_topics)[states]
    by_document = np.einsum("stk,td->sdk", chosen, np.eye(len(chain.order))[documents])
    by_word = np.einsum("stk,tw->swk", chosen, np.eye(len(chain.word_topic))[words])
    by_word += other_counts
    shares = (by_document / by_document.sum(axis=2, keepdims=True))[:, : chain.n_labelled]
    return softmax(
        gammaln(by_document + ALPHA).sum(axis=(1, 2))
        + gammaln(by_word + BETA).sum(axis=(1, 2))
        - gammaln(by_word.sum(axis=1) + BETA * len(chain.word_topic)).sum(axis=1)
        - ((chain.responses - shares @ eta) ** 2).sum(axis=(1, 2)) / (2 * chain.noise_variance)
    )


def visited_states(chain, eta, live, n_sweeps, other_counts=0):
    """Run with η fixed, and α = 0 in all but the `live` topics so that the states stay few."""
    is_live = np.isin(np.arange(chain.n_topics), live)
    chain.alphas[0, : chain.n_topics] *= is_live
    chain.word_topic[:, live] = other_counts
    chain.start(lambda responses: np.tile(is_live, (len(responses), 1)))
    chain.eta[live] = eta
    states = np.empty((n_sweeps, len(chain.topics)), dtype=int)
    # With η fixed, only the seed changes between sweeps.
    with mock.patch.object(sweeps, "sweep", wraps=sweeps.sweep) as kernel:
        chain.sweep()
    calls = [call.args[:-1] for call in kernel.call_args_list]
    seeds = np.random.default_rng(0).integers(2**64, size=n_sweeps, dtype=np.uint64)
    for state, seed in zip(states, seeds, strict=True):
        for arguments in calls:
            sweeps.sweep(*arguments, seed)
        state[:] = chain.topics
    states = states[50:]
    assert np.isin(states, live).all()
    return np.searchsorted(live, states) @ len(live) ** np.arange(states.shape[1])[::-1]


def misfit(visited, probabilities):
    """Chi-squared per degree of freedom, on states far enough apart to be nearly independent."""
    seen = np.bincount(visited[::2], minlength=len(probabilities))
    expected = probabilities * seen.sum()
    rare = expected < 3
    seen = np.r_[seen[~rare], seen[rare].sum()]
    expected = np.r_[expected[~rare], expected[rare].sum()]
    assert len(seen) > 20
    return ((seen - expected) ** 2 / np.maximum(expected, 1)).mean()


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("path", PATHS)
def test_frequencies_match_the_enumerated_posterior(path, case):
    counts, responses, noise_variance, eta = CASES[case]
    n_topics, live = PATHS[path]
    chain = make_chain(counts, responses, n_topics, noise_variance)
    visited = visited_states(chain, eta, live, 5_000)
    assert misfit(visited, exact_posterior(chain, np.array(eta))) < 2
    assert misfit(visited, exact_posterior(chain, np.zeros_like(eta))) > 3


@pytest.mark.parametrize("path", ["narrow", "in groups"])
@pytest.mark.parametrize("eta", [[[0.87], [-0.87], [0.5]], [[0.87, 0], [-0.82, 0.2], [0.3, -0.6]]])
def test_bounds_and_stale_factors_leave_the_draws_exact(path, eta):
    """Only with topics this large, and a response this weak, are most proposals accepted."""
    others = np.array([[0, 0, 0], [1, 0, 0], [0, 0, 2], [1, 1, 0], [30, 45, 25]])
    responses = np.array([[0.3, 0.5], [-0.2, 0]])[:, : len(eta[0])]
    n_topics, live = PATHS[path]
    chain = make_chain([[1, 1, 0, 0, 0], [0, 0, 1, 1, 0]], responses, n_topics, 1.0)
    visited = visited_states(chain, eta, live, 60_000, others)
    assert misfit(visited, exact_posterior(chain, np.array(eta), others)) < 1.6
    assert misfit(visited, exact_posterior(chain, np.array(eta))) > 3


@pytest.mark.parametrize("path", ["narrow", "in groups"])
def test_every_seat_draws_from_its_own_weights(path):
    """Among so many other tokens, each of 20 one-word documents has a posterior of its own."""
    n_topics, live = PATHS[path]
    others = np.random.default_rng(0).integers(1, 900, (20, 3))
    chain = make_chain(np.eye(20), np.full((20, 1), np.nan), n_topics, 1.0)
    visited = visited_states(chain, 0, live, 4_000, others)
    drawn = visited[:, None] // 3 ** np.arange(20)[::-1] % 3
    wanted = others / others.sum(axis=0)
    found = np.eye(3)[drawn].mean(axis=0)
    np.testing.assert_allclose(found, wanted / wanted.sum(axis=1, keepdims=True), atol=0.03)


def test_bounds_follow_topics_that_shrink():
    corpus = plant(16, length=2_000)
    chain = make_chain(corpus.counts.toarray(), corpus.numbers[:, None], 20, 0.003)
    chain.start(lambda responses: np.tile(np.arange(20) < 10, (len(responses), 1)))
    before = chain.word_topic.sum(axis=0, dtype=int)
    chain.eta[:10] = -30
    chain.sweep()
    after, common = chain.word_topic.sum(axis=0, dtype=int), chain._sweeper.common[0]
    assert (before - after).max() > 100
    assert (common["floors"] <= after).all()


def document_topic(chain):
    counts = np.zeros((len(chain.order), chain.n_topics))
    documents = np.repeat(np.arange(len(counts)), np.diff(chain.tokens.starts))
    np.add.at(counts, (documents, chain.topics), 1)
    return counts


def assert_tables_agree(chain, counts):
    documents = np.repeat(chain.order, np.diff(chain.tokens.starts))
    common = chain._sweeper.common
    assert chain.topics.max() < chain.n_topics and not chain._sweeper.held.any()
    for rows, columns, kept in [
        (chain.tokens.words, chain.topics, chain.word_topic),
        (documents * 0, chain.topics, common["floors"] + common["spare"]),
        (documents, chain.tokens.words, counts),
    ]:
        rebuilt = np.zeros(kept.shape)
        np.add.at(rebuilt, (rows, columns), 1)
        np.testing.assert_array_equal(rebuilt, kept)


@pytest.mark.parametrize("n_topics", [1, 20, 90, 193])
@pytest.mark.parametrize("noise_variance", [3.0, 0.1, 1e-6])
def test_count_tables_can_be_rebuilt_from_the_assignments(n_topics, noise_variance):
    corpus = plant(200, length=8)
    responses = np.where(np.arange(200) % 5, corpus.numbers, np.nan)[:, None]
    chain = make_chain(corpus.counts.toarray(), responses, n_topics, noise_variance)
    chain.start()
    for _ in range(5):
        chain.regress()
        chain.sweep()
    assert_tables_agree(chain, corpus.counts.toarray())


def test_a_word_may_occur_more_often_than_16_bits_can_count():
    counts = np.array([[70_000, 1], [3, 2]])
    chain = make_chain(counts, [[1.0], [-1.0]], 1, 1.0)
    chain.start()
    chain.sweep()
    assert_tables_agree(chain, counts)


@pytest.mark.parametrize("has_avx512", [True, False])
def test_adding_to_one_topic_is_the_same_on_every_processor(has_avx512, monkeypatch):
    monkeypatch.setattr(vectors, "has_avx512", lambda: has_avx512)

    @numba.njit
    def add_to_each_topic(rows):
        for row in range(len(rows)):
            vectors.store(rows, row, vectors.add_at(vectors.load(rows, row, (0, 0)), row - 1, -2))

    rows = np.random.default_rng(0).random((33, 32), dtype=np.float32)
    expected = rows - 2 * np.eye(33, 32, k=-1, dtype=np.float32)
    add_to_each_topic(rows)
    np.testing.assert_array_equal(rows, expected)


@pytest.mark.parametrize("n_topics", [4, 193])
@pytest.mark.parametrize("target", ["numbers", "label_sets"])
def test_coefficients_maximise_equation_2(n_topics, target):
    corpus = plant(100)
    targets = getattr(corpus, target).reshape(100, -1)
    responses = np.where(np.arange(100)[:, None] % 4, targets - targets.mean(axis=0), np.nan)
    chain = make_chain(corpus.counts.toarray(), responses, n_topics, 0.3)
    chain.start()
    chain.sweep()
    chain.regress()
    shares = as_shares(document_topic(chain))[: chain.n_labelled]
    gradient = shares.T @ (chain.responses - shares @ chain.eta) / 0.3 - chain.eta / 2.0
    np.testing.assert_allclose(gradient, 0, atol=1e-3)
    summed = chain.summed_shares(chain.responses)
    np.testing.assert_allclose(summed, chain.responses.T @ shares, atol=1e-5)


@pytest.mark.parametrize("signs", [[1], [1, -1]])
def test_many_topics_coefficients_come_near_to_equation_2_in_each_step(signs, monkeypatch):
    monkeypatch.setattr("supertopics.models.gibbs.chain._MOST_TOPICS_SOLVED_OUTRIGHT", 100)
    corpus = plant(400)
    numbers = np.where(np.arange(400) % 4, corpus.numbers, np.nan)
    chain = make_chain(corpus.counts.toarray(), np.outer(numbers, signs), 193, 0.05)
    chain.start()
    for _ in range(3):
        shares = as_shares(document_topic(chain))[: chain.n_labelled]
        best = np.linalg.solve(shares.T @ shares + 0.025 * np.eye(193), shares.T @ chain.responses)
        before = np.linalg.norm(chain.eta - best)
        chain.regress()
        assert np.linalg.norm(chain.eta - best) < 0.5 * before
        for _ in range(10):
            chain.regress()
        np.testing.assert_allclose(chain.eta, best, atol=1e-2)
        chain.sweep()
