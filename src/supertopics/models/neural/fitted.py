"""A trained network as plain arrays, with the batch norms folded in. Scoring needs no PyTorch."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logsumexp, softmax

from supertopics.core.arrays import Array, Counts
from supertopics.core.state import SavedState, State

# PyTorch's own default, which the published runs kept.
BATCH_NORM_EPSILON = 1e-5
# λ is floored here before its logarithm is taken.
SMALLEST_INDICATOR = 1e-10
_TRAINED_AS_THEY_ARE = ("word_weights", "hidden_weights", "counted_logits")
# Entries of the only dense documents × words array, which then stays in the cache.
_BLOCK_ENTRIES = 2**19
# Where topics have so few words in common, their mixture's sum would underflow in float32.
_SMALLEST_TOTAL = 1e-20
# A document's damped length is about this many times its distinct words.
_REPEATS = 1.2
# A very short document says little, and stretching it further would only make it loud.
_MOST_STRETCH = 3


def typical_length(counts: Counts) -> float:
    """The length to which `damp` should scale these documents."""
    return _REPEATS * float(np.median(counts.getnnz(axis=1)))


def damp(counts: Counts, typical_length: float | None) -> Counts:
    """Let a repeated word, and a very long document, count for less. None changes nothing.

    A count c becomes 1 + ln c, and each document is scaled to the typical length, though by at
    most 3. Otherwise a few long, repetitive documents get topics of their own.
    """
    if typical_length is None:
        return counts
    damped = counts.copy()
    damped.data = np.minimum(damped.data, 1) + np.log(np.maximum(damped.data, 1))
    lengths = np.repeat(document_lengths(damped), np.diff(damped.indptr))
    damped.data *= np.minimum(typical_length / lengths, _MOST_STRETCH)
    return damped


def document_lengths(counts: Counts) -> Array:
    """Each document's number of tokens."""
    return np.asarray(counts.sum(axis=1)).ravel()


def label_prior_logits(label_weights: Array, label_topic: Array) -> Array:
    """ln λ_y. Several labels add their rows of λ; with none, every topic is equally active."""
    none = np.prod(1 - label_weights, axis=1, keepdims=True) / len(label_topic)
    return np.asarray(np.log(label_weights @ label_topic + none + SMALLEST_INDICATOR))


@dataclass(frozen=True)
class FittedNetwork:
    """The encoder and the decoder of a trained network.

    Attributes
    ----------
    word_weights ... mean_bias : the encoder's layers, up to μ; the hidden one may be None
    word_logits : (topics, words); a document's word logits are θ @ word_logits + word_bias
    mean_shares : (topics,) the training documents' mean θ, which an empty document gets
    typical_length : see `damp`
    counted_logits : (topics, words) log frequencies of the words in each topic's documents
    counted_weight : the share of a log-likelihood that comes from those, not from the decoder
    """

    word_weights: Array
    first_bias: Array
    hidden_weights: Array | None
    hidden_bias: Array | None
    mean_weights: Array
    mean_bias: Array
    word_logits: Array
    word_bias: Array
    mean_shares: Array
    typical_length: float | None
    counted_logits: Array | None = None
    counted_weight: float = 0.0

    def weighing_counts(self, weight: float) -> "FittedNetwork":
        """With this `counted_weight`. At zero the counted logits need not be kept."""
        kept = self.counted_logits if weight else None
        return replace(self, counted_logits=kept, counted_weight=weight)

    def encode(self, counts: Counts) -> Array:
        """μ, (documents, topics)."""
        damped = damp(counts, self.typical_length)
        units = _softplus(damped @ self.word_weights + self.first_bias)
        if self.hidden_weights is not None:
            units = _softplus(units @ self.hidden_weights + self.hidden_bias)
        return np.asarray(units @ self.mean_weights + self.mean_bias)

    def log_likelihoods(self, counts: Counts, shares: Array) -> Array:
        """(documents, candidates): log p(x | θ) for shares (documents, candidates, topics)."""
        matches, lengths = self._matches(counts)
        matched = np.einsum("dck,dk->dc", shares, matches)
        normalisers = self._log_normalisers(shares.reshape(-1, shares.shape[2]))
        return np.asarray(matched - lengths * normalisers.reshape(matched.shape))

    def rough_log_likelihoods(self, counts: Counts, means: Array, label_topic: Array) -> Array:
        """(documents, labels).

        The log normaliser of a mixture is taken as the mean of its topics' own, which makes the
        log-likelihood linear in θ, and so the same few matrix products for any number of labels.
        """
        matches, lengths = self._matches(counts)
        fits = matches - lengths * self._log_normalisers(np.eye(len(self.word_logits)))
        weights, indicators = softmax(means, axis=1), label_topic + SMALLEST_INDICATOR
        return np.asarray((weights * fits) @ indicators.T / (weights @ indicators.T))

    def topic_parts(self, counts: Counts, shares: Array) -> Array:
        """Split one document's log-likelihoods among the topics, (candidates, topics).

        A topic's part is its share of the gain over the corpus's mean mixture of topics.
        """
        (matches,), (length,) = self._matches(counts)
        normalisers = self._log_normalisers(np.vstack([self.mean_shares, shares]))
        costs = length * (normalisers[1:] - normalisers[0])
        return np.asarray(shares * (matches - matches @ self.mean_shares - costs[:, None]))

    def _matches(self, counts: Counts) -> tuple[Array, Array]:
        """(documents, topics) and (documents, 1): log p = θ · matches - length × normaliser."""
        damped, own = damp(counts, self.typical_length), 1 - self.counted_weight
        matches = own * (damped @ self.word_logits.T + (damped @ self.word_bias)[:, None])
        if self.counted_logits is not None:
            matches += self.counted_weight * (damped @ self.counted_logits.T)
        return matches, own * document_lengths(damped)[:, None]

    def _log_normalisers(self, shares: Array) -> Array:
        """ln Σ_v exp(θ @ word_logits + word_bias) for each row θ."""
        logits = self.word_logits + self.word_bias
        own = logsumexp(logits, axis=1)
        # With each topic normalised, no mixture's sum exceeds 1, so none needs its maximum found.
        # Rounding in float32 averages out over the words.
        bits = ((logits - own[:, None]) / np.log(2)).astype(np.float32)
        rounded = shares.astype(np.float32)
        rounded[rounded < 1e-20] = 0
        totals = np.empty(len(shares))
        step = max(1, _BLOCK_ENTRIES // len(self.word_bias))
        for start in range(0, len(shares), step):
            block = rounded[start : start + step] @ bits
            totals[start : start + step] = np.exp2(block, out=block).sum(axis=1)
        normalisers = shares @ own + np.log(np.maximum(totals, _SMALLEST_TOTAL))
        for row in np.flatnonzero(totals < _SMALLEST_TOTAL):
            normalisers[row] = logsumexp(shares[row] @ logits)
        return np.asarray(normalisers)

    def export_state(self) -> State:
        """What a model file keeps."""
        state = dict(vars(self))
        # They were trained in float32, so nothing is lost.
        narrow = (name for name in _TRAINED_AS_THEY_ARE if state.get(name) is not None)
        return state | {name: state[name].astype(np.float32) for name in narrow}

    @classmethod
    def from_state(cls, state: SavedState, n_topics: int, n_words: int) -> "FittedNetwork":
        """What `export_state` wrote, once checked."""
        word_weights = state.array("word_weights", (n_words, None))
        units = word_weights.shape[1]
        deep, counted = state.has("hidden_weights"), state.has("counted_logits")
        return cls(
            word_weights,
            state.array("first_bias", (units,)),
            state.array("hidden_weights", (units, units)) if deep else None,
            state.array("hidden_bias", (units,)) if deep else None,
            state.array("mean_weights", (units, n_topics)),
            state.array("mean_bias", (n_topics,)),
            state.array("word_logits", (n_topics, n_words)),
            state.array("word_bias", (n_words,)),
            state.array("mean_shares", (n_topics,), low=0, high=1),
            state.number("typical_length", above=0) if state.has("typical_length") else None,
            state.array("counted_logits", (n_topics, n_words), high=0) if counted else None,
            state.number("counted_weight", above=0) if counted else 0.0,
        )


def _softplus(values: Array) -> Array:
    """As `np.logaddexp(0, values)`, which is not vectorised."""
    return np.asarray(np.maximum(values, 0) + np.log1p(np.exp(-np.abs(values))))


def shares_by_label(means: Array, label_topic: Array, candidates: Array) -> Array:
    """Eq. 6 at the posterior mean, (documents, candidates, topics)."""
    log_indicators = np.log(label_topic + SMALLEST_INDICATOR)[candidates]
    return np.asarray(softmax(means[:, None, :] + log_indicators, axis=2))


def expected_shares(means: Array, label_topic: Array, chances: Array) -> Array:
    """Eq. 6 averaged over p(y|x), without an array for each label."""
    weights, indicators = softmax(means, axis=1), label_topic + SMALLEST_INDICATOR
    return np.asarray(weights * ((chances / (weights @ indicators.T)) @ indicators))
