"""The compiled passes that start a chain, and those that infer a document's topic counts.

Tables have one padded row per word or document; see `count_tables`. The argument
`blocks` is a tuple whose length tells the compiler how wide those rows are.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import numba
import numpy as np
from numba.core import caching

from supertopics.core.arrays import Array
from supertopics.models.gibbs.count_tables import LANES, Blocks
from supertopics.models.gibbs.vectors import add_at, draw, load, product, store, total

# Numba's own types know neither all of `njit`'s options nor its caches.
_njit: Any = numba.njit
_FunctionCache: Any = caching.FunctionCache
# Kernels call code from all of these, but Numba notices changes to a kernel's own file only.
_SHARED_SOURCES = ("vectors.py", "kernels.py", "count_tables.py")

# Fewer tokens than this fall unevenly by chance, and a clump of them is slow to come apart.
_LONG_DOCUMENT = 64


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, release the GIL, and cache wherever a cache can be written."""
    function.__qualname__ += "_" + _shared_digest()
    compiled = _njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # No folder can be written.
        compiled._cache = _OptionalCache(function)  # noqa: SLF001 - Numba has no public hook.
    return compiled


def inlined(function: Callable[..., Any]) -> Any:
    """A step of a kernel, which costs no call. It may not allocate, so it counts no references."""
    return _njit(forceinline=True, error_model="numpy", _nrt=False)(function)


class _OptionalCache(_FunctionCache):  # type: ignore[misc]
    """A cache that is full, read-only or cut short costs a compilation, and not the fit."""

    def load_overload(self, *arguments: Any) -> Any:
        try:
            return super().load_overload(*arguments)
        except (OSError, EOFError, UnpicklingError):
            return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(OSError, EOFError, UnpicklingError):
            super().save_overload(*arguments)


@cache
def _shared_digest() -> str:
    digest = hashlib.sha256()
    for name in _SHARED_SOURCES:
        with suppress(OSError):  # Installed without its sources, which then can't change.
            digest.update(Path(__file__).with_name(name).read_bytes())
    return digest.hexdigest()[:8]


@kernel
def uniforms(seed: Any, counter: int) -> tuple[Any, Any]:
    """Two numbers in (0, 1): output `counter` of the SplitMix64 stream that starts at `seed`."""
    bits = seed + np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    first = np.int32(bits >> np.uint64(40)) | np.int32(1)
    second = np.int32((bits >> np.uint64(16)) & np.uint64(0xFFFFFF)) | np.int32(1)
    return np.float32(first) * np.float32(2.0**-24), np.float32(second) * np.float32(2.0**-24)


@kernel
def spell_out(row_starts: Array, row_words: Array, repeats: Array, words: Array) -> None:
    """Write each document's tokens to `words`, one round of its distinct words after another.

    A word then rarely follows itself, which would make a draw wait for the last one's store.
    `row_words` and `repeats` are used up.
    """
    token = 0
    for document in range(len(row_starts) - 1):
        start, end = row_starts[document], row_starts[document + 1]
        while end > start:
            kept = start
            for entry in range(start, end):
                words[token] = row_words[entry]
                token += 1
                if repeats[entry] > 1:
                    row_words[kept], repeats[kept] = row_words[entry], repeats[entry] - 1
                    kept += 1
            end = kept


@kernel
def tally(words: Array, topics: Array, word_topic: Array) -> None:
    """Add these tokens to N_kw."""
    for token in range(len(words)):
        word_topic[words[token], topics[token]] += 1


@kernel
def add_moments(
    group: Blocks,
    starts: Array,
    topics: Array,
    weight_starts: Array,
    columns: Array,
    weights: Array,
    summed: Array,
    gram: Array,
) -> None:
    """Add each document's z̄, times its row of CSR `weights`, to `summed`, (columns, topics).

    Unless `gram` is empty, add z̄ z̄ᵀ to its upper triangle; what lies below that is of no use.
    `group` is as long as the parts of a row that are added at once.
    """
    counts, present = np.zeros(gram.shape[1], np.int32), np.empty(gram.shape[1], np.uint32)
    size = len(group) * LANES
    n_groups = len(counts) // size
    for document in range(len(starts) - 1):
        n_present, inverse = np.uint64(0), 1 / (starts[document + 1] - starts[document])
        for token in range(np.uint64(starts[document]), np.uint64(starts[document + 1])):
            counts[topics[token]] += 1
        for part in range(n_groups):
            for topic in range(np.uint64(part * size), np.uint64(part * size + size)):
                present[n_present] = topic
                n_present += np.uint64(counts[topic] != 0)
            shares = load(counts, part, group) * (inverse * inverse)
            for index in range(np.int64(n_present) if len(gram) else 0):
                row = present[index] * n_groups + part
                store(
                    gram, row, load(gram, row, group) + shares * np.float32(counts[present[index]])
                )
        for entry in range(weight_starts[document], weight_starts[document + 1]):
            column, weight = np.uint64(columns[entry]), weights[entry] * inverse
            for index in range(n_present):
                summed[column, present[index]] += weight * counts[present[index]]
        counts[:] = 0


@kernel
def add_errors(starts: Array, topics: Array, eta: Array, responses: Array, summed: Array) -> None:
    """Add each document's z̄ (ηᵀz̄ - y) to `summed`. Those beyond `responses` have a y of 0."""
    for document in range(len(starts) - 1):
        start, end = np.uint64(starts[document]), np.uint64(starts[document + 1])
        fitted, other, length = np.float32(0), np.float32(0), np.float32(end - start)
        for token in range(start, end):  # Two sums take turns, so that neither waits.
            fitted, other = other, fitted + eta[topics[token]]
        wanted = responses[document] if document < len(responses) else np.float32(0)
        error = ((fitted + other) / length - wanted) / length
        for token in range(start, end):
            summed[topics[token]] += error


@kernel
def scatter(
    blocks: Blocks,
    n_topics: int,
    starts: Array,
    words: Array,
    preferences: Array,
    word_weights: Array,
    clumping: Any,
    seed: Any,
    topics: Array,
) -> None:
    """Draw first topics, in proportion to the document's preferences times the word's weights.

    If those are the same for all words, one row will do.
    In a long document, each token adds `clumping` times the preference to its topic's weight.
    """
    for document in range(len(starts) - 1):
        preference = load(preferences, document, blocks)
        counts = preference * 0
        clumps = clumping > 0 and starts[document + 1] - starts[document] >= _LONG_DOCUMENT
        for token in range(starts[document], starts[document + 1]):
            first, second = uniforms(seed, token)
            row = min(np.int64(words[token]), len(word_weights) - 1)
            weights = preference * load(word_weights, row, blocks)
            if clumps:
                weights = weights * (counts * clumping + 1)
            topic = min(draw(weights, first, second), n_topics - 1)
            topics[token] = topic
            if clumps:
                counts = add_at(counts, topic, 1)


@kernel
def expect(
    blocks: Blocks,
    row_starts: Array,
    row_words: Array,
    row_counts: Array,
    word_topic: Array,
    inverse_sizes: Array,
    alphas: Array,
    beta: Any,
    n_rounds: int,
    expected: Array,
    mixtures: Array,
) -> None:
    """Iterate Eq. 4 on expected counts, over each document's distinct words.

    A token of word w ends up in topic k in proportion to `mixtures[d, k]` (N_kw + β).
    """
    alpha = load(alphas, 0, blocks)
    inverse_size = load(inverse_sizes, 0, blocks)
    for document in range(len(row_starts) - 1):
        counts = mixture = alpha * 0
        for _ in range(n_rounds):
            mixture = (counts + alpha) * inverse_size
            gathered = alpha * 0
            for entry in range(
                np.uint64(row_starts[document]), np.uint64(row_starts[document + 1])
            ):
                usage = load(word_topic, row_words[entry], blocks) + beta
                tokens = row_counts[entry] / total(product(usage, mixture))
                gathered = gathered + product(usage, tokens)
            counts = product(gathered, mixture)
        store(expected, document, counts)
        store(mixtures, document, mixture)


@kernel
def expect_left_out(
    blocks: Blocks,
    starts: Array,
    words: Array,
    history: Array,
    row_starts: Array,
    row_words: Array,
    row_counts: Array,
    word_topic: Array,
    topic_sizes: Array,
    alphas: Array,
    beta: Any,
    n_rounds: int,
    expected: Array,
) -> None:
    """`expect` for training documents, each with its own assignments taken out of the topics.

    `word_topic` is the sum over the states in `history`, which is (states, tokens).
    """
    inverse_sizes, mixtures = np.empty_like(alphas), np.empty_like(alphas)
    for document in range(len(starts) - 1):
        sizes = load(topic_sizes, 0, blocks)
        for token in range(starts[document], starts[document + 1]):
            for state in range(len(history)):
                word_topic[words[token], history[state, token]] -= np.float32(1)
                sizes = add_at(sizes, history[state, token], -1)
        store(inverse_sizes, 0, (sizes * 0 + 1) / (sizes + beta * len(word_topic)))
        expect(
            blocks,
            row_starts[document : document + 2],
            row_words,
            row_counts,
            word_topic,
            inverse_sizes,
            alphas,
            beta,
            n_rounds,
            expected[document : document + 1],
            mixtures,
        )
        for token in range(starts[document], starts[document + 1]):
            for state in range(len(history)):
                word_topic[words[token], history[state, token]] += np.float32(1)


@kernel
def sample(
    blocks: Blocks,
    n_topics: int,
    starts: Array,
    words: Array,
    streams: Array,
    word_topic: Array,
    inverse_sizes: Array,
    alphas: Array,
    beta: Any,
    n_burn_in: int,
    n_samples: int,
    by_document: Array,
    by_word: Array,
) -> None:
    """Eq. 4 by Gibbs sampling: topic counts summed over `n_samples` sweeps of each document.

    `streams` seeds each document's random numbers. `by_word` may be empty, and is then skipped.
    """
    alpha = load(alphas, 0, blocks)
    inverse_size = load(inverse_sizes, 0, blocks)
    topics = np.full(len(words), -1, dtype=np.int32)
    for document in range(len(starts) - 1):
        counts = summed = alpha * 0
        n_draws = 0
        for turn in range(n_burn_in + n_samples):
            for token in range(np.uint64(starts[document]), np.uint64(starts[document + 1])):
                n_draws += 1
                first, second = uniforms(streams[document], n_draws)
                counts = add_at(counts, topics[token], -1)
                usage = (load(word_topic, words[token], blocks) + beta) * inverse_size
                topic = min(draw((counts + alpha) * usage, first, second), n_topics - 1)
                counts = add_at(counts, topic, 1)
                topics[token] = topic
                if len(by_word) and turn >= n_burn_in:
                    by_word[words[token], topic] += np.float32(1)
            if turn >= n_burn_in:
                summed = summed + counts
        store(by_document, document, summed)
