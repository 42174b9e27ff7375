"""The compiled passes over documents. Each does a bounded piece of work and returns to Python.

Tables are float32 with one padded row per word or document; see `layout`. The argument `blocks`
is a tuple whose length tells the compiler how wide those rows are.
"""

from typing import Any

import numpy as np

from supertopics.arrays import Array
from supertopics.models.gibbs.vectors import (
    add_at,
    draw,
    exp,
    kernel,
    largest,
    load,
    prefetch,
    store,
    total,
)

Blocks = tuple[int, ...]
# How many tokens ahead a word's row is fetched into the cache.
_AHEAD = 6
# The response's factors are multiplied up only while their logarithms provably stay within this.
_SAFE_EXPONENT = 45.0


@kernel
def _uniforms(seed: Any, counter: int) -> tuple[Any, Any]:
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
    for token in range(len(words)):
        word_topic[words[token], topics[token]] += np.float32(1)


@kernel
def scatter(
    blocks: Blocks,
    n_topics: int,
    starts: Array,
    words: Array,
    preferences: Array,
    word_weights: Array,
    seed: Any,
    topics: Array,
    document_topic: Array,
) -> None:
    """Draw first topics, in proportion to the document's preferences times the word's weights."""
    for document in range(len(starts) - 1):
        preference = load(preferences, document, blocks)
        counts = preference * 0
        for token in range(starts[document], starts[document + 1]):
            first, second = _uniforms(seed, token)
            weights = preference * load(word_weights, words[token], blocks)
            topic = min(draw(weights, first, second), n_topics - 1)
            topics[token] = topic
            counts = add_at(counts, topic, 1)
        store(document_topic, document, counts)


@kernel
def sweep(
    blocks: Blocks,
    starts: Array,
    words: Array,
    topics: Array,
    document_topic: Array,
    word_topic: Array,
    topic_sizes: Array,
    alphas: Array,
    beta: Any,
    pulls: Array,
    pairs: Array,
    factors: Array,
    seed: Any,
) -> None:
    """Draw each token's topic again by Eq. 1, for documents in order of length.

    The response enters through `pulls[d, k]` = (y_d - ηᵀz̄_d) · η_k / ρ and `pairs[j, k]` =
    η_j · η_k / ρ; `pairs` ends with a row that holds its diagonal. Documents beyond the end of
    `pulls` have no response. A token that joins topic j multiplies the response's factor for
    topic k by exp(-pairs[j, k] / N²). That depends on the length N alone, so it is tabulated in
    `factors` and no token needs an exponential. Where the product could leave float32's range,
    or too few tokens share a length to repay the table, its logarithm is kept instead.
    """
    n_documents, n_topics = len(starts) - 1, len(pairs) - 1
    last_token = len(words) - 1
    one = np.float32(1)
    alpha = load(alphas, 0, blocks)
    diagonal = load(pairs, n_topics, blocks)
    strongest = largest(diagonal)
    sizes = load(topic_sizes, 0, blocks)
    smoothing = beta * np.float32(len(word_topic))
    tabulated = 0

    for document in range(n_documents):
        start, end = starts[document], starts[document + 1]
        length = end - start
        step = np.float32(1 / (length * length))
        counts = load(document_topic, document, blocks)
        supervised = document < len(pulls)
        multiplying = False
        response = alpha
        if supervised:
            response = load(pulls, document, blocks) * (1 / length) - diagonal * (step / 2)
            reach = max(largest(response), largest(response * -1)) + 2 * strongest / length
            peer = min(document + 2 * n_topics // length, len(pulls))
            repays = starts[peer] - start == (peer - document) * length and peer < len(pulls)
            multiplying = reach < _SAFE_EXPONENT and (tabulated == length or repays)
        if multiplying:
            response = exp(response)
            if tabulated != length:
                tabulated = length
                for topic in range(n_topics):
                    joining = exp(load(pairs, topic, blocks) * -step)
                    store(factors, 2 * topic, joining)
                    store(factors, 2 * topic + 1, (joining * 0 + 1) / joining)

        for token in range(np.uint64(start), np.uint64(end)):
            prefetch(
                word_topic, words[np.uint64(min(np.int64(token) + _AHEAD, last_token))], blocks
            )
            word, old = words[token], topics[token]
            first, second = _uniforms(seed, token)
            counts = add_at(counts, old, -1)
            sizes = add_at(sizes, old, -1)
            usage = add_at(load(word_topic, word, blocks), old, -1) + beta
            if multiplying:
                response = response * load(factors, 2 * old + 1, blocks)
                usage = usage * response
            elif supervised:
                response = response + load(pairs, old, blocks) * step
                usage = usage * exp(response - largest(response))
            weights = (counts + alpha) / (sizes + smoothing) * usage
            new = np.uint32(draw(weights, first, second))
            if new >= n_topics:  # Only rounding can lead into the padding.
                new = np.uint32(old)
            counts = add_at(counts, new, 1)
            sizes = add_at(sizes, new, 1)
            if multiplying:
                response = response * load(factors, 2 * new, blocks)
            elif supervised:
                response = response - load(pairs, new, blocks) * step
            topics[token] = new
            word_topic[word, old] -= one
            word_topic[word, new] += one
        store(document_topic, document, counts)
    store(topic_sizes, 0, sizes)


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
                gathered = gathered + usage * (row_counts[entry] / total(usage * mixture))
            counts = gathered * mixture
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
                first, second = _uniforms(streams[document], n_draws)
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
