"""One collapsed Gibbs chain: Eq. 1 for the tokens, alternating with Eq. 2 for η."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from supertopics.core.arrays import Array, Counts
from supertopics.core.errors import InputError
from supertopics.evaluation.stats.ridge import conjugate_gradients
from supertopics.models.gibbs import kernels, sweeps
from supertopics.models.gibbs.count_tables import (
    MAX_COUNT,
    WORK_PER_CALL,
    Check,
    Tokens,
    blocks_for,
    bounds,
    group_of,
    spans,
    table,
    whole_counts,
)
from supertopics.models.linear.ridge import ridge
from supertopics.models.words.codebook import Seeds

# A seed word's pseudo-counts in its topic, for each of its tokens. Much less lets the target turn
# the topic to another subject; much more leaves no room for the words that the seeds go with.
_SEED_WEIGHT = 0.1
# A seed word starts in its own topic this many times as often as in all others together.
_SEED_PREFERENCE = 100
# With more, a few passes over the tokens from the last η cost less than Σ z̄ z̄ᵀ. They stop at this
# share of the first gradient, which is that of one sweep's noise.
_MOST_TOPICS_SOLVED_OUTRIGHT, _TOLERANCE = 256, 0.1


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
        self.n_topics, self.blocks = n_topics, blocks_for(n_topics)
        self.alphas, self.beta = table(1, n_topics, alpha), np.float32(beta)
        self.noise_variance, self.coefficient_variance = noise_variance, coefficient_variance
        self.topics = np.zeros(len(self.tokens.words), dtype=np.uint16)
        # Half the bytes to fetch for each token, wherever every count fits.
        kind = np.uint16 if commonest * (1 + _SEED_WEIGHT) < 2**16 - 1 else np.int32
        self.word_topic = table(counts.shape[1], n_topics, kind=kind)
        self.eta = np.zeros((n_topics, responses.shape[1]))
        self._labelled_spans = self._spans_of(0, self.n_labelled)
        self._unlabelled_spans = self._spans_of(self.n_labelled, len(self.order))
        self._spans = self._labelled_spans + self._unlabelled_spans
        for span in self._spans:
            sweeps.part_words(bounds(self.tokens.starts, span), self.tokens.words, counts.shape[1])
        # Labels' responses are at their lowest for nearly every document, so the rest is sparse.
        self._lowest = self.responses.min(axis=0, initial=0)
        self._excesses = [sparse.csr_matrix(self.responses[s] - self._lowest) for s in self._spans]
        self._rng = rng
        # Two classes' responses are each other's opposites, and so are their coefficients.
        opposed = responses.shape[1] == 2 and np.allclose(self.responses.sum(axis=1), 0, atol=1e-6)
        self._one_direction = responses.shape[1] == 1 or opposed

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
        clumping = np.float32(1 / self.alphas.max() if clumped and preferences else 0)
        word_weights = self._seed(seed_words)
        for span in self._labelled_spans:
            check()
            weights = preferences(self.responses[span]) if preferences else 1.0
            self._scatter(span, weights, word_weights, clumping)
        if self._unlabelled_spans and self.n_labelled:
            word_weights = np.add(self.word_topic, self.beta, dtype=np.float32)
            word_weights /= word_weights.sum(axis=0)
        for span in self._unlabelled_spans:
            check()
            self._scatter(span, 1.0, word_weights, np.float32(0))
        self._sweeper = sweeps.Sweeper(
            self.alphas, self.n_topics, self.beta, self.tokens.words, self.word_topic
        )

    def sweep(self, check: Check = lambda: None) -> None:
        """Draw every token's topic once, with η fixed."""
        scaled, pairs, seed = self.eta / self.noise_variance, None, self._next_seed()
        if self._one_direction:
            root = np.float32(np.sqrt(self.eta.shape[1] / self.noise_variance))
            self._sweeper.set_slopes(table(1, self.n_topics, root * self.eta[:, 0]))
        else:
            products = self.eta @ scaled.T
            pairs = table(len(scaled) + 1, len(scaled), np.vstack([products, products.diagonal()]))
            padded = table(scaled.shape[1], self.n_topics, scaled.T)
        for span, excess in zip(self._spans, self._excesses, strict=True):
            check()
            if self._one_direction:
                pulls = self.responses[span, :1] * root
            else:
                pulls = excess @ padded + self._lowest @ padded
            self._sweeper(bounds(self.tokens.starts, span), self.topics, pulls, pairs, seed)

    def moments(self) -> tuple[Array, Array]:
        """Σ z̄ z̄ᵀ and Σ z̄ yᵀ over the labelled documents, which are all that Eq. 2 needs."""
        gram = np.zeros((self.n_topics, self.n_topics))
        summed = np.zeros((len(self._lowest), self.n_topics))
        for span, excess in zip(self._labelled_spans, self._excesses, strict=False):
            # In float32, which would drift over more documents.
            part = table(self.n_topics, self.n_topics)
            self._add_moments(span, excess, summed, part)
            gram += part[:, : self.n_topics]
        gram = np.triu(gram) + np.triu(gram, 1).T
        # Shares sum to 1, so the rows of `gram` sum to Σ z̄.
        return gram, summed.T + np.outer(gram.sum(axis=1), self._lowest)

    def regress(self) -> None:
        """Eq. 2: fit η to the topics as they now stand."""
        penalty = self.noise_variance / self.coefficient_variance
        if not self._one_direction or self.n_topics <= _MOST_TOPICS_SOLVED_OUTRIGHT:
            self.eta = ridge(*self.moments(), penalty)
            return
        starts, responses = self.tokens.starts[: self.n_labelled + 1], self.responses[:, 0].copy()
        # By about the diagonal, since topics differ in size.
        per_token = self.n_labelled / max(starts[-1], 1)
        scale = (self._sweeper.topic_sizes() * per_token**2 + penalty) ** -0.5

        def gradient(eta: Array, responses: Array) -> Array:
            summed = np.zeros(self.n_topics)
            kernels.add_errors(starts, self.topics, eta.astype(np.float32), responses, summed)
            return np.asarray(scale * (summed + penalty * eta))[:, None]

        step = conjugate_gradients(
            lambda trial: gradient(scale * trial[:, 0], responses[:0]),
            gradient(self.eta[:, 0], responses),
            self.n_topics,
            _TOLERANCE,
        )
        self.eta = (self.eta[:, :1] - scale[:, None] * step) * [1, -1][: self.eta.shape[1]]

    def summed_shares(self, weights: Array) -> Array:
        """(columns, topics): Σ z̄ times each column of `weights`, over the first documents."""
        summed, rows = np.zeros((weights.shape[1], self.n_topics)), sparse.csr_matrix(weights)
        span = slice(0, len(weights))
        self._add_moments(span, rows.astype(np.float32), summed, table(0, self.n_topics))
        return summed

    def _add_moments(self, span: slice, weights: Counts, summed: Array, gram: Array) -> None:
        documents = (group_of(self.blocks), bounds(self.tokens.starts, span), self.topics)
        kernels.add_moments(*documents, weights.indptr, weights.indices, weights.data, summed, gram)

    def _spans_of(self, first: int, last: int) -> list[slice]:
        found = spans(self.tokens.starts[first : last + 1], WORK_PER_CALL / self.alphas.size)
        return [slice(first + span.start, first + span.stop) for span in found]

    def _scatter(
        self, span: slice, weights: Array | float, word_weights: Array, clumping: np.float32
    ) -> None:
        starts, words = bounds(self.tokens.starts, span), self.tokens.words
        model = (table(len(starts) - 1, self.n_topics, weights), word_weights, clumping)
        seed = self._next_seed()
        kernels.scatter(self.blocks, self.n_topics, starts, words, *model, seed, self.topics)
        own = slice(starts[0], starts[-1])
        kernels.tally(words[own], self.topics[own], self.word_topic)

    def _seed(self, seed_words: Seeds) -> Array:
        """Add the pseudo-counts, and return each word's weights for its first topics."""
        weights = table(len(self.word_topic) if seed_words else 1, self.n_topics, 1.0)
        if seed_words:
            frequencies = np.asarray(self.counts.sum(axis=0)).ravel()
            for topic, words in enumerate(map(list, seed_words)):
                self.word_topic[words, topic] = np.ceil(_SEED_WEIGHT * frequencies[words])
                weights[words, topic] = _SEED_PREFERENCE * self.n_topics
        return weights

    def _next_seed(self) -> np.uint64:
        return self._rng.integers(2**64, dtype=np.uint64)
