"""Word vectors for the neural models: from the corpus itself, or from the user's file."""

import gzip
import re
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import sklearn
from sklearn.utils.extmath import randomized_svd

from supertopics.core.arrays import Array, Counts
from supertopics.core.errors import InputError
from supertopics.core.options import spell

# The commonest words serve as contexts, which bounds memory whatever the vocabulary's size.
# A corpus gets one for each document, within this range: few documents say little of rare words.
_CONTEXTS = (2_500, 5_000)
_MAX_DOCUMENTS = 40_000
_BLOCK = 500
_GAP = re.compile("[ \t]+")
# Levy, Goldberg and Dagan (2015): it keeps rare contexts from having the highest PMI.
_SMOOTHING = 0.75
# The other words' vectors are regressed on those found. Fewer than this share can't carry that,
# and suggest a file in another language.
_LEAST_COVERAGE = 0.1


def corpus_word_vectors(counts: Counts, dimensions: int = 200, seed: int = 0) -> Array:
    """(words, dimensions) of unit length: the SVD of positive PMI within documents.

    The basis comes from the commonest words. The others are projected on it a block at a time.
    """
    rng = np.random.default_rng(seed)
    if counts.shape[0] > _MAX_DOCUMENTS:
        counts = counts[rng.choice(counts.shape[0], _MAX_DOCUMENTS, replace=False)]
    occurs = (counts > 0).astype(np.float32)
    by_frequency = np.argsort(-occurs.getnnz(axis=0), kind="stable")
    words = occurs.T.tocsr()[by_frequency]
    contexts = words[: np.clip(counts.shape[0], *_CONTEXTS)].T.tocsr()
    n_words, n_contexts = counts.shape[1], contexts.shape[1]
    context_weights = (contexts.T @ (occurs.getnnz(axis=1) - 1.0)) ** _SMOOTHING + 1e-9
    context_shares = (context_weights / context_weights.sum()).astype(np.float32)

    def positive_pmi(start: int, stop: int) -> Array:
        together: Array = (words[start:stop] @ contexts).toarray()
        own = np.arange(start, min(stop, n_contexts))
        together[own - start, own] = 0
        together /= np.maximum(together.sum(axis=1, keepdims=True), 1)
        together /= context_shares
        return np.log(np.maximum(together, 1, out=together), out=together)

    common = np.empty((n_contexts, n_contexts), dtype=np.float32)
    for start in range(0, n_contexts, _BLOCK):
        common[start : start + _BLOCK] = positive_pmi(start, min(start + _BLOCK, n_contexts))
    rank = min(dimensions, n_contexts)
    _, strengths, basis = randomized_svd(common, rank, n_iter=2, random_state=seed)
    projection = basis.T / np.sqrt(strengths + 1e-3)
    blocks = [common @ projection] + [
        positive_pmi(start, start + _BLOCK) @ projection
        for start in range(n_contexts, n_words, _BLOCK)
    ]
    # The trace of noise gives a direction to words that occur with no other.
    vectors = rng.normal(scale=1e-5, size=(n_words, dimensions)).astype(np.float32)
    vectors[by_frequency, :rank] += np.vstack(blocks)
    return np.asarray(sklearn.preprocessing.normalize(vectors))


def read_word_vectors(path: Path, vocabulary: Sequence[str]) -> Array:
    """(words, dimensions) from a GloVe or word2vec text file; zeros for the words it lacks.

    A phrase that the file lacks gets the mean of its words.
    """
    wanted = {part.lower() for term in vocabulary for part in (term, *term.split("_"))}
    try:
        found = _read_wanted(path, wanted)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Could not read the word vectors in {path}: {error}") from error
    if not found:
        raise InputError(f"None of the vocabulary's words has a vector in {path}.")
    vectors = np.zeros((len(vocabulary), len(next(iter(found.values())))), dtype=np.float32)
    for row, term in enumerate(term.lower() for term in vocabulary):
        parts = [term] if term in found else [part for part in term.split("_") if part in found]
        if parts:
            vectors[row] = np.mean([found[part] for part in parts], axis=0)
    n_found = int(vectors.any(axis=1).sum())
    if n_found < _LEAST_COVERAGE * len(vocabulary) or n_found < min(2, len(vocabulary)):
        raise InputError(
            f"Only {n_found:,} of the vocabulary's {len(vocabulary):,} words "
            f"{'has' if n_found == 1 else 'have'} a vector in {path}. Check that the file is in "
            f"the texts' language, or leave out {spell('word_vectors')} to learn them from the "
            "texts."
        )
    return vectors


def complete_word_vectors(vectors: Array, counts: Counts, seed: int = 0) -> Array:
    """Unit-length `vectors`, with rows of zeros filled in by regression on the corpus's own."""
    complete: Array = sklearn.preprocessing.normalize(vectors.astype(np.float32))
    known = complete.any(axis=1)
    if not known.all():
        own = corpus_word_vectors(counts, seed=seed)
        gram = own[known].T @ own[known] + 0.1 * np.eye(own.shape[1])
        mapping = np.linalg.solve(gram, own[known].T @ complete[known])
        complete[~known] = sklearn.preprocessing.normalize(own[~known] @ mapping)
    return complete


def _read_wanted(path: Path, wanted: set[str]) -> dict[str, Array]:
    found: dict[str, Array] = {}
    dimensions = 0
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rt", encoding="utf-8-sig", errors="replace", newline="\n") as lines:
        for number, line in enumerate(lines, start=1):
            # Not `str.split`: a token may hold, or be, a no-break or other Unicode space.
            fields = _GAP.split(line.strip(" \t\r\n"), maxsplit=1)
            if len(fields) < 2 or (number == 1 and all(f.strip().isdigit() for f in fields)):
                continue  # A blank line, or word2vec's header of two sizes.
            word, rest = fields
            key = word.lower()
            if dimensions and (key not in wanted or (key in found and word != key)):
                continue
            values = _GAP.split(rest)
            dimensions = dimensions or len(values)
            if len(values) > dimensions:
                continue  # Some GloVe files hold entries with a space in them.
            try:
                vector = np.array(values, dtype=np.float32)
            except ValueError:
                vector = np.empty(0, dtype=np.float32)
            if len(vector) < dimensions or not np.isfinite(vector).all():
                raise InputError(
                    f"Line {number} of {path} is not a word followed by {dimensions} numbers. "
                    "Word vectors must be in the GloVe or word2vec text format, not the binary one."
                )
            if key in wanted:
                found[key] = vector
    return found
