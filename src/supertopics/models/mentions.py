"""Which topic each passage of a text is about, for the models of word counts.

A passage is either about no topic, and draws its words from the corpus at large, or about one
topic, and draws most of them from that. The text's shares are the topics' prior. Nothing here
sees a target.
"""

from functools import cached_property
from itertools import pairwise

import numpy as np

from supertopics.core.arrays import Array, Counts
from supertopics.core.passages import NO_TOPIC

# Of the words in a passage about a topic, the share that comes from the topic.
_ON_TOPIC = 0.7
# A word is taken to be at least this likely in every topic, times 1 / V. Otherwise one that was
# seen three times, by chance all in one topic, would count as much as the topic's first word.
_SMOOTHING = 0.1
# Before its words are read, the odds that a passage is about no topic: about one in four is filler.
_ODDS_OF_NONE = 0.3
# Neighbouring topics divide a passage's probability, so one half would leave most passages out.
_LEAST_PROBABILITY = 1 / 3
# Without passages to go by, a topic is mentioned if it has half the words of a clause of ten,
# or of a shorter text, and at least a tenth of the text.
_LEAST_WORDS, _SHARE_RANGE = 5, (0.1, 0.5)
# Bounds the (passages, topics) arrays at 16 MB.
_ENTRIES_AT_ONCE = 2**22


class TopicLifts:
    """How much likelier each word is in a passage about each topic than in one about none."""

    def __init__(self, topic_word: Array) -> None:
        self.topic_word = topic_word

    @cached_property
    def logs(self) -> Array:
        """(words, topics)."""
        smoothed = self.topic_word + _SMOOTHING / self.topic_word.shape[1]
        lifts = 1 - _ON_TOPIC + _ON_TOPIC * smoothed / smoothed.mean(axis=0)
        return np.ascontiguousarray(np.log(lifts).T, dtype=np.float32)

    def assign(self, counts: Counts, rows: Array, shares: Array) -> tuple[Array, Array]:
        """Each passage's topic or `NO_TOPIC`, and the probability of its likeliest topic.

        `counts` are the passages', `shares` the texts', and `rows` says which is in which.
        """
        topics, probabilities = np.empty(len(rows), dtype=int), np.empty(len(rows))
        step = max(_ENTRIES_AT_ONCE // shares.shape[1], 1)
        for start in range(0, len(rows), step):
            block = slice(start, start + step)
            lifts = counts[block] @ self.logs
            logits = lifts + np.log(shares[rows[block]].astype(np.float32) + 1e-30)
            best, peaks = logits.argmax(axis=1), logits.max(axis=1)
            log_totals = np.log(np.exp(logits - peaks[:, None]).sum(axis=1, dtype=np.float64))
            chances = np.exp(-np.logaddexp(log_totals, np.log(_ODDS_OF_NONE) - peaks))
            # The text's shares alone don't do: the passage's own words must speak for the topic.
            fits = (chances >= _LEAST_PROBABILITY) & (lifts[np.arange(len(best)), best] > 0)
            topics[block], probabilities[block] = np.where(fits, best, NO_TOPIC), chances
        return topics, probabilities

    def word_fits(self, counts: Counts, shares: Array) -> Counts:
        """Sparse (texts, words): the terms of `fit_of`'s sums."""
        fits = counts.astype(np.float64)
        for row, (start, end) in enumerate(pairwise(fits.indptr)):
            fits.data[start:end] *= self.logs[fits.indices[start:end]] @ shares[row]
        return fits

    def fit_of(self, counts: Counts, shares: Array) -> Array:
        """(texts,) the log lift of each text's words in its own topics, summed over its words."""
        return np.asarray(np.einsum("dk,dk->d", counts @ self.logs, shares))


def mentions_from_shares(shares: Array, lengths: Array) -> Array:
    """(texts, topics) bool, for ready counts, which have no passages."""
    least = np.clip(_LEAST_WORDS / np.maximum(lengths, 1), *_SHARE_RANGE)
    return np.asarray((shares >= least[:, None]) & (lengths > 0)[:, None])
