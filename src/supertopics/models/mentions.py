"""Which topic each passage of a text is about, for the models of word counts.

A passage is either about no topic, and draws its words from the corpus at large, or about one
topic, and draws half of them from that. The text's shares are the topics' prior. Nothing here
sees a target.
"""

from functools import cached_property

import numpy as np

from supertopics.core.arrays import Array, Counts
from supertopics.core.passages import NO_TOPIC

# Of the words in a passage about a topic, the share that comes from the topic.
_ON_TOPIC = 0.5
# A word is taken to be at least this likely in every topic, times 1 / V. Otherwise one that was
# seen three times, by chance all in one topic, would count as much as the topic's first word.
_SMOOTHING = 0.25
# A passage is assigned to a topic that is likelier than all else together.
_LEAST_PROBABILITY = 0.5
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
            first = rows[start]
            priors = np.log(shares[first : rows[block][-1] + 1] + 1e-30).astype(np.float32)
            logits = counts[block] @ self.logs + priors[rows[block] - first]
            topics[block], best = logits.argmax(axis=1), logits.max(axis=1)
            logits -= best[:, None]
            rivals = np.exp(logits, out=logits).sum(axis=1, dtype=np.float64)
            # Before its words are read, a passage is as likely to be about no topic as about any.
            probabilities[block] = np.exp(-np.logaddexp(np.log(rivals), -best))
        assigned = (probabilities >= _LEAST_PROBABILITY) & (counts.getnnz(axis=1) > 0)
        return np.where(assigned, topics, NO_TOPIC), probabilities

    def fit_of(self, counts: Counts, shares: Array) -> Array:
        """(texts,) the log lift of each text's words in its own topics, summed over its words."""
        return np.asarray(np.einsum("dk,dk->d", counts @ self.logs, shares))


def mentions_from_shares(shares: Array, lengths: Array) -> Array:
    """(texts, topics) bool, for ready counts, which have no passages."""
    least = np.clip(_LEAST_WORDS / np.maximum(lengths, 1), *_SHARE_RANGE)
    return np.asarray((shares >= least[:, None]) & (lengths > 0)[:, None])
