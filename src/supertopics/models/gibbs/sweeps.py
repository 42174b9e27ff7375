"""Eq. 1 for few topics, where a whole row is one vector in registers. Every draw is exact.

The response's factors for one length of document are tabulated, so that no token needs an
exponential. Where their product could leave float32's range, or too few tokens are left to share
the table, its logarithm is kept instead.
"""

from typing import Any

import numpy as np

from supertopics.models.gibbs.count_tables import (
    AHEAD,
    NEVER,
    Blocks,
    Documents,
    Supervision,
    TopicCounts,
)
from supertopics.models.gibbs.kernels import inlined, kernel, uniforms
from supertopics.models.gibbs.vectors import (
    add_at,
    draw,
    exp,
    has_avx512,
    largest,
    load,
    maximum,
    prefetch,
    rarely,
    store,
    total,
    usually,
)

# The response's factors are multiplied up only while their logarithms provably stay within this.
_SAFE_EXPONENT = 45.0
# Beyond this, spilling the registers costs more than `sweep_in_memory`'s loops.
MOST_BLOCKS_IN_REGISTERS = 12
# The limit under a weak response, whose factors `sweep_in_memory` seldom has to compute.
MOST_BLOCKS_IF_WEAK = 2
# With wider rows, two documents no longer fit the registers.
_MOST_PAIRED_BLOCKS = 5
_MOST_PAIRED_BLOCKS_WITHOUT_AVX512 = 2


def pairs_fit_registers(blocks: Blocks) -> bool:
    """Whether this processor can hold two documents' rows at once."""
    most = _MOST_PAIRED_BLOCKS if has_avx512() else _MOST_PAIRED_BLOCKS_WITHOUT_AVX512
    return len(blocks) <= most


@kernel
def sweep_in_registers(
    blocks: Blocks,
    tokens_per_table: int,
    in_pairs: bool,
    documents: Documents,
    counts: TopicCounts,
    supervision: Supervision,
    seed: Any,
) -> None:
    """Draw every token's topic again: two documents of one length at a time, if `in_pairs`.

    Factors are tabulated for a length that at least `tokens_per_table` tokens are left to share.
    """
    starts, n_labelled = documents.starts, len(supervision.pulls)
    alpha = load(counts.alphas, 0, blocks)
    tabulated = np.float32(-1)
    b = -1
    while b + 1 < len(starts) - 1:
        a = b + 1
        length = starts[a + 1] - starts[a]
        # Wider rows compile no pairs.
        paired = len(blocks) <= _MOST_PAIRED_BLOCKS and in_pairs and _pairs(starts, a, n_labelled)
        b = a + paired
        response_a = response_b = alpha * 0
        step, multiplying = np.float32(0), True
        if a < n_labelled:
            step = np.float32(1 / (length * length))
            response_a = _log_response(blocks, supervision, a, length, step)
            response_b = _log_response(blocks, supervision, b, length, step)
            last = a + tokens_per_table // length
            repays = last < n_labelled and starts[last + 1] - starts[last] == length
            safe = _stays_in_range(blocks, supervision, response_a, response_b, length)
            multiplying = safe and (repays or tabulated == step)
        if multiplying:
            response_a, response_b = exp(response_a), exp(response_b)
            if tabulated != step:
                tabulated = step
                _tabulate(blocks, supervision, step)
        else:
            padding = (alpha / (alpha + 1e-30) - 1) * -NEVER  # 0 wherever α is not.
            response_a, response_b = response_a + padding, response_b + padding
        factors = (supervision, step, multiplying)
        if paired:
            _sweep_pair(blocks, documents, counts, factors, a, response_a, response_b, seed)
        else:
            _sweep_one(blocks, documents, counts, factors, a, response_a, seed)


@inlined
def _pairs(starts: Any, a: int, n_labelled: int) -> Any:
    """Pairing sets the order of the draws, so it must not depend on the topics drawn."""
    if a + 2 == len(starts) or a + 1 == n_labelled:
        return False
    return starts[a + 2] - starts[a + 1] == starts[a + 1] - starts[a]


@inlined
def _sweep_one(
    blocks: Blocks,
    documents: Documents,
    counts: TopicCounts,
    factors: Any,
    document: int,
    response: Any,
    seed: Any,
) -> None:
    """One document, which updates single topics of `leaning`, (N_dk + α) / (N_k + Vβ)."""
    starts, words, topics = documents
    scratch, n_topics = factors[0].scratch, len(factors[0].pairs) - 1
    leaning = scratch[2 * n_topics :]
    own, sizes = load(counts.document_topic, document, blocks), load(counts.topic_sizes, 0, blocks)
    store(leaning, 0, (own + load(counts.alphas, 0, blocks)) / (sizes + counts.smoothing))
    for token in range(np.uint64(starts[document]), np.uint64(starts[document + 1])):
        word, old = words[token], topics[token]
        _count(counts, leaning, document, word, old, -1)
        response, factor = _leave(blocks, factors, response, old)
        usage = (load(counts.word_topic, word, blocks) + counts.beta) * factor
        new = _choose(load(leaning, 0, blocks) * usage, uniforms(seed, token), old, n_topics)
        _count(counts, leaning, document, word, new, 1)
        _record(blocks, documents, counts, token, new)
        response = _join(blocks, factors, response, new)


@inlined
def _sweep_pair(
    blocks: Blocks,
    documents: Documents,
    counts: TopicCounts,
    factors: Any,
    a: int,
    response_a: Any,
    response_b: Any,
    seed: Any,
) -> None:
    """Document a and the next, b, take turns, because a draw mostly waits for the one before it.

    b's token is drawn without waiting to see where a's lands. Unless they are the same word, that
    only overstates the weight of a's new topic, by (N_k + 1 + Vβ) / (N_k + Vβ), and a rejection
    step takes the excess back.
    """
    starts, words, topics = documents
    n_topics, length = len(factors[0].pairs) - 1, np.uint64(starts[a + 1] - starts[a])
    alpha, sizes = load(counts.alphas, 0, blocks), load(counts.topic_sizes, 0, blocks)
    counts_a = load(counts.document_topic, a, blocks)
    counts_b = load(counts.document_topic, a + 1, blocks)
    for token_a in range(np.uint64(starts[a]), np.uint64(starts[a + 1])):
        word_a, old_a = words[token_a], topics[token_a]
        counts_a, sizes = add_at(counts_a, old_a, -1), add_at(sizes, old_a, -1)
        response_a, factor = _leave(blocks, factors, response_a, old_a)
        weights = _weights(blocks, counts, counts_a + alpha, sizes, factor, word_a, old_a)
        new_a = _choose(weights, uniforms(seed, token_a), old_a, n_topics)

        token_b = token_a + length
        word_b, old_b = words[token_b], topics[token_b]
        counts_b, sizes = add_at(counts_b, old_b, -1), add_at(sizes, old_b, -1)
        response_b, factor = _leave(blocks, factors, response_b, old_b)
        weights = _weights(blocks, counts, counts_b + alpha, sizes, factor, word_b, old_b)
        new_b = _choose(weights, uniforms(seed, token_b), old_b, n_topics)

        sizes = add_at(sizes, new_a, 1)
        _move(blocks, documents, counts, token_a, word_a, old_a, new_a)
        rejected = _rejects(uniforms(~seed, token_a)[0], sizes, new_a, counts.smoothing)
        if rarely(word_a == word_b or (rejected and new_a == new_b)):
            weights = _weights(blocks, counts, counts_b + alpha, sizes, factor, word_b, old_b)
            new_b = _choose(weights, uniforms(~seed, token_b), old_b, n_topics)
        counts_b, sizes = add_at(counts_b, new_b, 1), add_at(sizes, new_b, 1)
        response_b = _join(blocks, factors, response_b, new_b)
        _move(blocks, documents, counts, token_b, word_b, old_b, new_b)
        counts_a = add_at(counts_a, new_a, 1)
        response_a = _join(blocks, factors, response_a, new_a)
    store(counts.document_topic, a, counts_a)
    store(counts.document_topic, a + 1, counts_b)
    store(counts.topic_sizes, 0, sizes)


@inlined
def _log_response(
    blocks: Blocks, supervision: Supervision, document: int, length: int, step: Any
) -> Any:
    diagonal = load(supervision.pairs, len(supervision.pairs) - 1, blocks)
    return load(supervision.pulls, document, blocks) * (1 / length) - diagonal * (step / 2)


@inlined
def _stays_in_range(blocks: Blocks, supervision: Supervision, a: Any, b: Any, length: int) -> Any:
    """Whether no assignment of the tokens can take the log responses a and b out of range."""
    diagonal = load(supervision.pairs, len(supervision.pairs) - 1, blocks)
    reach = np.sqrt(largest(maximum(a * a, b * b)))
    return reach + 2 * largest(diagonal) / length < _SAFE_EXPONENT


@inlined
def _tabulate(blocks: Blocks, supervision: Supervision, step: Any) -> None:
    """Rows 2j and 2j + 1 of the scratch: the factors for joining topic j, and for leaving it."""
    for topic in range(len(supervision.pairs) - 1):
        joining = exp(load(supervision.pairs, topic, blocks) * -step)
        store(supervision.scratch, 2 * topic, joining)
        store(supervision.scratch, 2 * topic + 1, (joining * 0 + 1) / joining)


@inlined
def _leave(blocks: Blocks, factors: Any, response: Any, topic: Any) -> tuple[Any, Any]:
    """The response without a token in `topic`, and the factors for that token's draw."""
    supervision, step, multiplying = factors
    if usually(multiplying):
        response = response * load(supervision.scratch, 2 * topic + 1, blocks)
        return response, response
    response = response + load(supervision.pairs, topic, blocks) * step
    return response, exp(response - largest(response))


@inlined
def _join(blocks: Blocks, factors: Any, response: Any, topic: Any) -> Any:
    supervision, step, multiplying = factors
    if usually(multiplying):
        return response * load(supervision.scratch, 2 * topic, blocks)
    return response - load(supervision.pairs, topic, blocks) * step


@inlined
def _weights(
    blocks: Blocks, counts: TopicCounts, own: Any, sizes: Any, factor: Any, word: Any, old: Any
) -> Any:
    """Eq. 1, from N_dk + α and N_k in registers, and an N_kw that still counts the token."""
    usage = add_at(load(counts.word_topic, word, blocks), old, -1) + counts.beta
    return own / (sizes + counts.smoothing) * (usage * factor)


@inlined
def _choose(weights: Any, randoms: Any, old: Any, n_topics: int) -> Any:
    new = np.uint32(draw(weights, randoms[0], randoms[1]))
    # Only rounding can lead into the padding.
    return np.uint32(old) if rarely(new >= n_topics) else new


@inlined
def _rejects(chance: Any, sizes: Any, topic: Any, smoothing: Any) -> Any:
    # The first test follows from the second, but is known early and seldom holds.
    return rarely(chance * smoothing < 1) and (
        chance * (total(sizes * add_at(sizes * 0, topic, 1)) + smoothing) < 1
    )


@inlined
def _count(
    counts: TopicCounts, leaning: Any, document: int, word: Any, topic: Any, change: int
) -> None:
    counts.word_topic[word, topic] += np.float32(change)
    counts.document_topic[document, topic] += np.float32(change)
    counts.topic_sizes[0, topic] += np.float32(change)
    leaning[0, topic] = (counts.document_topic[document, topic] + counts.alphas[0, topic]) / (
        counts.topic_sizes[0, topic] + counts.smoothing
    )


@inlined
def _move(
    blocks: Blocks,
    documents: Documents,
    counts: TopicCounts,
    token: Any,
    word: Any,
    old: Any,
    new: Any,
) -> None:
    counts.word_topic[word, old] -= np.float32(1)
    counts.word_topic[word, new] += np.float32(1)
    _record(blocks, documents, counts, token, new)


@inlined
def _record(
    blocks: Blocks, documents: Documents, counts: TopicCounts, token: Any, new: Any
) -> None:
    documents.topics[token] = new
    ahead = np.uint64(min(int(np.int64(token)) + AHEAD, len(documents.words) - 1))
    prefetch(counts.word_topic, documents.words[ahead], blocks)
