"""Eq. 1: draw each token's topic again. Every path here is an exact Gibbs sampler.

However many responses there are, they enter only through

    pulls[d, k] = (y_d - ηᵀz̄_d) · η_k / ρ    and    pairs[j, k] = η_j · η_k / ρ,

and `pairs` ends with a row that holds its diagonal. A token that joins topic j multiplies the
response's factor for topic k by exp(-pairs[j, k] / N²). Documents come in order of their length N,
and those beyond the end of `pulls` have no response.
"""

# The closures below are used within the turn of the loop that defines them.
# ruff: noqa: B023

from typing import Any

import numpy as np

from supertopics.core.arrays import Array
from supertopics.models.gibbs.kernels import Blocks, uniforms
from supertopics.models.gibbs.vectors import (
    LANES,
    add_at,
    draw,
    exp,
    has_avx512,
    kernel,
    largest,
    load,
    maximum,
    prefetch,
    rarely,
    store,
    total,
    usually,
)

# How many tokens ahead a word's row is fetched into the cache.
_AHEAD = 6
# The response's factors are multiplied up only while their logarithms provably stay within this.
_SAFE_EXPONENT = 45.0
MOST_BLOCKS_IN_REGISTERS = 12
# With wider rows, two documents no longer fit the registers.
_MOST_PAIRED_BLOCKS = 5
_MOST_PAIRED_BLOCKS_WITHOUT_AVX512 = 2
# The padding's logarithm, so that it can't set the scale for the real topics' factors.
_NEVER = -1e30
_ONE_BLOCK = (0,)


def pairs_fit_registers(blocks: Blocks) -> bool:
    most = _MOST_PAIRED_BLOCKS if has_avx512() else _MOST_PAIRED_BLOCKS_WITHOUT_AVX512
    return len(blocks) <= most


@kernel
def sweep_in_registers(
    blocks: Blocks,
    tokens_per_table: int,
    in_pairs: bool,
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
    """For few topics: a whole row is one vector, and the response's stays in registers.

    The response's factors for one length are tabulated in `factors`, so that no token needs an
    exponential. Where their product could leave float32's range, or fewer than `tokens_per_table`
    tokens are left to share the table, its logarithm is kept instead.

    A draw mostly waits for the one before it, so `in_pairs`, two documents of one length, a and b,
    take turns, with their counts in registers too. b's token is drawn without waiting to see where
    a's lands. Unless they are the same word, that only overstates the weight of a's new topic, by
    (N_k + 1 + Vβ) / (N_k + Vβ), and a rejection step takes the excess back. A document on its own
    updates single topics of `leaning`, (N_dk + α) / (N_k + Vβ), in memory.
    """
    n_documents, n_labelled, n_topics = len(starts) - 1, len(pulls), len(pairs) - 1
    alpha = load(alphas, 0, blocks)
    diagonal = load(pairs, n_topics, blocks)
    leaning = factors[2 * n_topics :]
    smoothing = beta * np.float32(len(word_topic))
    tabulated = np.float32(-1)

    b = -1
    while b + 1 < n_documents:
        a = b + 1
        length = starts[a + 1] - starts[a]
        # Pairing sets the order of the draws, so it must not depend on the topics drawn.
        paired = len(blocks) <= _MOST_PAIRED_BLOCKS and in_pairs  # Wider rows compile no pairs.
        paired = paired and a + 1 != n_documents and a + 1 != n_labelled
        paired = paired and starts[a + 2] - starts[a + 1] == length
        b = a + paired
        response_a = response_b = alpha * 0
        step, multiplying = np.float32(0), True
        if a < n_labelled:
            step = np.float32(1 / (length * length))
            response_a = load(pulls, a, blocks) * (1 / length) - diagonal * (step / 2)
            response_b = load(pulls, b, blocks) * (1 / length) - diagonal * (step / 2)
            reach = np.sqrt(largest(maximum(response_a * response_a, response_b * response_b)))
            last = a + tokens_per_table // length
            repays = last < n_labelled and starts[last + 1] - starts[last] == length
            safe = reach + 2 * largest(diagonal) / length < _SAFE_EXPONENT
            multiplying = safe and (repays or tabulated == step)
        if multiplying:
            response_a, response_b = exp(response_a), exp(response_b)
            if tabulated != step:
                tabulated = step
                for topic in range(n_topics):
                    joining = exp(load(pairs, topic, blocks) * -step)
                    store(factors, 2 * topic, joining)
                    store(factors, 2 * topic + 1, (joining * 0 + 1) / joining)
        else:
            padding = (alpha / (alpha + 1e-30) - 1) * -_NEVER  # 0 wherever α is not.
            response_a, response_b = response_a + padding, response_b + padding

        # These steps are closures because Numba inlines those, and counts no references in them.
        def leave(response: Any, topic: Any) -> tuple[Any, Any]:
            """The response without a token in `topic`, and the factors for that token's draw."""
            if usually(multiplying):
                response = response * load(factors, 2 * topic + 1, blocks)
                return response, response
            response = response + load(pairs, topic, blocks) * step
            return response, exp(response - largest(response))

        def join(response: Any, topic: Any) -> Any:
            if usually(multiplying):
                return response * load(factors, 2 * topic, blocks)
            return response - load(pairs, topic, blocks) * step

        def choose(weights: Any, token: Any, randoms: Any) -> Any:
            new = np.uint32(draw(weights, randoms[0], randoms[1]))
            # Only rounding can lead into the padding.
            return np.uint32(topics[token]) if rarely(new >= n_topics) else new

        def record(token: Any, new: Any) -> None:
            topics[token] = new
            ahead = np.uint64(min(int(np.int64(token)) + _AHEAD, len(words) - 1))
            prefetch(word_topic, words[ahead], blocks)

        def count(word: Any, topic: Any, change: int) -> None:
            word_topic[word, topic] += np.float32(change)
            document_topic[a, topic] += np.float32(change)
            topic_sizes[0, topic] += np.float32(change)
            leaning[0, topic] = (document_topic[a, topic] + alphas[0, topic]) / (
                topic_sizes[0, topic] + smoothing
            )

        def redraw(counts: Any, sizes: Any, factor: Any, token: Any, randoms: Any) -> Any:
            usage = add_at(load(word_topic, words[token], blocks), topics[token], -1) + beta
            return choose((counts + alpha) / (sizes + smoothing) * (usage * factor), token, randoms)

        def move(token: Any, word: Any, new: Any) -> None:
            word_topic[word, topics[token]] -= np.float32(1)
            word_topic[word, new] += np.float32(1)
            record(token, new)

        counts_a, sizes = load(document_topic, a, blocks), load(topic_sizes, 0, blocks)
        if not paired:
            store(leaning, 0, (counts_a + alpha) / (sizes + smoothing))
            for token in range(np.uint64(starts[a]), np.uint64(starts[a + 1])):
                word, old = words[token], topics[token]
                count(word, old, -1)
                response_a, factor = leave(response_a, old)
                usage = (load(word_topic, word, blocks) + beta) * factor
                new = choose(load(leaning, 0, blocks) * usage, token, uniforms(seed, token))
                count(word, new, 1)
                record(token, new)
                response_a = join(response_a, new)
            continue

        counts_b = load(document_topic, b, blocks)
        for token_a in range(np.uint64(starts[a]), np.uint64(starts[a + 1])):
            word_a, old = words[token_a], topics[token_a]
            counts_a, sizes = add_at(counts_a, old, -1), add_at(sizes, old, -1)
            response_a, factor = leave(response_a, old)
            new_a = redraw(counts_a, sizes, factor, token_a, uniforms(seed, token_a))
            token_b = token_a + np.uint64(length)
            word_b, old = words[token_b], topics[token_b]
            counts_b, sizes = add_at(counts_b, old, -1), add_at(sizes, old, -1)
            response_b, factor = leave(response_b, old)
            new_b = redraw(counts_b, sizes, factor, token_b, uniforms(seed, token_b))
            sizes = add_at(sizes, new_a, 1)
            move(token_a, word_a, new_a)
            chance = uniforms(~seed, token_a)[0]
            # The first test follows from the second, but is known early and seldom holds.
            rejected = rarely(chance * smoothing < 1) and (
                chance * (total(sizes * add_at(alpha * 0, new_a, 1)) + smoothing) < 1
            )
            if rarely(word_a == word_b or (rejected and new_a == new_b)):
                new_b = redraw(counts_b, sizes, factor, token_b, uniforms(~seed, token_b))
            counts_b, sizes = add_at(counts_b, new_b, 1), add_at(sizes, new_b, 1)
            response_b = join(response_b, new_b)
            move(token_b, word_b, new_b)
            counts_a = add_at(counts_a, new_a, 1)
            response_a = join(response_a, new_a)
        store(document_topic, a, counts_a)
        store(document_topic, b, counts_b)
        store(topic_sizes, 0, sizes)


@kernel
def sweep_in_memory(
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
    scratch: Array,
    seed: Any,
) -> None:
    """For many topics: loop over a row's blocks, and update single topics in place.

    A table of factors would no longer fit the cache. Topics are proposed from the factors as they
    were last computed, and accepted by how far their logarithm has drifted since. A rejection
    computes them afresh and draws again.
    """
    n_topics, width = len(pairs) - 1, word_topic.shape[1]
    n_blocks = width // LANES
    alpha, sizes = alphas[0], topic_sizes[0]
    leaning, logs, drift, factors, running = (
        scratch[0],
        scratch[1],
        scratch[2],
        scratch[3],
        scratch[4],
    )
    smoothing = beta * np.float32(len(word_topic))
    zeros = load(alpha, 0, _ONE_BLOCK) * 0

    def count(document: int, word: Any, topic: Any, change: int) -> None:
        document_topic[document, topic] += np.float32(change)
        word_topic[word, topic] += np.float32(change)
        sizes[topic] += np.float32(change)
        leaning[topic] = (document_topic[document, topic] + alpha[topic]) / (
            sizes[topic] + smoothing
        )

    def shift(leaving: Any, joined: Any, step: Any) -> Any:
        """Add one token's leaving, and the last one's joining, to the drift. Returns its peak."""
        peaks, last_step = zeros - np.inf, step * (joined >= 0)
        for block in range(n_blocks):
            moved = load(drift, block, _ONE_BLOCK)
            moved = moved + load(pairs, leaving * n_blocks + block, _ONE_BLOCK) * step
            moved = moved - load(pairs, max(joined, 0) * n_blocks + block, _ONE_BLOCK) * last_step
            store(drift, block, moved)
            peaks = maximum(peaks, moved)
        return largest(peaks)

    def refresh() -> None:
        peaks = zeros - np.inf
        for block in range(n_blocks):
            current = load(logs, block, _ONE_BLOCK) + load(drift, block, _ONE_BLOCK)
            store(logs, block, current)
            store(drift, block, zeros)
            peaks = maximum(peaks, current)
        peak = largest(peaks)
        for block in range(n_blocks):
            store(factors, block, exp(load(logs, block, _ONE_BLOCK) - peak))

    def propose(token: int, randoms: Any) -> Any:
        word, ahead = words[token], words[min(token + _AHEAD, len(words) - 1)]
        lane_sums = zeros
        for block in range(n_blocks):
            prefetch(word_topic, ahead * n_blocks + block, _ONE_BLOCK)
            usage = load(word_topic, word * n_blocks + block, _ONE_BLOCK) + beta
            usage = usage * load(factors, block, _ONE_BLOCK)
            lane_sums = lane_sums + usage * load(leaning, block, _ONE_BLOCK)
            store(running, block, lane_sums)
        topic = lane = np.int64(draw(lane_sums, randoms[0], randoms[1]))
        cut = randoms[1] * running[width - LANES + lane]
        for block in range(n_blocks - 1):
            topic += LANES * (running[np.uint64(block * LANES + lane)] < cut)
        return topic if topic < n_topics else np.int64(topics[token])

    for document in range(len(starts) - 1):
        start, end = starts[document], starts[document + 1]
        supervised = document < len(pulls)
        step = np.float32(1 / (end - start) ** 2)
        for k in range(width):
            leaning[k] = (document_topic[document, k] + alpha[k]) / (sizes[k] + smoothing)
        logs[:] = drift[:] = 0
        for k in range(width if supervised else 0):
            logs[k] = pulls[document, k] / (end - start) - pairs[n_topics, k] * step / 2
            if alpha[k] == 0:
                logs[k] = _NEVER
        refresh()
        new = -1
        for token in range(start, end):
            count(document, words[token], topics[token], -1)
            peak = shift(topics[token], new, step) if supervised else 0
            new = propose(token, uniforms(seed, token))
            if supervised and uniforms(~seed, 2 * token)[0] > np.exp(drift[new] - peak):
                refresh()
                new = propose(token, uniforms(~seed, 2 * token + 1))
            topics[token] = new
            count(document, words[token], new, 1)
