"""Eq. 14: how well each label's topics reconstruct a document."""

from dataclasses import dataclass

import numpy as np

from supertopics.core.arrays import Array, Counts
from supertopics.models.neural.fitted import FittedNetwork, damp, document_lengths, shares_by_label

# When the words have ranked the labels already, the topics are asked about this many.
_SHORTLIST = 4
# Bounds the (documents, labels, topics) shares at 32 MB.
_ENTRIES_AT_ONCE = 2**22


@dataclass(frozen=True)
class LabelLikelihood:
    """A label's score is its log-likelihood less the best label's, over √length.

    The KL term is the same for every label, so the best score is Eq. 14's choice. Without the
    √length, long documents would all be certain.
    """

    network: FittedNetwork
    label_topic: Array

    def scores(self, counts: Counts, means: Array, word_logits: Array | None = None) -> Array:
        """(documents, labels). Labels off the words' shortlist score as its worst does."""
        candidates = self._candidates(len(means), word_logits)
        step = max(1, _ENTRIES_AT_ONCE // (candidates.shape[1] * means.shape[1]))
        found = np.empty(candidates.shape)
        for start in range(0, len(means), step):
            rows = slice(start, start + step)
            shares = shares_by_label(means[rows], self.label_topic, candidates[rows])
            found[rows] = self.network.log_likelihoods(counts[rows], shares)
        found = (found - found.max(axis=1, keepdims=True)) / self._scales(counts)
        scores = np.repeat(found.min(axis=1, keepdims=True), len(self.label_topic), axis=1)
        np.put_along_axis(scores, candidates, found, axis=1)
        return scores

    def parts(self, counts: Counts, label: int, word_logits: Array | None = None) -> Array:
        """One document's score for `label`, split among the topics."""
        candidates = self._candidates(1, word_logits)
        shares = shares_by_label(self.network.encode(counts), self.label_topic, candidates)[0]
        parts = self.network.topic_parts(counts, shares)
        totals, listed = parts.sum(axis=1), np.flatnonzero(candidates[0] == label)
        own = listed[0] if len(listed) else totals.argmin()
        return np.asarray((parts[own] - parts[totals.argmax()]) / self._scales(counts)[0])

    def _candidates(self, n_documents: int, word_logits: Array | None) -> Array:
        if word_logits is None:
            return np.tile(np.arange(len(self.label_topic)), (n_documents, 1))
        return np.argsort(-word_logits, axis=1, kind="stable")[:, :_SHORTLIST]

    def _scales(self, counts: Counts) -> Array:
        """√length, allowing for the length that damping has given the document."""
        damped = document_lengths(damp(counts, self.network.typical_length))
        return np.asarray(np.maximum(damped, 1) / np.sqrt(np.maximum(document_lengths(counts), 1)))[
            :, None
        ]
