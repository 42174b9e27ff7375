"""Where labels and topics go in a figure. The page and the Matplotlib figures both follow it."""

import numpy as np
import scipy
import sklearn

from supertopics.core.arrays import Array
from supertopics.core.summary import TopicSummary


def topic_order(label_topic: Array) -> Array:
    """Topics by their main label and then by its weight, with widely shared ones last."""
    weights = label_topic.max(axis=0)
    return np.lexsort((-weights, label_topic.argmax(axis=0), weights < 0.5))


def map_positions(summary: TopicSummary, random_state: int = 0) -> tuple[Array, Array]:
    """t-SNE positions in the unit square: (topics, 2) and (labels, 2)."""
    points = _points(summary)
    centred = points - points.mean(axis=0)
    values, vectors = np.linalg.eigh(centred @ centred.T)
    plane = np.zeros((len(points), 2))
    plane[:, : len(points)] = (vectors * np.sqrt(np.where(values > 1e-10, values, 0)))[:, :-3:-1]
    # Three points lie in a plane as they are, and equal points have no neighbours to prefer.
    if len(points) > 3 and plane.any():
        jitter = np.random.default_rng(random_state).normal(size=plane.shape) * 1e-6
        plane = sklearn.manifold.TSNE(
            perplexity=float(np.clip(len(points) / 5, 2, 20)),
            early_exaggeration=4,
            learning_rate=10.0,
            max_iter=750,
            metric="precomputed",
            method="exact" if len(points) < 300 else "barnes_hut",
            init=plane / plane[:, 0].std() * 1e-4 + jitter,
            random_state=random_state,
        ).fit_transform(scipy.spatial.distance.squareform(scipy.spatial.distance.pdist(points)))
    extent = np.ptp(plane, axis=0)
    plane = np.where(extent > 0, (plane - plane.min(axis=0)) / np.maximum(extent, 1e-12), 0.5)
    n_topics = len(summary.topic_word)
    return plane[:n_topics], plane[n_topics:]


def _points(summary: TopicSummary) -> Array:
    """Unit vectors of the topics, then of the labels.

    Without the model's own vectors a topic is its word distribution, and a label is the mixture
    of its topics. Their square roots are unit vectors, and give Hellinger distances.
    """
    has_labels = summary.label_topic is not None
    if summary.topic_vectors is not None and not has_labels:
        points = summary.topic_vectors
    elif summary.topic_vectors is not None and summary.label_vectors is not None:
        points = np.vstack([summary.topic_vectors, summary.label_vectors])
    elif summary.label_topic is not None:
        mixtures = (summary.label_topic**2 * summary.shares) @ summary.topic_word
        points = np.sqrt(np.vstack([summary.topic_word, mixtures]))
    else:
        points = np.sqrt(summary.topic_word)
    points = np.asarray(points, dtype=float)
    return np.asarray(points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-12))
