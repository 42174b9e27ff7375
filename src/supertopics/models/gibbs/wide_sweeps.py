"""Eq. 1 for many topics: loop over a row's blocks, and update single topics in place.

A table of the response's factors would no longer fit the cache. Topics are proposed from the
factors as they were last computed, and accepted by how far their logarithm has drifted since. A
rejection computes them afresh and draws again, so every draw is exact.
"""

from typing import Any, NamedTuple

import numpy as np

from supertopics.core.arrays import Array
from supertopics.models.gibbs.compiling import inlined, kernel
from supertopics.models.gibbs.kernels import uniforms
from supertopics.models.gibbs.sweep_inputs import AHEAD, NEVER, Documents, Supervision, TopicCounts
from supertopics.models.gibbs.vectors import (
    LANES,
    draw,
    exp,
    largest,
    load,
    maximum,
    prefetch,
    store,
)

_ONE_BLOCK = (0,)


class _Rows(NamedTuple):
    """One document's working rows.

    Attributes
    ----------
    leaning : (N_dk + α) / (N_k + Vβ)
    logs, factors : the response's logarithm when it was last computed, and its exponential
    drift : what the logarithm has gained since
    running : each lane's sum of the weights, block by block
    """

    leaning: Array
    logs: Array
    drift: Array
    factors: Array
    running: Array


@kernel
def sweep_in_memory(
    documents: Documents, counts: TopicCounts, supervision: Supervision, seed: Any
) -> None:
    """Draw every token's topic again."""
    starts, words, topics = documents
    scratch, n_topics = supervision.scratch, len(supervision.pairs) - 1
    rows = _Rows(scratch[0], scratch[1], scratch[2], scratch[3], scratch[4])
    for document in range(len(starts) - 1):
        start, end = starts[document], starts[document + 1]
        supervised = document < len(supervision.pulls)
        step = np.float32(1 / (end - start) ** 2)
        _begin(rows, counts, supervision, document, end - start, step)
        new = -1
        for token in range(start, end):
            _count(rows, counts, document, words[token], topics[token], -1)
            peak = _shift(rows, supervision.pairs, topics[token], new, step) if supervised else 0
            new = _propose(rows, documents, counts, token, uniforms(seed, token), n_topics)
            if supervised and uniforms(~seed, 2 * token)[0] > np.exp(rows.drift[new] - peak):
                _refresh(rows)
                again = uniforms(~seed, 2 * token + 1)
                new = _propose(rows, documents, counts, token, again, n_topics)
            topics[token] = new
            _count(rows, counts, document, words[token], new, 1)


@inlined
def _begin(
    rows: _Rows,
    counts: TopicCounts,
    supervision: Supervision,
    document: int,
    length: int,
    step: Any,
) -> None:
    pulls, pairs, _ = supervision
    for k in range(len(rows.leaning)):
        _lean(rows, counts, document, k)
        rows.logs[k] = rows.drift[k] = 0
    for k in range(len(rows.logs) if document < len(pulls) else 0):
        rows.logs[k] = pulls[document, k] / length - pairs[len(pairs) - 1, k] * step / 2
        if counts.alphas[0, k] == 0:
            rows.logs[k] = NEVER
    _refresh(rows)


@inlined
def _lean(rows: _Rows, counts: TopicCounts, document: int, topic: Any) -> None:
    rows.leaning[topic] = (counts.document_topic[document, topic] + counts.alphas[0, topic]) / (
        counts.topic_sizes[0, topic] + counts.smoothing
    )


@inlined
def _count(
    rows: _Rows, counts: TopicCounts, document: int, word: Any, topic: Any, change: int
) -> None:
    counts.document_topic[document, topic] += np.float32(change)
    counts.word_topic[word, topic] += np.float32(change)
    counts.topic_sizes[0, topic] += np.float32(change)
    _lean(rows, counts, document, topic)


@inlined
def _shift(rows: _Rows, pairs: Array, leaving: Any, joined: Any, step: Any) -> Any:
    """Add one token's leaving, and the last one's joining, to the drift. Returns its peak."""
    n_blocks = len(rows.drift) // LANES
    peaks, last_step = load(rows.factors, 0, _ONE_BLOCK) * 0 - np.inf, step * (joined >= 0)
    for block in range(n_blocks):
        moved = load(rows.drift, block, _ONE_BLOCK)
        moved = moved + load(pairs, leaving * n_blocks + block, _ONE_BLOCK) * step
        moved = moved - load(pairs, max(joined, 0) * n_blocks + block, _ONE_BLOCK) * last_step
        store(rows.drift, block, moved)
        peaks = maximum(peaks, moved)
    return largest(peaks)


@inlined
def _refresh(rows: _Rows) -> None:
    n_blocks, zeros = len(rows.drift) // LANES, load(rows.factors, 0, _ONE_BLOCK) * 0
    peaks = zeros - np.inf
    for block in range(n_blocks):
        current = load(rows.logs, block, _ONE_BLOCK) + load(rows.drift, block, _ONE_BLOCK)
        store(rows.logs, block, current)
        store(rows.drift, block, zeros)
        peaks = maximum(peaks, current)
    peak = largest(peaks)
    for block in range(n_blocks):
        store(rows.factors, block, exp(load(rows.logs, block, _ONE_BLOCK) - peak))


@inlined
def _propose(
    rows: _Rows, documents: Documents, counts: TopicCounts, token: int, randoms: Any, n_topics: int
) -> Any:
    words, width = documents.words, len(rows.running)
    word, ahead, n_blocks = words[token], words[min(token + AHEAD, len(words) - 1)], width // LANES
    lane_sums = load(counts.alphas, 0, _ONE_BLOCK) * 0
    for block in range(n_blocks):
        prefetch(counts.word_topic, ahead * n_blocks + block, _ONE_BLOCK)
        usage = load(counts.word_topic, word * n_blocks + block, _ONE_BLOCK) + counts.beta
        usage = usage * load(rows.factors, block, _ONE_BLOCK)
        lane_sums = lane_sums + usage * load(rows.leaning, block, _ONE_BLOCK)
        store(rows.running, block, lane_sums)
    topic = lane = np.int64(draw(lane_sums, randoms[0], randoms[1]))
    cut = randoms[1] * rows.running[width - LANES + lane]
    for block in range(n_blocks - 1):
        topic += LANES * (rows.running[np.uint64(block * LANES + lane)] < cut)
    return topic if topic < n_topics else np.int64(documents.topics[token])
