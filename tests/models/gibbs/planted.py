"""Small corpora drawn from the model itself, whose topics and coefficients are known."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment

from supertopics.core.arrays import Array, Counts

COEFFICIENTS = np.array([-3.0, -1.0, 0.0, 1.5, 4.0])


@dataclass(frozen=True)
class Planted:
    counts: Counts
    shares: Array
    topics: Array
    numbers: Array

    @property
    def classes(self):
        return self.shares.argmax(axis=1)

    @property
    def label_sets(self):
        return self.shares > 0.3

    def match(self, topic_word):
        """The fitted topic for each planted one, and the share of its probability that is right."""
        overlap = np.minimum(self.topics[:, None], topic_word[None]).sum(axis=2)
        planted, fitted = linear_sum_assignment(overlap, maximize=True)
        return fitted, overlap[planted, fitted]


def plant(n_documents=400, length=40, seed=0):
    """Five topics of twenty words each."""
    rng = np.random.default_rng(seed)
    topics = np.kron(np.eye(5), np.linspace(2, 1, 20))
    topics /= topics.sum(axis=1, keepdims=True)
    lengths = 1 + rng.poisson(length, n_documents)
    tokens = rng.multinomial(lengths, rng.dirichlet(np.full(5, 0.2), n_documents))
    counts = rng.multinomial(tokens, topics).sum(axis=1)
    shares = tokens / lengths[:, None]
    numbers = shares @ COEFFICIENTS + rng.normal(0, 0.3, n_documents)
    return Planted(sparse.csr_matrix(counts, dtype=float), shares, topics, numbers)


def assert_same_model(one, other, counts):
    assert one._settings == other._settings
    np.testing.assert_array_equal(one.topic_word_, other.topic_word_)
    np.testing.assert_array_equal(one._infer(counts).output, other._infer(counts).output)
