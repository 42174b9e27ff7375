"""The sampler against exact answers."""

import itertools
from functools import partial

import numba
import numpy as np
import pytest
from scipy import sparse
from scipy.special import gammaln, softmax

from supertopics.models.gibbs import sweeps, vectors, wide_sweeps
from supertopics.models.gibbs.chain import Chain
from tests.models.gibbs.planted import plant

ALPHA, BETA = 0.4, 0.15
NONE = [np.nan, np.nan]
APART = [[1.0, -0.5], [-0.8, 0.3], [0.1, 0.9]]
# Under strong supervision a chain moves only between topics whose coefficients nearly agree.
CLOSE = [[1.0, 0.0], [1.06, 0.05], [0.97, -0.06]]
LEVEL = [[1.0, 0.0], [1.0, 0.09], [1.0, -0.07]]
LINE = [[1.0], [-0.8], [0.1]]
OPPOSED = [[1.0, -1.0], [-0.8, 0.8], [0.1, -0.1]]
# Counts, responses, ρ and η. Documents of one length are drawn in pairs.
CASES = {
    "lengths differ": ([[1, 0, 0], [0, 2, 1]], [[1, 0], [0, 0.5]], 0.5, APART),
    "pair": ([[1, 1, 0], [0, 1, 1]], [[0.3, 0], [0.1, 0.5]], 0.5, APART),
    "pair of one word": ([[2, 0, 0], [2, 0, 0]], [[0.8, 0], [-0.4, 0.5]], 0.5, APART),
    "unlabelled": ([[1, 0], [0, 1], [1, 0], [0, 1]], [NONE, [0, 0.5], NONE, [1, 0]], 0.6, APART),
    "strong supervision": ([[1, 1, 0], [0, 1, 1]], [[1.04, 0], [0.98, 0]], 0.002, CLOSE),
    "no topic fits": ([[1, 1, 0], [0, 1, 1]], [[0.3, 0.03], [0.3, -0.03]], 0.002, LEVEL),
    "a number": ([[1, 0, 0], [0, 2, 1]], [[1], [0.2]], 0.5, LINE),
    "a number, weakly": ([[1, 1, 0], [0, 1, 1]], [[1.5], [-1]], 1.0, LINE),
    "two classes": ([[1, 1, 0], [2, 0, 0]], [[0.7, -0.7], [-0.7, 0.7]], 1.8, OPPOSED),
}
# Topics, those of them that are open, and the tokens needed to tabulate the response.
PATHS = {
    "one block": (3, [0, 1, 2], 0),
    "paired, tabulated": (20, [2, 5, 18], 0),
    "paired, logarithms": (20, [2, 5, 18], 1000),
    "single, tabulated": (90, [5, 37, 89], 0),
    "single, logarithms": (90, [5, 37, 89], 1000),
    "in memory": (40, [2, 18, 39], None),
    "in memory, in groups": (193, [7, 55, 192], None),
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


def visited_states(chain, eta, live, n_sweeps):
    """Run with η fixed, and α = 0 in all but the `live` topics so that the states stay few."""
    is_live = np.isin(np.arange(chain.n_topics), live)
    chain.alphas[0, : chain.n_topics] *= is_live
    chain.start(lambda responses: np.tile(is_live, (len(responses), 1)))
    chain.eta[live] = eta
    states = np.empty((n_sweeps, len(chain.topics)), dtype=int)
    for state in states:
        chain.sweep()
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
def test_frequencies_match_the_enumerated_posterior(path, case, monkeypatch):
    monkeypatch.setattr(sweeps, "MOST_BLOCKS_IN_REGISTERS", 2)
    monkeypatch.setattr(wide_sweeps, "_MOST_SEATS", 3)
    counts, responses, noise_variance, eta = CASES[case]
    n_topics, live, tokens_per_table = PATHS[path]
    chain = make_chain(counts, responses, n_topics, noise_variance)
    if tokens_per_table is not None:
        chain._kernel = partial(sweeps.sweep_in_registers, chain.blocks, tokens_per_table, True)
    visited = visited_states(chain, eta, live, 3_000)
    assert misfit(visited, exact_posterior(chain, np.array(eta))) < 2
    assert misfit(visited, exact_posterior(chain, np.zeros_like(eta))) > 3


def test_bounds_on_large_topics_leave_the_draws_exact(monkeypatch):
    """Only with topics this large do the proposals come from sizes that are nearly right."""
    monkeypatch.setattr(sweeps, "MOST_BLOCKS_IN_REGISTERS", 2)
    others = np.array([[0, 0, 0], [1, 0, 0], [0, 0, 2], [30, 60, 45]])
    chain = make_chain([[1, 1, 0, 0], [0, 1, 1, 0]], [[1.5], [-1]], 40, 1.0)
    chain.word_topic[:, [2, 18, 39]] = others
    visited = visited_states(chain, LINE, [2, 18, 39], 6_000)
    assert misfit(visited, exact_posterior(chain, np.array(LINE), others)) < 1.6
    assert misfit(visited, exact_posterior(chain, np.array(LINE))) > 3


def test_bounds_follow_topics_that_shrink(monkeypatch):
    monkeypatch.setattr(sweeps, "MOST_BLOCKS_IN_REGISTERS", 2)
    corpus = plant(300, length=60)
    chain = make_chain(corpus.counts.toarray(), corpus.numbers[:, None], 40, 0.3)
    chain.start(lambda responses: np.tile(np.arange(40) < 10, (len(responses), 1)))
    before, room = chain.word_topic.sum(axis=0), chain._kernel.args[-1]
    chain.eta[:10] = -30
    chain.sweep()
    assert (before - chain.topic_sizes).max() > 100
    assert (room.bounds[0] <= chain.topic_sizes[0] + 100 * BETA + 1e-3).all()
    assert not room.held.any()


@pytest.mark.parametrize("n_topics", [1, 20, 40, 90, 193])
@pytest.mark.parametrize("noise_variance", [3.0, 0.1, 1e-6])
def test_count_tables_can_be_rebuilt_from_the_assignments(n_topics, noise_variance):
    corpus = plant(200, length=8)
    responses = np.where(np.arange(200) % 5, corpus.numbers, np.nan)[:, None]
    chain = make_chain(corpus.counts.toarray(), responses, n_topics, noise_variance)
    chain.start()
    for _ in range(5):
        chain.regress()
        chain.sweep()

    documents = np.repeat(np.arange(200), np.diff(chain.tokens.starts))
    assert chain.topics.max() < n_topics
    for rows, columns, kept in [
        (chain.tokens.words, chain.topics, chain.word_topic),
        (documents, chain.topics, chain.document_topic),
        (documents * 0, chain.topics, chain.topic_sizes),
        (chain.order[documents], chain.tokens.words, corpus.counts.toarray()),
    ]:
        rebuilt = np.zeros(kept.shape)
        np.add.at(rebuilt, (rows, columns), 1)
        np.testing.assert_array_equal(rebuilt, kept)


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


def test_coefficients_maximise_equation_2():
    corpus = plant(100)
    chain = make_chain(corpus.counts.toarray(), corpus.numbers[:, None], 4, 0.3)
    chain.start()
    chain.sweep()
    chain.regress()
    shares = chain.document_topic[:, :4] / chain.document_topic.sum(axis=1, keepdims=True)
    gradient = shares.T @ (chain.responses - shares @ chain.eta) / 0.3 - chain.eta / 2.0
    np.testing.assert_allclose(gradient, 0, atol=1e-3)
