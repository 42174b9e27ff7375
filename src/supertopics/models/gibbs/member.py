"""One chain's fitted topics and coefficients, and what they say about new documents."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from supertopics.core.arrays import Array, Counts
from supertopics.core.state import SavedState, State
from supertopics.models.gibbs.count_tables import Rows, Tokens, blocks_for, table, whole_counts
from supertopics.models.gibbs.expectation import expect

# Sweeps of a new document: with the topics fixed, its own chain mixes within a few.
N_BURN_IN, N_SAMPLES = 10, 20


class Batch:
    """Documents to score, numbered over their own words so that a small batch costs little."""

    def __init__(self, counts: Counts) -> None:
        self.original = counts
        present = np.bincount(counts.indices, minlength=counts.shape[1]) > 0
        self.vocabulary = np.flatnonzero(present)
        self.counts = sparse.csr_matrix(
            (counts.data, (np.cumsum(present) - 1)[counts.indices], counts.indptr),
            shape=(counts.shape[0], len(self.vocabulary)),
        )
        self.rows = Rows.of(self.counts)

    @cached_property
    def tokens(self) -> Tokens:
        """The documents spelt out, which only sampling needs."""
        return Tokens.of(self.counts)

    def streams(self, seed: int) -> Array:
        """A random stream for each document, which follows from its words and not its place."""
        n_words = self.original.shape[1]
        codes = np.random.default_rng(seed).integers(2**64, size=n_words, dtype=np.uint64)
        return np.asarray(whole_counts(self.original).astype(np.uint64) @ codes)


@dataclass(frozen=True)
class Member:
    """One chain on one shard.

    Attributes
    ----------
    word_topic : sparse (words, topics) N_kw, summed over `n_states` states of the chain
    coefficients : (topics, outputs) the scores of a document wholly in one topic
    """

    word_topic: Counts
    n_states: int
    coefficients: Array

    @cached_property
    def topic_sizes(self) -> Array:
        """(topics,) N_k."""
        return np.asarray(self.word_topic.sum(axis=0, dtype=np.float64)).ravel()

    def topic_counts(
        self, batch: Batch, alpha: float, beta: float, seed: int | None, *, by_word: bool = False
    ) -> Array:
        """Eq. 4: tokens per topic, up to a factor. Sampled from `seed`, or expected without one.

        There is a row per document or, `by_word`, per word of a batch of one document.
        """
        n_words, n_topics = self.word_topic.shape
        blocks, alphas = blocks_for(n_topics), table(1, n_topics, alpha)
        smoothing = np.float32(beta * self.n_states)
        usage = table(len(batch.vocabulary), n_topics, self.word_topic[batch.vocabulary].toarray())
        inverse_sizes = table(1, n_topics, 1 / (self.topic_sizes + n_words * smoothing))
        model = (usage, inverse_sizes, alphas, smoothing)
        if seed is None:
            by_document, mixtures = expect(batch.rows, *model)
            if by_word:
                words = (usage + smoothing) * mixtures
                words *= batch.rows.counts[:, None] / words.sum(axis=1, keepdims=True)
        else:
            from supertopics.models.gibbs import kernels

            by_document = table(batch.counts.shape[0], n_topics)
            words = table(len(usage) if by_word else 0, n_topics)
            tokens = (batch.tokens.starts, batch.tokens.words, batch.streams(seed))
            lengths = (N_BURN_IN, N_SAMPLES)
            kernels.sample(blocks, n_topics, *tokens, *model, *lengths, by_document, words)
        return (words if by_word else by_document)[:, :n_topics].astype(np.float64)

    def export_state(self) -> State:
        """The sparse counts in the narrowest types that hold them."""
        return {
            "topics_per_word": _narrow(np.diff(self.word_topic.indptr)),
            "topics": _narrow(self.word_topic.indices),
            "counts": _narrow(self.word_topic.data),
            "n_states": np.array([self.n_states]),
            "coefficients": self.coefficients,
        }

    @classmethod
    def from_state(cls, state: SavedState, n_words: int, n_topics: int, n_outputs: int) -> "Member":
        """What `export_state` wrote, once checked."""
        per_word = state.array("topics_per_word", (n_words,), np.int64, low=0, high=n_topics)
        shape = (int(per_word.sum()),)
        topics = state.array("topics", shape, np.int32, low=0, high=n_topics - 1)
        counts = state.array("counts", shape, np.int64, low=0, high=2**48)
        starts = np.concatenate([[0], np.cumsum(per_word)])
        return cls(
            sparse.csr_matrix((counts, topics, starts), shape=(n_words, n_topics)),
            int(state.array("n_states", (1,), np.int64, low=1, high=1000)[0]),
            state.array("coefficients", (n_topics, n_outputs)),
        )


def as_shares(topic_counts: Array) -> Array:
    """Rows that sum to 1. An empty document's row stays 0."""
    return np.asarray(topic_counts / np.maximum(topic_counts.sum(axis=1, keepdims=True), 1e-300))


def _narrow(values: Array) -> Array:
    return values.astype(np.min_scalar_type(int(values.max(initial=0))))
