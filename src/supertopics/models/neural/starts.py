"""Where the tuned recipe starts its topics, at clusters of documents, and its encoder."""

import warnings

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize

from supertopics.core.arrays import Array
from supertopics.models.neural.training_rows import TrainingRows

# A start need only be near, so these bound its cost on a large corpus.
_MAX_EMBEDDED, _MAX_CLUSTERED = 40_000, 5000
# Of the encoder's inputs, over the documents. Its softplus units are then neither linear nor dead.
_INPUT_DEVIATION = 0.5


def allot_topics(masses: Array, n_topics: int) -> Array:
    """Each topic's label, by largest remainders."""
    quotas = masses * n_topics
    allotted = np.floor(quotas + 1e-6).astype(int)
    allotted[np.argsort(allotted - quotas, kind="stable")[: n_topics - allotted.sum()]] += 1
    return np.repeat(np.arange(len(masses)), allotted)


def clustered_topic_vectors(
    corpus: TrainingRows, word_vectors: Array, owners: Array, seeds: Array, rng: np.random.Generator
) -> Array:
    """(topics, dimensions) of unit length. `owners` is each topic's label, or -1 for any.

    The first topics start among the documents that have their `seeds`, (words, seeded topics).
    """
    rows = np.flatnonzero(~corpus.validation)
    if len(rows) > _MAX_EMBEDDED:
        # Rare labels' documents are the likeliest to be kept.
        rarity = corpus.label_weights[rows] @ (1 / (1 + corpus.label_weights.sum(axis=0)))
        chances = rarity + 1 / len(rows)
        rows = rng.choice(rows, _MAX_EMBEDDED, replace=False, p=chances / chances.sum())
    documents = normalize(TfidfTransformer().fit_transform(corpus.counts[rows]) @ word_vectors)
    documents = normalize(documents - documents.mean(axis=0))
    labels = corpus.draw_labels(rows, rng)
    # The noise parts topics that have too few distinct documents to start from.
    vectors = rng.normal(scale=1e-3, size=(len(owners), word_vectors.shape[1]))
    n_seeded = seeds.shape[1]
    vectors[:n_seeded] += (corpus.counts[rows] @ seeds).T @ documents
    for owner in np.unique(owners[n_seeded:]):
        members = documents if owner < 0 else documents[labels[:, owner] > 0]
        topics = n_seeded + np.flatnonzero(owners[n_seeded:] == owner)[: len(members)]
        if len(topics) == 1:
            vectors[topics] += members.mean(axis=0)
        elif len(topics):
            means = KMeans(len(topics), n_init=1, max_iter=30, random_state=rng.integers(2**31))
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", ConvergenceWarning)
                vectors[topics] += means.fit(
                    rng.permutation(members)[:_MAX_CLUSTERED]
                ).cluster_centers_
    return np.asarray(normalize(vectors))


def encoder_basis(corpus: TrainingRows, word_vectors: Array, seeds: Array) -> Array:
    """(words, dimensions): word vectors by their IDF, then each seeded topic's `seeds`.

    The documents' sums are centred, and their variances are evened out by half, so that the few
    directions in which a corpus varies most do not drown the rest.
    """
    counts = corpus.counts[:: -(-corpus.counts.shape[0] // _MAX_CLUSTERED)]
    idf = 1 + np.log((1 + counts.shape[0]) / (1 + counts.getnnz(axis=0)))
    uses = np.asarray(counts.sum(axis=0)).ravel() * idf
    vectors = np.hstack([word_vectors, seeds])
    basis = (idf[:, None] * (vectors - uses @ vectors / uses.sum())).astype(np.float32)
    documents = counts @ basis
    variances, directions = np.linalg.eigh(documents.T @ documents / len(documents))
    scales = (variances + 0.1 * variances.mean() + 1e-9) ** -0.25
    scales *= _INPUT_DEVIATION / np.sqrt(np.mean(variances * scales**2) + 1e-9)
    return np.asarray(basis @ (directions * scales).astype(np.float32))


def nearest_topics(pseudo_documents: Array, owners: Array) -> Array:
    """(labels, topics) bool: a label's own topics or, if it has none, the most like label's."""
    owned: Array = np.arange(len(pseudo_documents))[:, None] == owners
    lacking, has_topic = np.flatnonzero(~owned.any(axis=1)), np.flatnonzero(owned.any(axis=1))
    if len(lacking) and len(has_topic):
        roots = np.sqrt(pseudo_documents, dtype=np.float32)
        profiles = normalize(roots - roots.mean(axis=0))
        likeness = profiles[lacking] @ profiles[has_topic].T
        owned[lacking] = owned[has_topic[likeness.argmax(axis=1)]]
    return owned
