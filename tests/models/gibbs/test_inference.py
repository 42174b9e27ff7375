"""Prediction-time inference against plain transcriptions of Eq. 3 and 4."""

import itertools
import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse
from scipy.special import gammaln, softmax

import supertopics as st
from supertopics.models.gibbs import ensemble as ensemble_module
from supertopics.models.gibbs.chain import Chain
from supertopics.models.gibbs.count_tables import Rows, table
from supertopics.models.gibbs.ensemble import N_ROUNDS, Batch, Member, match_topics
from supertopics.models.gibbs.shards import _left_out_shares
from tests.models.gibbs.planted import plant

ALPHA, BETA = 0.3, 0.2


def expected_counts(document, word_topic):
    phi = (word_topic + BETA) / (word_topic + BETA).sum(axis=0)
    counts = np.zeros(word_topic.shape[1])
    for _ in range(N_ROUNDS):
        weights = phi * (counts + ALPHA)
        counts = document @ (weights / weights.sum(axis=1, keepdims=True))
    return counts


def test_expected_counts_follow_equation_4():
    rng = np.random.default_rng(0)
    word_topic = rng.poisson(rng.gamma(0.3, 10, (30, 5)))
    documents = rng.poisson(0.4, (6, 30)) * rng.uniform(0.5, 2, (6, 30))
    member = Member(sparse.csr_matrix(3 * word_topic), 3, np.zeros((5, 1)))
    found = member.topic_counts(Batch(sparse.csr_matrix(documents)), ALPHA, BETA, None)
    wanted = [expected_counts(document, word_topic) for document in documents]
    np.testing.assert_allclose(found, wanted, rtol=1e-4)


@pytest.mark.parametrize("n_topics", [5, 20, 40, 90, 193])
def test_numpy_gives_the_compiled_bits(n_topics):
    rng = np.random.default_rng(0)
    documents = rng.poisson(0.4, (5, 300)) * rng.uniform(0.5, 2, (5, 300))
    documents[2] = 0
    usage = table(300, n_topics, rng.poisson(rng.gamma(0.3, 10, (300, n_topics))))
    inverse_sizes = table(1, n_topics, 1 / (usage.sum(axis=0)[:n_topics] + 300 * BETA))
    model = (usage, inverse_sizes, table(1, n_topics, ALPHA), np.float32(BETA))
    rows = Rows.of(sparse.csr_matrix(documents))
    np.testing.assert_array_equal(
        ensemble_module.in_numpy(rows, *model), ensemble_module.compiled(rows, *model)
    )


def test_a_saved_model_scores_a_few_rows_without_the_compiler(tmp_path):
    corpus = plant(60)
    model = st.SLDARegressor(5, n_sweeps=5, random_state=0).fit(corpus.counts, 1e6 * corpus.numbers)
    st.save(model, tmp_path / "model.zip")
    program = (
        "import sys, supertopics as st\n"
        f"print(st.load(sys.argv[1]).predict({corpus.counts[:1].toarray().tolist()})[0])\n"
        "assert 'numba' not in sys.modules"
    )
    said = subprocess.check_output([sys.executable, "-c", program, tmp_path / "model.zip"])
    assert float(said) == pytest.approx(model.predict(corpus.counts)[0], abs=1e-6)


def test_sampled_counts_match_the_enumerated_mean(monkeypatch):
    monkeypatch.setattr(ensemble_module, "N_SAMPLES", 50_000)
    word_topic = np.array([[9, 1, 0], [2, 2, 7], [0, 5, 1]])
    phi = (word_topic + BETA) / (word_topic + BETA).sum(axis=0)
    states = np.array(list(itertools.product(range(3), repeat=4)))
    counts = np.eye(3)[states].sum(axis=1)
    odds = np.log(phi[[0, 0, 1, 2], states]).sum(axis=1) + gammaln(counts + ALPHA).sum(axis=1)

    member = Member(sparse.csr_matrix(word_topic), 1, np.zeros((3, 1)))
    found = member.topic_counts(Batch(sparse.csr_matrix([[2.0, 1, 1]])), ALPHA, BETA, seed=1)
    np.testing.assert_allclose(found[0] / 50_000, softmax(odds) @ counts, atol=0.03)


def test_a_training_document_is_inferred_without_its_own_tokens():
    corpus = plant(12, length=10)
    chain = Chain(
        corpus.counts,
        corpus.numbers[:, None],
        4,
        alpha=ALPHA,
        beta=BETA,
        noise_variance=1.0,
        coefficient_variance=1.0,
        rng=np.random.default_rng(0),
    )
    chain.start()
    before, summed = chain.word_topic, chain.word_topic.astype(np.float32)
    found = _left_out_shares(chain, chain.topics[None], summed, lambda steps: None)
    np.testing.assert_array_equal(summed, before)
    for row, (start, end) in enumerate(itertools.pairwise(chain.tokens.starts)):
        others = before[:, :4].astype(float)
        np.subtract.at(others, (chain.tokens.words[start:end], chain.topics[start:end]), 1)
        wanted = expected_counts(chain.counts[row].toarray()[0], others)
        np.testing.assert_allclose(found[row], wanted / wanted.sum(), rtol=1e-4)


def test_matching_undoes_permutations_and_tells_shared_topics_from_private_ones():
    rng = np.random.default_rng(0)
    orders = [rng.permutation(6) for _ in range(4)]
    tables = []
    for index, order in enumerate(orders):
        counts = np.zeros((104, 6))
        counts[:100, :5] = rng.poisson(5000 * plant(1).topics.T)
        counts[100 + index, 5] = 50
        tables.append(sparse.csr_matrix(counts[:, order]))
    matching, agreement = match_topics(tables)
    for order, matched in zip(orders, matching, strict=True):
        np.testing.assert_array_equal(order[matched], orders[0])
    np.testing.assert_allclose(agreement, orders[0] != 5, atol=0.01)
