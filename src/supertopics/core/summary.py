"""A fitted model's topics as plain arrays, which is all that tables, figures and pages read."""

from dataclasses import dataclass

import numpy as np

from supertopics.core.arrays import Array
from supertopics.core.errors import InputError


@dataclass(frozen=True)
class TopicSummary:
    """
    Attributes
    ----------
    vocabulary : (words,) with a phrase joined by `_`
    topic_word : (topics, words), rows sum to 1
    shares : (topics,) mean share over the documents that have words
    labels : (labels,) as text; empty for numbers and for unsupervised models
    label_topic : (labels, topics), columns sum to 1
    label_shares : (labels,) the share of topics that each label has by its size alone (Eq. 8)
    coefficients : (topics,) the predicted number for a document wholly about the topic
    stability : (topics,) from 0 to 1, agreement across independent chains or fits
    topic_vectors, label_vectors : (topics, dimensions), (labels, dimensions) in one space
    word_lists : for each topic, the columns of the words that are shown for it, best first
    """

    vocabulary: list[str]
    topic_word: Array
    shares: Array
    labels: list[str]
    label_topic: Array | None = None
    label_shares: Array | None = None
    coefficients: Array | None = None
    stability: Array | None = None
    topic_vectors: Array | None = None
    label_vectors: Array | None = None
    word_lists: list[list[int]] | None = None


def top_words(topic_word: Array, n_words: int) -> Array:
    """(topics, n_words) vocabulary columns, best first; a tie goes to the earlier column."""
    weights = np.asarray(topic_word)
    if weights.ndim != 2 or weights.size == 0:
        raise InputError(f"topic_word must be (topics, words); got the shape {weights.shape}.")
    if n_words < 1:
        raise InputError(f"n_words must be at least 1; got {n_words!r}.")
    return np.argsort(-weights, axis=1, kind="stable")[:, :n_words]
