"""Eq. 1 with every row in memory, where a token's move updates single topics. Every draw is exact.

Topics are proposed from the response's factors as they were last computed, and from lower bounds
on N_k. A rejection step corrects for both, and draws again from the true weights.

A draw mostly waits for the one before it, so several documents take turns, each in a seat of its
own. No two hold a token of the same word, and so only N_k ties their draws together. Which token
comes when depends on the words alone, never on a topic drawn.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from supertopics.core.arrays import Array
from supertopics.models.gibbs.count_tables import (
    LANES,
    NEVER,
    Blocks,
    Documents,
    Supervision,
    TopicCounts,
    blocks_for,
    table,
)
from supertopics.models.gibbs.kernels import inlined, kernel, uniforms
from supertopics.models.gibbs.vectors import (
    after,
    cells,
    exp,
    find_lane,
    lane_totals,
    largest,
    load,
    maximum,
    prefetch,
    rarely,
    store,
    usually,
)

_ONE = (0,)
# A seat's rows. `_LOGS` is the response's logarithm when it was last computed, and `_DRIFT` what
# it has gained since. `_FACTORS` is its exponential over the bound on N_k + Vβ, `_LEANING` that
# times N_dk + α, and `_RUNNING` each lane's sum of the weights, group by group.
_LEANING, _FACTORS, _RUNNING, _LOGS, _DRIFT = _SEAT_ROWS = range(5)
# Eight seats hide the wait. Long rows get fewer, or they would crowd each other out of the cache.
_MOST_SEATS, _BLOCKS_OF_ALL_SEATS = 8, 128
# Rows of more blocks than this keep a running sum for every fourth only, which saves stores.
_MOST_UNGROUPED_BLOCKS = 8
# Bounds lie so many tokens, and this share, below N_k. More is rejected more often, and less must
# be renewed more often.
_SLACK, _SLACK_SHARE = 16, 1 / 256
# Random numbers are made for so many tokens together, which the compiler does in vectors. Topics
# may outgrow their bounds, so those are renewed after so many such stocks at the latest.
_STOCK, _STOCKS_PER_BOUND = 256, 32
# Where one token can move the response's logarithm by more, it is computed afresh for each.
_MOST_DRIFT = 1.0
# `document` and `rows` say where its N_dk and its rows start. `step` is 1 / N², or 0 without a
# response. `drift` times the slopes stands in for `_DRIFT`; without slopes, `peak` is its largest.
_SEAT = np.dtype(
    [(name, np.int64) for name in ("token", "end", "document", "rows", "word", "old", "new")]
    + [(name, np.float32) for name in ("step", "drift", "peak")]
    + [(name, np.bool_) for name in ("holding", "restless")],
    align=True,
)


class _Room(NamedTuple):
    """What a sweep needs for itself.

    Attributes
    ----------
    bounds : rows of lower bounds on N_k + Vβ, of the N_k at which they lapse, and of 1 / bound
    held : (words,) whether a seat holds a token of the word
    """

    seats: Array
    rows: Array
    bounds: Array
    held: Array
    stock: Array


class _Work(NamedTuple):
    """The sweep's tables as `cells`. `lowest` and `highest` are those of the slopes."""

    blocks: Blocks
    group: Blocks
    n_topics: int
    words: Any
    topics: Any
    document_topic: Any
    word_topic: Any
    sizes: Any
    alphas: Any
    beta: Any
    smoothing: Any
    pairs: Any
    slopes: Any
    lowest: Any
    highest: Any
    rows: Any
    bounds: Any
    held: Any


def sweeper(n_topics: int, n_words: int) -> Callable[..., None]:
    """`sweep_in_memory` for one chain."""
    blocks = blocks_for(n_topics)
    seats = np.zeros(min(_BLOCKS_OF_ALL_SEATS // len(blocks), _MOST_SEATS), _SEAT)
    rows = table(len(seats) * len(_SEAT_ROWS), n_topics)
    seats["rows"] = np.arange(len(seats)) * rows[_SEAT_ROWS].size
    stock = np.empty(3 * _STOCK, np.float32)
    room = _Room(seats, rows, table(3, n_topics), np.zeros(n_words, np.uint8), stock)
    group = _ONE * (4 if len(blocks) > _MOST_UNGROUPED_BLOCKS else 1)
    return partial(sweep_in_memory, blocks, group, room)


@kernel
def sweep_in_memory(
    blocks: Blocks,
    group: Blocks,
    room: _Room,
    documents: Documents,
    counts: TopicCounts,
    supervision: Supervision,
    seed: Any,
) -> None:
    """Draw every token's topic again. Each step is done for all seats before the next begins."""
    work = _as_work(blocks, group, room, documents, counts, supervision)
    seats, starts, stock = room.seats, documents.starts, cells(room.stock)
    places, last_token = range(np.uint64(len(seats))), len(documents.words) - 1
    next_document, tokens_left = 0, starts[len(starts) - 1] - starts[0]
    # The stock has three rows of random numbers: two to propose a topic, and one to accept it.
    numbers_used, n_stocks, renew_bounds = _STOCK, 0, True
    stream = seed ^ np.uint64(starts[0]) * np.uint64(0xD1342543DE82EF95)
    while tokens_left:
        if rarely(numbers_used + len(seats) > _STOCK):
            _restock(stock, stream, n_stocks)
            numbers_used, n_stocks = 0, n_stocks + 1
            renew_bounds |= n_stocks % _STOCKS_PER_BOUND == 0
        if rarely(renew_bounds):
            _renew_bounds(work, len(seats))
        # 1. Each seat takes up its next token, and a new document when its own is done.
        for place in places:
            seat = seats[place]
            stale = renew_bounds or seat.restless
            if rarely(seat.token == seat.end):
                if next_document == len(starts) - 1:
                    continue
                _seat_document(work, seat, next_document, starts, supervision.pulls)
                next_document, stale = next_document + 1, True
            _take_token(work, seat)
            if rarely(stale):
                _refresh_factors(work, seat)
        # 2. It sums the topics' weights for that token.
        for place in places:
            if usually(seats[place].holding):
                _sum_weights(
                    work, seats[place], work.words[min(seats[place].token + 1, last_token)]
                )
        # 3. It proposes a topic.
        for place in places:
            if usually(seats[place].holding):
                at = numbers_used + np.int64(place)
                seats[place].new = _propose(work, seats[place], stock[at], stock[_STOCK + at])
        # 4. It accepts that or draws again, and counts the token.
        renew_bounds = False
        for place in places:
            if usually(seats[place].holding):
                renew_bounds |= _accept_or_redraw(
                    work, seats[place], stock[2 * _STOCK + numbers_used], seed
                )
                tokens_left -= 1
            numbers_used += 1


@inlined
def _as_work(
    blocks: Blocks,
    group: Blocks,
    room: _Room,
    documents: Documents,
    counts: TopicCounts,
    supervision: Supervision,
) -> _Work:
    lowest = highest = np.float32(0)
    for slope in supervision.slopes:
        lowest, highest = min(lowest, slope), max(highest, slope)
    return _Work(
        blocks,
        group,
        len(supervision.pairs) - 1,
        cells(documents.words),
        cells(documents.topics),
        cells(counts.document_topic),
        cells(counts.word_topic),
        cells(counts.topic_sizes),
        cells(counts.alphas),
        counts.beta,
        counts.smoothing,
        cells(supervision.pairs),
        cells(supervision.slopes),
        lowest,
        highest,
        cells(room.rows),
        cells(room.bounds),
        cells(room.held),
    )


@inlined
def _restock(stock: Any, stream: Any, n_stocks: int) -> None:
    half = 3 * _STOCK // 2
    for index in range(half):
        stock[index], stock[half + index] = uniforms(stream, n_stocks * half + index)


@inlined
def _renew_bounds(work: _Work, n_seats: int) -> None:
    """Bounds hold for a whole turn of the seats after N_k has fallen to `least`."""
    for block in range(len(work.blocks)):
        sizes = load(work.sizes, block, _ONE)
        least = sizes * (1 - _SLACK_SHARE) - _SLACK
        bounds = maximum(least - n_seats, sizes * 0) + work.smoothing
        store(work.bounds, block, bounds)
        store(work.bounds, len(work.blocks) + block, least)
        store(work.bounds, 2 * len(work.blocks) + block, (sizes * 0 + 1) / bounds)


@inlined
def _seat_document(work: _Work, seat: Any, document: int, starts: Array, pulls: Array) -> None:
    n_blocks, rows = len(work.blocks), after(work.rows, seat.rows)
    length = starts[document + 1] - starts[document]
    seat.token, seat.end = starts[document], starts[document + 1]
    seat.document, seat.new = document * n_blocks * LANES, -1
    seat.step = 1 / (length * length) if document < len(pulls) else 0
    seat.drift = seat.peak = 0
    seat.restless = seat.step * (work.highest - work.lowest) ** 2 > _MOST_DRIFT
    for block in range(n_blocks):
        alpha = load(work.alphas, block, _ONE)
        logs = (alpha / (alpha + 1e-30) - 1) * -NEVER  # 0 wherever α is not.
        if document < len(pulls):
            logs = logs + load(pulls, document * n_blocks + block, _ONE) * (1 / length)
            logs = logs - load(work.pairs, work.n_topics * n_blocks + block, _ONE) * (seat.step / 2)
        store(rows, _LOGS * n_blocks + block, logs)
        store(rows, _DRIFT * n_blocks + block, alpha * 0)


@inlined
def _take_token(work: _Work, seat: Any) -> None:
    """Take the next token out of all counts but N_k, unless another seat holds its word."""
    word, old = np.int64(work.words[seat.token]), np.int64(work.topics[seat.token])
    if usually(work.held[word] == 0):
        work.held[word] = seat.holding = True
        seat.word, seat.old = word, old
        _count(work, seat, word, old, np.float32(-1))
        if rarely(work.lowest == work.highest):
            _shift(work, seat)


@inlined
def _count(work: _Work, seat: Any, word: int, topic: int, change: Any) -> None:
    width = len(work.blocks) * LANES
    rows, counts = after(work.rows, seat.rows), after(work.document_topic, seat.document)
    work.word_topic[word * width + topic] += change
    counts[topic] = own = counts[topic] + change
    rows[_LEANING * width + topic] = (own + work.alphas[topic]) * rows[_FACTORS * width + topic]
    seat.drift -= work.slopes[topic] * (seat.step * change)


@inlined
def _shift(work: _Work, seat: Any) -> None:
    """Add this token's leaving, and the last one's joining, to the row of drifts."""
    n_groups, rows = len(work.blocks) // len(work.group), after(work.rows, seat.rows)
    leaving, joined = seat.old * n_groups, max(seat.new, 0) * n_groups
    step, last_step = seat.step, seat.step * np.float32(seat.new >= 0)
    peaks = load(work.alphas, 0, work.group) * 0 - np.inf
    for group in range(n_groups):
        moved = load(rows, _DRIFT * n_groups + group, work.group)
        moved = moved + load(work.pairs, leaving + group, work.group) * step
        moved = moved - load(work.pairs, joined + group, work.group) * last_step
        store(rows, _DRIFT * n_groups + group, moved)
        peaks = maximum(peaks, moved)
    seat.peak = largest(peaks)


@inlined
def _refresh_factors(work: _Work, seat: Any) -> None:
    n_blocks, rows = len(work.blocks), after(work.rows, seat.rows)
    zeros = load(work.alphas, 0, _ONE) * 0
    peaks = zeros - np.inf
    for block in range(n_blocks):
        logs = load(rows, _LOGS * n_blocks + block, _ONE)
        if work.lowest < work.highest:
            logs = logs + load(work.slopes, block, _ONE) * seat.drift
        else:
            logs = logs + load(rows, _DRIFT * n_blocks + block, _ONE)
            store(rows, _DRIFT * n_blocks + block, zeros)
        store(rows, _LOGS * n_blocks + block, logs)
        peaks = maximum(peaks, logs)
    peak = largest(peaks)
    seat.drift = seat.peak = 0
    for block in range(n_blocks):
        factors = exp(load(rows, _LOGS * n_blocks + block, _ONE) - peak)
        factors = factors * load(work.bounds, 2 * n_blocks + block, _ONE)
        own = load(after(work.document_topic, seat.document), block, _ONE)
        store(rows, _FACTORS * n_blocks + block, factors)
        store(rows, _LEANING * n_blocks + block, factors * (own + load(work.alphas, block, _ONE)))


@inlined
def _lean(work: _Work, seat: Any, by_true_sizes: bool) -> None:
    n_blocks, rows = len(work.blocks), after(work.rows, seat.rows)
    counts = after(work.document_topic, seat.document)
    for block in range(n_blocks):
        own = load(counts, block, _ONE) + load(work.alphas, block, _ONE)
        if by_true_sizes:
            sizes = load(work.sizes, block, _ONE) + work.smoothing
            own = own * load(work.bounds, block, _ONE) / sizes
        own = own * load(rows, _FACTORS * n_blocks + block, _ONE)
        store(rows, _LEANING * n_blocks + block, own)


@inlined
def _sum_weights(work: _Work, seat: Any, next_word: Any) -> None:
    n_groups, rows = len(work.blocks) // len(work.group), after(work.rows, seat.rows)
    first, ahead = seat.word * n_groups, np.int64(next_word) * n_groups
    sums = load(work.alphas, 0, _ONE)
    for group in range(n_groups):
        prefetch(work.word_topic, ahead + group, work.group)
        usage = load(work.word_topic, first + group, work.group) + work.beta
        weights = lane_totals(usage * load(rows, _LEANING * n_groups + group, work.group))
        sums = sums + weights if group else weights
        store(rows, _RUNNING * len(work.blocks) + group, sums)


@inlined
def _propose(work: _Work, seat: Any, first: Any, second: Any) -> Any:
    """The first number picks a lane, and the second a group in it and a block in that."""
    width, size, rows = len(work.blocks) * LANES, len(work.group), after(work.rows, seat.rows)
    running, n_open = after(rows, _RUNNING * width), len(work.blocks) // size
    at = lane = np.int64(find_lane(load(running, n_open - 1, _ONE), first))
    cut = second * running[(n_open - 1) * LANES + lane]
    while n_open > 1:
        half = n_open // 2
        at += half * LANES * (running[(half - 1) * LANES + at] < cut)
        n_open -= half
    passed = running[max(at - LANES, lane)] * np.float32(at > lane)
    topic = start = lane + (at - lane) * size
    for other in range(start, start + (size - 1) * LANES, LANES):
        usage = work.word_topic[seat.word * width + other] + work.beta
        passed += usage * rows[_LEANING * width + other]
        topic += LANES * (passed < cut)
    # Only rounding can lead into the padding.
    return seat.old if rarely(topic >= work.n_topics) else topic


@inlined
def _accept_or_redraw(work: _Work, seat: Any, uniform: Any, seed: Any) -> Any:
    """Accept the proposal or draw again, and count the token. Whether bounds must be renewed."""
    new, word, old, token = seat.new, seat.word, seat.old, seat.token
    width, drift = len(work.blocks) * LANES, seat.drift
    work.sizes[old] = left = work.sizes[old] - np.float32(1)
    if usually(work.lowest < work.highest):
        loss = drift * work.slopes[new] - max(drift * work.lowest, drift * work.highest)
    else:
        loss = work.rows[seat.rows + _DRIFT * width + new] - seat.peak
    uniform, bound = uniform * (work.sizes[new] + work.smoothing), work.bounds[new]
    # The first test follows from the second, but needs no exponential.
    if rarely(uniform > bound + bound * loss) and uniform > bound * np.exp(loss):
        new = _draw_again(work, seat, ~seed)
    work.sizes[new] += np.float32(1)
    _count(work, seat, word, new, np.float32(1))
    work.topics[token], work.held[word] = new, 0
    seat.token, seat.new, seat.holding = token + 1, new, False
    return left < work.bounds[width + old]


@inlined
def _draw_again(work: _Work, seat: Any, seed: Any) -> Any:
    """With fresh factors: by the bounds, which seldom fails, and if it does by the true N_k."""
    _refresh_factors(work, seat)
    uniform, new = uniforms(seed, 3 * seat.token + 2)[0], 0
    for turn in range(2):
        if turn:
            _lean(work, seat, True)
        _sum_weights(work, seat, seat.word)
        first, second = uniforms(seed, 3 * seat.token + turn)
        new = _propose(work, seat, first, second)
        if turn:
            _lean(work, seat, False)
        elif uniform * (work.sizes[new] + work.smoothing) <= work.bounds[new]:
            break
    return new
