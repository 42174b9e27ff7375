"""How sharply topics belong to labels, and how well they recur from fit to fit."""

from collections.abc import Iterable

import numpy as np
import scipy
from scipy.special import entr

from supertopics.core.arrays import Array
from supertopics.core.errors import InputError


def polarity(label_topic: Array, label_shares: Array) -> Array:
    """For each topic, the most by which a label's weight exceeds that label's share of all topics.

    `label_topic` is λ, (labels, topics), and `label_shares` is (labels,). A topic that all labels
    use in proportion scores 0.
    """
    weights, shares = np.asarray(label_topic), np.asarray(label_shares)
    if weights.ndim != 2 or shares.shape != weights.shape[:1]:
        raise InputError(
            "label_topic must be (labels, topics) and label_shares (labels,); "
            f"got the shapes {weights.shape} and {shares.shape}."
        )
    return np.asarray((weights - shares[:, None]).max(axis=0))


def entropy(label_topic: Array) -> float:
    """The mean entropy of λ's columns, in nats: 0 when every topic has exactly one label."""
    return float(entr(np.asarray(label_topic, dtype=float)).sum(axis=0).mean())


def topic_stability(reference_topic_word: Array, other_topic_words: Iterable[Array]) -> Array:
    """From 0 to 1 for each reference topic: its mean likeness to its match in each other fit.

    Topics are matched one to one, and a topic left without a match scores 0. Likeness is the
    cosine between word distributions, which the words that a reader sees dominate.
    """
    reference = _unit_rows(reference_topic_word)
    matches = []
    for other in other_topic_words:
        likeness = reference @ _unit_rows(other).T
        rows, columns = scipy.optimize.linear_sum_assignment(likeness, maximize=True)
        matches.append(np.bincount(rows, likeness[rows, columns], minlength=len(reference)))
    if not matches:
        raise InputError("Stability needs at least one other fit to compare with.")
    return np.asarray(np.clip(np.mean(matches, axis=0), 0, 1))


def _unit_rows(matrix: Array) -> Array:
    rows = np.asarray(matrix, dtype=float)
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-300))
