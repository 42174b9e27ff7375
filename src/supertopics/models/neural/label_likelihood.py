"""Eq. 14: how well each label's topics reconstruct a document."""

from dataclasses import dataclass, replace

import numpy as np

from supertopics.core.arrays import Array, Counts
from supertopics.models.calibration import calibrate
from supertopics.models.neural.fitted import FittedNetwork, damp, document_lengths, shares_by_label

# When the words have ranked the labels already, the topics are asked about this many.
_SHORTLIST = 4
# Rebuilding a document costs as much as the whole vocabulary, so it is done for this many labels,
# the best by an approximation.
_CANDIDATES = 8
# So few are all rebuilt if several may apply, since each then needs a score of its own.
_FEW_LABELS = 24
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
    n_candidates: int | None = None

    def scores(self, counts: Counts, means: Array, word_logits: Array | None = None) -> Array:
        """(documents, labels). Labels off a shortlist score as its worst does."""
        candidates = self._candidates(counts, means, word_logits)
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
        means = self.network.encode(counts)
        candidates = self._candidates(counts, means, word_logits)
        shares = shares_by_label(means, self.label_topic, candidates)[0]
        parts = self.network.topic_parts(counts, shares)
        totals, listed = parts.sum(axis=1), np.flatnonzero(candidates[0] == label)
        own = listed[0] if len(listed) else totals.argmin()
        return np.asarray((parts[own] - parts[totals.argmax()]) / self._scales(counts)[0])

    def _candidates(self, counts: Counts, means: Array, word_logits: Array | None) -> Array:
        if word_logits is not None:
            return _best(word_logits, _SHORTLIST)
        if self.n_candidates is None:
            return np.tile(np.arange(len(self.label_topic)), (len(means), 1))
        rough = self.network.rough_log_likelihoods(counts, means, self.label_topic)
        return _best(rough, self.n_candidates)

    def _scales(self, counts: Counts) -> Array:
        """√length, allowing for the length that damping has given the document."""
        damped = document_lengths(damp(counts, self.network.typical_length))
        return np.asarray(np.maximum(damped, 1) / np.sqrt(np.maximum(document_lengths(counts), 1)))[
            :, None
        ]


def n_candidates(n_labels: int, multilabel: bool) -> int | None:
    """For how many labels the topics alone rebuild a document; None for all."""
    return None if n_labels <= (_FEW_LABELS if multilabel else _CANDIDATES) else _CANDIDATES


def choose_counted_weight(
    likelihood: LabelLikelihood, counts: Counts, means: Array, truth: Array, multilabel: bool
) -> float:
    """How much to go by the topics' counted words beside the decoder's, by log loss."""
    network = likelihood.network
    if network.counted_logits is None:
        return 0.0
    readings = [replace(likelihood, network=network.weighing_counts(share)) for share in (0, 1)]
    scores = np.array([reading.scores(counts, means) for reading in readings])
    slopes = calibrate(scores, truth, multilabel=multilabel).slopes
    return float(slopes[1] / max(slopes.sum(), 1e-9))


def _best(scores: Array, n_best: int) -> Array:
    if scores.shape[1] <= _FEW_LABELS:
        return np.argsort(-scores, axis=1, kind="stable")[:, :n_best]
    return np.argpartition(-scores, n_best, axis=1)[:, :n_best]
