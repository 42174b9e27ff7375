"""Whether a topic's words belong together, and whether topics differ from each other."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy import sparse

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
