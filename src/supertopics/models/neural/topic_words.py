"""From a decoder's weights to the word distributions that people read."""

from itertools import pairwise

import numpy as np

from supertopics.core.arrays import Array, Counts
from supertopics.models.exclusivity import lean_to_exclusive

# Less lets common words lead many topics; more brings in rare ones.
_EXCLUSIVITY = 1.5
# A mean word's pseudo-count. Half follows the corpus's frequencies, or small topics would gain.
_SMOOTHING = 0.3
# Bounds the (entries, topics) arrays at 8 MB each.
_VALUES_AT_ONCE = 2**20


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
