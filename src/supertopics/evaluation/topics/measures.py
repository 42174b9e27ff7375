"""Measures of topics: their coherence and diversity, their fit to labels, and their stability."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
import scipy
import sklearn
from scipy import sparse
from scipy.special import entr

from supertopics.core.arrays import Array, Counts
from supertopics.core.errors import InputError
from supertopics.core.summary import top_words

# Röder et al.'s guard against the logarithm of zero.
_EPSILON = 1e-12


def topic_diversity(topic_word: Array, n_words: int = 25) -> float:
    """The share of distinct words among all topics' top words: 1 when no topics overlap."""
    columns = top_words(topic_word, n_words)
    return len(np.unique(columns)) / columns.size


def npmi(topic_word: Array, counts: Counts, n_words: int = 10) -> Array:
    """Each topic's mean normalised pointwise mutual information over pairs of its top words.

    Words co-occur when one document of `counts` (documents, words) holds both. A pair scores 1
    if its words only ever occur together, 0 if they are independent, and -1 if they never meet.
    """
    columns = top_words(topic_word, n_words)
    counts = sparse.csr_matrix(counts)
    if counts.shape[1] != np.shape(topic_word)[1] or counts.shape[0] == 0:
        raise InputError(
            f"counts must hold documents over topic_word's {np.shape(topic_word)[1]} words; "
            f"got the shape {counts.shape}."
        )
    if columns.shape[1] < 2:
        return np.zeros(len(columns))
    used, positions = np.unique(columns, return_inverse=True)
    present = (counts[:, used] > 0).astype(np.float64).tocsc()
    first, second = np.triu_indices(columns.shape[1], 1)
    scores = []
    for words in positions.reshape(columns.shape):
        joint = (present[:, words].T @ present[:, words]).toarray() / counts.shape[0]
        pairs = np.where(joint == 0, -1.0, _pair_npmi(joint))
        scores.append(pairs[first, second].mean())
    return np.array(scores)


def c_v(
    topics: Sequence[Sequence[str]], token_sequences: Iterable[Sequence[str]], window: int = 110
) -> Array:
    """Each topic's C_V coherence (Röder, Both and Hinneburg 2015) on a reference corpus.

    Parameters
    ----------
    topics : each topic's top words. A word that the corpus lacks scores 0
    token_sequences : the corpus, as one list of tokens per document; read once
    window : words co-occur within this many tokens; a shorter document is one window
    """
    if window < 1:
        raise InputError(f"window must be at least 1; got {window!r}.")
    if any(isinstance(words, str) or len(words) == 0 for words in topics):
        raise InputError("topics must hold one list of words for each topic, and none empty.")
    distinct = dict.fromkeys(word for words in topics for word in words)
    column = {word: position for position, word in enumerate(distinct)}
    joint = _window_probabilities(column, token_sequences, window)
    scores = []
    for words in topics:
        columns = [column[word] for word in words]
        contexts = _pair_npmi(joint[np.ix_(columns, columns)])
        whole = contexts.sum(axis=0)
        lengths = np.linalg.norm(contexts, axis=1) * np.linalg.norm(whole)
        scores.append(np.mean(contexts @ whole / np.maximum(lengths, _EPSILON)))
    return np.array(scores)


def _pair_npmi(joint: Array) -> Array:
    """From joint probabilities with each word's own on the diagonal; 0 for an absent word."""
    independent = np.outer(joint.diagonal(), joint.diagonal())
    with np.errstate(divide="ignore", invalid="ignore"):
        scores = np.log((joint + _EPSILON) / independent) / -np.log(joint + _EPSILON)
    return np.select([independent == 0, joint == 1], [0.0, 1.0], scores)


def _window_probabilities(
    column: dict[str, int], token_sequences: Iterable[Sequence[str]], window: int
) -> Array:
    """(words, words): the share of sliding windows that hold both words."""
    together = np.zeros((len(column), len(column)))
    n_windows = 0
    for tokens in token_sequences:
        if isinstance(tokens, str):
            raise InputError("token_sequences must hold lists of tokens, not whole texts.")
        columns = np.array([column.get(token, -1) for token in tokens], dtype=int)
        places = np.flatnonzero(columns >= 0)
        words, local = np.unique(columns[places], return_inverse=True)
        seen = np.zeros((max(len(columns), window) + 1, len(words)), dtype=np.int32)
        seen[places + 1, local] = 1
        seen = seen.cumsum(axis=0)
        present = (seen[window:] > seen[:-window]).astype(np.float64)
        together[np.ix_(words, words)] += present.T @ present
        n_windows += len(present)
    if n_windows == 0:
        raise InputError("token_sequences holds no document.")
    return together / n_windows


def cluster_scores(
    shares: Array,
    labels: Any,
    *,
    method: Literal["top", "kmeans"] = "top",
    n_clusters: int = 20,
    random_state: int = 0,
) -> dict[str, float]:
    """Cluster documents by their topics, and score the clusters against the labels.

    Parameters
    ----------
    shares : (documents, topics)
    labels : (documents,) one label each; documents with None or NaN are left out
    method : "top" clusters by the largest topic, "kmeans" by k-means on the shares
    n_clusters, random_state : for k-means

    Returns
    -------
    The adjusted Rand index `ari`, `purity` and normalised mutual information `nmi`.
    """
    if method not in ("top", "kmeans"):
        raise InputError(f"method must be 'top' or 'kmeans'; got {method!r}.")
    shares, codes = np.asarray(shares), pd.factorize(pd.Series(list(labels)))[0]
    if shares.ndim != 2 or len(shares) != len(codes):
        raise InputError(
            f"shares must have one row for each of the {len(codes)} labels; "
            f"got the shape {shares.shape}."
        )
    shares, codes = shares[codes >= 0], codes[codes >= 0]
    if len(codes) == 0:
        raise InputError("No document has a label, so there is nothing to score against.")
    if method == "top":
        clusters = shares.argmax(axis=1)
    else:
        n_clusters = min(n_clusters, len(np.unique(shares, axis=0)))
        clusters = sklearn.cluster.KMeans(
            n_clusters, n_init=10, random_state=random_state
        ).fit_predict(shares)
    metrics = sklearn.metrics
    return {
        "ari": float(metrics.adjusted_rand_score(codes, clusters)),
        "purity": float(
            metrics.cluster.contingency_matrix(codes, clusters).max(axis=0).sum() / len(codes)
        ),
        "nmi": float(metrics.normalized_mutual_info_score(codes, clusters)),
    }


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
    """From 0 to 1 for each reference topic: its mean similarity to its match in each other fit.

    Topics are matched one to one, and a topic left without a match scores 0. That is the
    cosine between word distributions, which the words that a reader sees dominate.
    """
    reference = _unit_rows(reference_topic_word)
    matches = []
    for other in other_topic_words:
        similarity = reference @ _unit_rows(other).T
        rows, columns = scipy.optimize.linear_sum_assignment(similarity, maximize=True)
        matches.append(np.bincount(rows, similarity[rows, columns], minlength=len(reference)))
    if not matches:
        raise InputError("Stability needs at least one other fit to compare with.")
    return np.asarray(np.clip(np.mean(matches, axis=0), 0, 1))


def _unit_rows(matrix: Array) -> Array:
    rows = np.asarray(matrix, dtype=float)
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-300))
