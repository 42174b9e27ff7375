"""A trained network as plain arrays, and the topics' words from it. Scoring needs no PyTorch."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Annotated

import numpy as np
from scipy.special import logsumexp, softmax

from supertopics.core.arrays import Array, Counts
from supertopics.core.state import POSITIVE, Checked, Saved, SavedState
from supertopics.models.exclusivity import lean_to_exclusive
from supertopics.models.linear.stacking import sublinear
from supertopics.models.words.base import token_counts

# PyTorch's own default, which the published runs kept.
BATCH_NORM_EPSILON = 1e-5
# λ is floored here before its logarithm is taken.
SMALLEST_INDICATOR = 1e-10
# Entries of the only dense documents × words array, which then stays in the cache.
_BLOCK_ENTRIES = 2**19
# Where topics have so few words in common, their mixture's sum would underflow in float32.
_SMALLEST_TOTAL = 1e-20
# A document's damped length is about this many times its distinct words.
_REPEATS = 1.2
# A very short document says little, and stretching it further would only make it loud.
_MOST_STRETCH = 3

# Less lets common words lead many topics; more brings in rare ones.
_EXCLUSIVITY = 1.5
# A mean word's pseudo-count. Half follows the corpus's frequencies, or small topics would gain.
_SMOOTHING = 0.3
# Bounds the (entries, topics) arrays at 8 MB each.
_VALUES_AT_ONCE = 2**20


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
    damped.data = sublinear(damped.data)
    lengths = np.repeat(token_counts(damped), np.diff(damped.indptr))
    damped.data *= np.minimum(typical_length / lengths, _MOST_STRETCH)
    return damped


def label_prior_logits(label_weights: Array, label_topic: Array) -> Array:
    """ln λ_y. Several labels add their rows of λ; with none, every topic is equally active."""
    none = np.prod(1 - label_weights, axis=1, keepdims=True) / len(label_topic)
    return np.asarray(np.log(label_weights @ label_topic + none + SMALLEST_INDICATOR))


@dataclass(frozen=True)
class FittedNetwork(Saved):
    """The encoder and the decoder of a trained network.

    Attributes
    ----------
    word_weights ... mean_bias : the encoder's layers, up to μ; the hidden one may be None
    word_logits : (topics, words); a document's word logits are θ @ word_logits + word_bias
    mean_shares : (topics,) the training documents' mean θ, which an empty document gets
    typical_length : see `damp`
    counted_logits : (topics, words) log frequencies of the words in each topic's documents
    counted_weight : the share of a log-likelihood that comes from those, not from the decoder
    rectified : the encoder is ETM's own, with rectified units on the words' shares
    """

    given_sizes = ("topics", "words")
    # What was trained in float32 loses nothing by being written so.
    word_weights: Annotated[Array, Checked("words", "units", written_as="f4")]
    first_bias: Annotated[Array, Checked("units")]
    hidden_weights: Annotated[Array | None, Checked("units", "units", written_as="f4")]
    hidden_bias: Annotated[Array | None, Checked("units")]
    mean_weights: Annotated[Array, Checked("units", "topics")]
    mean_bias: Annotated[Array, Checked("topics")]
    word_logits: Annotated[Array, Checked("topics", "words")]
    word_bias: Annotated[Array, Checked("words")]
    mean_shares: Annotated[Array, Checked("topics", low=0, high=1)]
    typical_length: Annotated[float | None, Checked(low=POSITIVE)]
    counted_logits: Annotated[Array | None, Checked("topics", "words", written_as="f4", high=0)] = (
        None
    )
    counted_weight: Annotated[float, Checked(low=0, optional=True)] = 0.0
    rectified: Annotated[bool, Checked(optional=True)] = False

    def check_state(self, state: SavedState) -> None:
        if (self.hidden_weights is None) != (self.hidden_bias is None):
            raise state.damaged("hidden_weights", "and hidden_bias don't go together")
        if (self.counted_logits is None) != (self.counted_weight == 0):
            raise state.damaged("counted_logits", "and counted_weight don't go together")

    def weighing_counts(self, weight: float) -> "FittedNetwork":
        """With this `counted_weight`. At zero the counted logits need not be kept."""
        kept = self.counted_logits if weight else None
        return replace(self, counted_logits=kept, counted_weight=weight)

    def encode(self, counts: Counts) -> Array:
        """μ, (documents, topics)."""
        sums, activate = damp(counts, self.typical_length) @ self.word_weights, _softplus
        if self.rectified:
            sums, activate = sums / np.maximum(token_counts(counts), 1e-12)[:, None], _rectify
        units = activate(sums + self.first_bias)
        if self.hidden_weights is not None:
            units = activate(units @ self.hidden_weights + self.hidden_bias)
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
        return matches, own * token_counts(damped)[:, None]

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


def _rectify(values: Array) -> Array:
    return np.asarray(np.maximum(values, 0))


def _softplus(values: Array) -> Array:
    """As `np.logaddexp(0, values)`, which is not vectorised."""
    return np.asarray(np.maximum(values, 0) + np.log1p(np.exp(-np.abs(values))))


def shares_by_label(means: Array, label_topic: Array, candidates: Array) -> Array:
    """Eq. 6 at the posterior mean, (documents, candidates, topics)."""
    log_indicators = np.log(label_topic + SMALLEST_INDICATOR)[candidates]
    return np.asarray(softmax(means[:, None, :] + log_indicators, axis=2))


def expected_shares(means: Array, label_topic: Array, probabilities: Array) -> Array:
    """Eq. 6 averaged over p(y|x), without an array for each label."""
    weights, indicators = softmax(means, axis=1), label_topic + SMALLEST_INDICATOR
    return np.asarray(weights * ((probabilities / (weights @ indicators.T)) @ indicators))


@dataclass(frozen=True)
class Snapshot:
    """A network at one moment of its training.

    Attributes
    ----------
    log_topic_word : (topics, words), as the decoder has them
    shares : (documents, topics) of the rows trained on, at the posterior mean given their labels
    classifier : SCHOLAR's hidden weights and bias, then its output weights and bias
    """

    network: FittedNetwork
    log_topic_word: Array
    shares: Array
    topic_vectors: Array
    label_topic: Array | None
    label_vectors: Array | None
    classifier: tuple[Array, Array, Array, Array] | None


@dataclass(frozen=True)
class Trained:
    """`before_validation` is the network just before it first saw the validation rows."""

    final: Snapshot
    before_validation: Snapshot | None
    history: list[dict[str, float]]


def counted_logits(counts: Counts, shares: Array) -> Array:
    """(topics, words): the log frequencies of the words among each topic's shares of documents."""
    token, totals = np.median(counts.data), (counts.T @ shares).T
    overall = totals.sum(axis=0) + token
    totals += _SMOOTHING * token * (1 + overall / overall.mean()) / 2
    logits = np.log(totals / totals.sum(axis=1, keepdims=True))
    # Rounded as a model file keeps them.
    return np.ascontiguousarray(logits.astype(np.float32), dtype=np.float64)


def word_affinities(log_topic_word: Array) -> Array:
    """(topics, words), positive. Batch norm leaves β's scale free, so each row is standardised."""
    centred = log_topic_word - log_topic_word.mean(axis=1, keepdims=True)
    return np.asarray(np.exp(np.clip(centred / (centred.std(axis=1)[:, None] + 1e-12), -30, 30)))


def attributed_topic_word(counts: Counts, shares: Array, log_topic_word: Array) -> Array:
    """Each topic's words as it uses them in the corpus, leaning to those it has to itself.

    β alone ranks words by lift, which fills the lists with rare ones. Here each token is divided
    among the topics in proportion to share × affinity, and a topic's count n_kv of a word is
    weighted by (n_kv / n_v)^1.5. Repeats within a document count logarithmically.
    """
    affinities = np.ascontiguousarray(word_affinities(log_topic_word).T)
    attributed = np.zeros_like(affinities)
    # Blocks of about equally many entries, since each entry takes a value for every topic.
    cuts = np.arange(0, counts.nnz, max(1, _VALUES_AT_ONCE // shares.shape[1]))
    starts = np.unique(np.searchsorted(counts.indptr[:-1], cuts, side="right") - 1)
    for start, stop in pairwise([*starts, counts.shape[0]]):
        block, theta = counts[start:stop], shares[start:stop]
        rows = np.repeat(np.arange(block.shape[0]), np.diff(block.indptr))
        block.data = np.log1p(block.data) / np.einsum(
            "ik,ik->i", theta[rows], affinities[block.indices]
        )
        attributed += block.T @ theta
    return lean_to_exclusive((attributed * affinities).T + 1e-12, _EXCLUSIVITY)
