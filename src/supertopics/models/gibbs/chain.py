"""One collapsed Gibbs chain: Eq. 1 for the tokens, alternating with Eq. 2 for η."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import sparse

from supertopics.core.arrays import Array, Counts
from supertopics.core.errors import InputError
from supertopics.models.gibbs import kernels, sweeps, wide_sweeps
from supertopics.models.gibbs.count_tables import (
    MAX_COUNT,
    WORK_PER_CALL,
    Check,
    Documents,
    Supervision,
    Tokens,
    TopicCounts,
    blocks_for,
    bounds,
    spans,
    table,
    whole_counts,
)
from supertopics.models.linear.ridge import ridge
from supertopics.models.words.codebook import Seeds

# From this ρN² on, a token moves the response so little that its factors seldom need computing.
_WEAK_RESPONSE = 500
# With more responses than this, sparse products cost less than dense ones.
_FEW_RESPONSES = 50
# A seed word's pseudo-counts in its topic, for each of its tokens. Much less lets the target turn
# the topic to another subject; much more leaves no room for the words that the seeds go with.
_SEED_WEIGHT = 0.1
# A seed word starts in its own topic this many times as often as in all others together.
_SEED_PREFERENCE = 100


class Chain:
    """The state of a sampler. It keeps the non-empty documents, labelled ones first, by length.

    Parameters
    ----------
    counts : (documents, words)
    responses : (documents, responses); NaN in a row means that the document has no target
    noise_variance : ρ
    coefficient_variance : σ

    Attributes
    ----------
    order : (kept,) each kept document's row in `counts`
    topics : (tokens,) z
    eta : (topics, responses)
    """

    def __init__(
        self,
        counts: Counts,
        responses: Array,
        n_topics: int,
        *,
        alpha: float,
        beta: float,
        noise_variance: float,
        coefficient_variance: float,
        rng: np.random.Generator,
    ) -> None:
        counts = whole_counts(counts)
        lengths = counts @ np.ones(counts.shape[1])
        unlabelled = np.isnan(responses[:, 0])
        order = np.lexsort((lengths, unlabelled))
        self.order = order[lengths[order] > 0]
        self.n_labelled = int((~unlabelled[self.order]).sum())
        self.counts = counts[self.order]
        if (commonest := counts.sum(axis=0).max()) >= MAX_COUNT:
            raise InputError(
                f"One word occurs {commonest:,.0f} times in a shard, and sLDA takes fewer than "
                f"{MAX_COUNT:,}. Raise n_shards, or check that X holds word counts."
            )
        self.tokens = Tokens.of(self.counts)
        self.responses = responses[self.order[: self.n_labelled]].astype(np.float32)
        self._many = (
            _SparseResponses(self.responses) if responses.shape[1] > _FEW_RESPONSES else None
        )
        self.n_topics, self.blocks = n_topics, blocks_for(n_topics)
        self.alphas, self.beta = table(1, n_topics, alpha), np.float32(beta)
        self.noise_variance, self.coefficient_variance = noise_variance, coefficient_variance
        self.topics = np.zeros(len(self.tokens.words), dtype=np.uint16)
        self.document_topic = table(len(self.order), n_topics)
        self.word_topic = table(counts.shape[1], n_topics)
        self.topic_sizes = table(1, n_topics)
        self.eta = np.zeros((n_topics, responses.shape[1]))
        self._inverse_lengths = (1 / lengths[self.order, None]).astype(np.float32)
        self._spans = list(spans(self.tokens.starts, WORK_PER_CALL / self.alphas.size))
        self._scratch = table(2 * n_topics + 1, n_topics)
        self._rng = rng
        # Two classes' responses are each other's opposites, and so are their coefficients.
        opposed = responses.shape[1] == 2 and np.allclose(self.responses.sum(axis=1), 0, atol=1e-6)
        self._one_direction = responses.shape[1] == 1 or opposed
        self._kernel = self._fastest_kernel()

    def start(
        self,
        preferences: Callable[[Array], Array] | None = None,
        check: Check = lambda: None,
        seed_words: Seeds = (),
        clumped: bool = False,
    ) -> None:
        """Assign first topics: evenly, or by `preferences`, from responses to topic weights.

        Unlabelled documents then follow the words of the labelled ones. The first topics'
        `seed_words` start there, and keep pseudo-counts there, which is a larger β. If `clumped`,
        a long labelled document's tokens also follow each other, as its prior α would have them.
        """
        word_weights = self._seed(seed_words)
        for first, last in ((0, self.n_labelled), (self.n_labelled, len(self.order))):
            if first == last:
                continue
            if first:
                word_weights = self.word_topic + self.beta
                word_weights /= word_weights.sum(axis=0)
            starts = self.tokens.starts[first : last + 1]
            for span in spans(starts, WORK_PER_CALL / self.alphas.size):
                check()
                guided = preferences is not None and last <= self.n_labelled
                weights = preferences(self.responses[span]) if preferences and guided else 1.0
                kernels.scatter(
                    self.blocks,
                    self.n_topics,
                    bounds(starts, span),
                    self.tokens.words,
                    table(span.stop - span.start, self.n_topics, weights),
                    word_weights,
                    np.float32(1 / self.alphas.max() if clumped and guided else 0),
                    self._next_seed(),
                    self.topics,
                    self.document_topic[first:last][span],
                )
            own = slice(starts[0], starts[-1])
            kernels.tally(self.tokens.words[own], self.topics[own], self.word_topic)

    def sweep(self, check: Check = lambda: None) -> None:
        """Draw every token's topic once, with η fixed."""
        scaled = self.eta / self.noise_variance
        products = self.eta @ scaled.T
        pairs = table(self.n_topics + 1, self.n_topics, np.vstack([products, products.diagonal()]))
        eta = self.eta.astype(np.float32)
        slope = np.sqrt(eta.shape[1] / self.noise_variance) if self._one_direction else 0
        slopes = table(1, self.n_topics, slope * eta[:, 0])[0]
        padded = table(eta.shape[1], self.n_topics, scaled.T)
        # Counted afresh, because float32 would drift in a topic of more than 2^24 tokens.
        if len(self.topics) >= MAX_COUNT or not self.topic_sizes.any():
            self.topic_sizes[0] = self.word_topic.sum(axis=0, dtype=np.float64)
        seed = self._next_seed()
        priors = (self.alphas, self.beta, self.beta * np.float32(len(self.word_topic)))
        for span in self._spans:
            check()
            if self._many is None:
                counts = self.document_topic[: self.n_labelled][span, : self.n_topics]
                fitted = (counts @ eta) * self._inverse_lengths[: self.n_labelled][span]
                pulls = np.dot(self.responses[span] - fitted, padded)
            else:
                pulls = self._many.times(span, padded) - self._sparse_shares(span) @ pairs[:-1]
            self._kernel(
                Documents(bounds(self.tokens.starts, span), self.tokens.words, self.topics),
                TopicCounts(self.document_topic[span], self.word_topic, self.topic_sizes, *priors),
                Supervision(pulls, pairs, slopes, self._scratch),
                seed,
            )

    def moments(self) -> tuple[Array, Array]:
        """Σ z̄ z̄ᵀ and Σ z̄ yᵀ over the labelled documents, which are all that Eq. 2 needs."""
        gram, cross = np.zeros((self.n_topics, self.n_topics)), np.zeros_like(self.eta)
        if self._many is not None:
            shares = self._sparse_shares(slice(0, self.n_labelled))
            return (shares.T @ shares).toarray().astype(float), self._many.summed_by(shares)
        for span in self._spans:
            shares = self._labelled_shares(span)
            gram += shares.T @ shares
            cross += shares.T @ self.responses[span]
        return gram, cross

    def regress(self) -> tuple[Array, Array]:
        """Eq. 2: fit η to the topics as they now stand. Returns the `moments` that it used."""
        moments = self.moments()
        self.eta = ridge(*moments, self.noise_variance / self.coefficient_variance)
        return moments

    def summed_shares(self, weights: Array) -> Array:
        """(columns, topics): Σ z̄ times each column of `weights`, over the first documents."""
        summed = np.zeros((weights.shape[1], self.alphas.size))
        for span in self._spans:
            scaled = weights[span] * self._inverse_lengths[: len(weights)][span]
            summed += sparse.csr_matrix(scaled).T @ self.document_topic[: len(weights)][span]
        return summed[:, : self.n_topics]

    def _fastest_kernel(self) -> Callable[..., None]:
        mean_length = len(self.topics) / max(len(self.order), 1)
        weak = self._one_direction and self.noise_variance * mean_length**2 >= _WEAK_RESPONSE
        most = sweeps.MOST_BLOCKS_IF_WEAK if weak else sweeps.MOST_BLOCKS_IN_REGISTERS
        if len(self.blocks) > most:
            return wide_sweeps.sweeper(self.n_topics, len(self.word_topic))
        in_pairs = sweeps.pairs_fit_registers(self.blocks)
        return partial(sweeps.sweep_in_registers, self.blocks, 2 * self.n_topics, in_pairs)

    def _seed(self, seed_words: Seeds) -> Array:
        """Add the pseudo-counts, and return each word's weights for its first topics."""
        weights = table(len(self.word_topic) if seed_words else 1, self.n_topics, 1.0)
        if seed_words:
            frequencies = np.asarray(self.counts.sum(axis=0)).ravel()
            for topic, words in enumerate(map(list, seed_words)):
                self.word_topic[words, topic] = np.ceil(_SEED_WEIGHT * frequencies[words])
                weights[words, topic] = _SEED_PREFERENCE * self.n_topics
        return weights

    def _labelled_shares(self, span: slice) -> Array:
        counts = self.document_topic[: self.n_labelled][span]
        shares: Array = counts * self._inverse_lengths[: self.n_labelled][span]
        return shares[:, : self.n_topics]

    def _sparse_shares(self, span: slice) -> Counts:
        """The same, from the tokens, which are far fewer than the documents × many topics."""
        first, last, _ = span.indices(self.n_labelled)
        starts = self.tokens.starts[first : max(first, last) + 1]
        weights = np.repeat(self._inverse_lengths[first:last, 0], np.diff(starts))
        entries = (weights, self.topics[starts[0] : starts[-1]], starts - starts[0])
        shares = sparse.csr_matrix(entries, shape=(len(starts) - 1, self.n_topics))
        # A product with the identity adds up a row's repeated topics without sorting them.
        return shares @ sparse.identity(self.n_topics, np.float32, "csr")

    def _next_seed(self) -> np.uint64:
        return self._rng.integers(2**64, dtype=np.uint64)


class _SparseResponses:
    """Many labels' responses, which are at their lowest for nearly every document."""

    def __init__(self, responses: Array) -> None:
        self.lowest = responses.min(axis=0, initial=0)
        self.excess = sparse.csr_matrix(responses - self.lowest)

    def times(self, span: slice, table: Array) -> Array:
        return np.asarray(self.excess[span] @ table + self.lowest @ table)

    def summed_by(self, shares: Counts) -> Array:
        totals = np.asarray(shares.sum(axis=0, dtype=float)).ravel()
        return np.asarray((shares.T @ self.excess).toarray() + np.outer(totals, self.lowest))
