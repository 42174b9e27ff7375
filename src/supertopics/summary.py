"""A fitted model's topics as plain arrays, which is all that tables, figures and pages read."""

from dataclasses import dataclass

from supertopics.arrays import Array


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
