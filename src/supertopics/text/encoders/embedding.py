"""Encoding many texts: each distinct one once, in chunks, with progress and a cache."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import numpy as np
from joblib import Parallel, delayed

from supertopics.core import progress
from supertopics.core.arrays import Array
from supertopics.text.encoders.cache import EmbeddingCache
from supertopics.text.encoders.encoder import Encoder

Encode = Callable[[Sequence[str]], Array]
# Yields (i, encode(chunks[i])) for every i, in any order, wherever it runs them.
Run = Callable[[Encode, list[list[str]]], Iterable[tuple[int, Array]]]

# About a second's work: what an interruption loses, and how often progress moves.
_CHUNK_TEXTS = 256
# Copies are filled in this many at a time, so that no second array of full size is made.
_COPY_ROWS = 8192


def embed(
    encoder: Encoder,
    texts: Sequence[str] | Array,
    *,
    cache_dir: str | os.PathLike[str] | None = None,
    n_jobs: int | None = None,
    run: Run | None = None,
) -> Array:
    """The texts' unit vectors, as (texts, width) float32. No option changes the result.

    `n_jobs` counts threads, where None and -1 mean every core. `run` replaces them, to encode
    elsewhere.
    """
    encoder.load()
    vectors = np.empty((len(texts), encoder.encode(["."]).shape[1]), dtype=np.float32)
    first_rows: dict[str, int] = {}
    original = np.array([first_rows.setdefault(text, row) for row, text in enumerate(texts)], int)
    distinct = list(first_rows)
    cache = EmbeddingCache(cache_dir, encoder.cache_key)
    for index, vector in cache.read(distinct):
        vectors[first_rows.pop(distinct[index])] = vector
    # Texts of like length batch well.
    waiting = sorted(first_rows, key=len)
    chunks = [waiting[at : at + _CHUNK_TEXTS] for at in range(0, len(waiting), _CHUNK_TEXTS)]
    run = run or partial(_on_threads, n_jobs=(n_jobs or -1) if encoder.thread_safe else 1)
    if chunks:
        with progress.task("Encoding passages", sum(map(len, waiting))) as advance:
            for index, encoded in run(encoder.encode, chunks):
                cache.write(chunks[index], encoded)
                vectors[[first_rows[text] for text in chunks[index]]] = encoded
                advance(sum(map(len, chunks[index])))
    copies = np.flatnonzero(original != np.arange(len(texts)))
    for rows in np.split(copies, range(_COPY_ROWS, len(copies), _COPY_ROWS)):
        vectors[rows] = vectors[original[rows]]
    return vectors


def _on_threads(
    encode: Encode, chunks: list[list[str]], n_jobs: int
) -> Iterator[tuple[int, Array]]:
    threads = Parallel(
        n_jobs if len(chunks) > 1 else 1, backend="threading", return_as="generator", batch_size=1
    )
    return enumerate(threads(delayed(encode)(chunk) for chunk in chunks))
