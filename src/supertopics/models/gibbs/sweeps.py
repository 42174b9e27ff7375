"""Eq. 1 for every token. Every draw is exact.

A draw mostly waits for the one before it, so several documents take turns, each in a seat of its
own. In a turn, every seat takes a token out of the counts, and all are proposed a topic at once.
Then each in order accepts its proposal by a rejection step, or draws again from the true weights.

A proposal overstates every weight a little. It has lower bounds in the place of N_k. And where the
response's logarithm has drifted by x since its exponential was last computed, it has the largest
e^x in the place of each; or, in narrow rows, the line 1 + x + `_BEND` times the largest x².

Which token comes when depends on the words alone, never on a topic drawn.
"""

from typing import Any, NamedTuple

import numpy as np

from supertopics.core.arrays import Array
from supertopics.models.gibbs.count_tables import LANES, Blocks, blocks_for, group_of, records
from supertopics.models.gibbs.kernels import inlined, kernel, uniforms
from supertopics.models.gibbs.vectors import (
    after,
    cells,
    choose_blocks,
    draw,
    exp,
    lane_totals,
    largest,
    load,
    maximum,
    prefetch,
    rarely,
    store,
    total,
    transposed,
    usually,
)

_ONE, _SQUARE = (0,), (0,) * LANES
# Rows of more blocks than this get half the seats, or they would crowd each other out of the cache.
_MOST_BLOCKS_IN_ALL_SEATS = 16
# In rows this narrow, a few more steps for each block cost less than updates and rejections do.
_MOST_NARROW_BLOCKS = 4
# Beyond this x², fresh factors cost less than the rejections would. `_BEND` allows no more.
_MOST_REACH = 0.15
# The line lies above e^x, and within the largest x² of it, for any x² up to 0.16.
_BEND = np.float32(0.6)
# Random numbers are made for so many tokens together, which the compiler does in vectors. They lie
# in four rows: to choose a lane, a group in it and a block in that, and to accept the topic.
_STOCK = 256
_LANE, _GROUP, _ACCEPT, _BLOCK = (np.uint64(row * _STOCK) for row in range(4))
# The padding's logarithm, so that it can't set the scale for the real topics' factors.
_NEVER = -1e30
# So many tokens are tried in the place of one whose word another seat would hold.
_STAND_INS = 8


class Sweeper:
    """Sweeps a chain's documents. Those of one call must come in order of their length."""

    def __init__(
        self, alphas: Array, n_topics: int, beta: Any, words: Array, word_topic: Array
    ) -> None:
        self.blocks, self.words, self.word_topic = blocks_for(n_topics), words, word_topic
        # A long row is searched by groups of blocks first, which saves comparisons.
        self.group = _ONE if group_of(self.blocks) == self.blocks else group_of(self.blocks)
        self.groups = _ONE * (len(self.blocks) // len(self.group))
        row, whole_row = (np.float32, alphas.size), (np.int32, alphas.size)
        self.seats = records(
            LANES // (1 if len(self.blocks) <= _MOST_BLOCKS_IN_ALL_SEATS else 2),
            counts=whole_row,  # N_dk
            logs=row,  # the response's logarithm when it was last computed
            drifts=row,  # x, if there are `pairs`
            factors=row,  # exp(logs) over the bound on N_k + Vβ
            leaning=row,  # factors times N_dk + α, in rows that are not narrow
            choices=(np.uint32, LANES),  # each lane's group or block
            token=np.uint64,
            word=np.uint32,
            old=np.uint32,
            new=np.uint32,
            step=np.float32,  # 1 / N², or 0 without a response
            drift=np.float32,  # times the slopes, it stands in for `drifts`
            reach=np.float32,  # the largest x²; infinite if the bounds have changed
            waits=np.bool_,  # another seat holds the word, so N_kw still counts this token
        )
        self.common = records(
            1,
            alphas=row,
            padding=row,  # `_NEVER` wherever α is 0
            slopes=row,
            floors=whole_row,  # lower bounds on N_k
            spare=whole_row,  # N_k less its floor
            inverse_bounds=row,  # 1 / (floor + Vβ)
            scratch=row,
            sums=(np.float32, LANES * LANES),  # each seat's weights, summed by lane
            lanes=(np.uint32, LANES),  # each seat's lane
            stock=(np.float32, 4 * _STOCK),
            n_topics=np.uint32,
            beta=np.float32,
            smoothing=np.float32,  # Vβ
            steepest=np.float32,  # the largest slope²
        )
        self.common["alphas"], self.common["n_topics"] = alphas, n_topics
        self.common["padding"] = np.where(alphas > 0, 0, _NEVER)
        self.common["beta"], self.common["smoothing"] = beta, beta * len(word_topic)
        self.common["spare"] = word_topic.sum(axis=0, dtype=np.int64)
        self.held = np.zeros(len(word_topic), np.uint8)

    def set_slopes(self, slopes: Array) -> None:
        """A padded row s with η_j · η_k / ρ = s_j s_k, as there is for a number or two classes."""
        self.common["slopes"], self.common["steepest"] = slopes, (slopes**2).max()

    def topic_sizes(self) -> Array:
        """(topics,) N_k."""
        common = self.common[0]
        return np.asarray(common["floors"] + common["spare"])[: common["n_topics"]]

    def __call__(
        self, starts: Array, topics: Array, pulls: Array, pairs: Array | None, seed: Any
    ) -> None:
        """Draw the `topics` of the documents at `starts` again.

        Parameters
        ----------
        pulls : y_d · η_k / ρ, or what times the slopes gives that. Later documents have no response
        pairs : η_j · η_k / ρ, and then a row that holds the diagonal; None to use the slopes
        """
        room = (self.blocks, self.group, self.groups, self.seats, self.common, self.held)
        sweep(*room, starts, self.words, topics, self.word_topic, pulls, pairs, seed)


@kernel
def part_words(starts: Array, words: Array, n_words: int) -> None:
    """Reorder each document's tokens, so that two seats seldom hold one word at the same time."""
    last_taken, clock = np.full(n_words, -LANES), 0
    for first in range(0, len(starts) - 1, LANES):
        last = min(first + LANES, len(starts) - 1)
        for turn in range(starts[last] - starts[last - 1]):
            for document in range(first, last):
                token, end, clock = starts[document] + turn, starts[document + 1], clock + 1
                for other in range(token, min(token + _STAND_INS, end)):
                    if clock - last_taken[words[other]] >= LANES:
                        words[token], words[other] = words[other], words[token]
                        break
                if token < end:
                    last_taken[words[token]] = clock


class _Work(NamedTuple):
    """The sweep's tables as `cells`. `held` counts the seats that hold each word."""

    blocks: Blocks
    group: Blocks
    groups: Blocks
    common: Any
    held: Any
    words: Any
    topics: Any
    word_topic: Any
    last_token: Any


@kernel
def sweep(
    blocks: Blocks,
    group: Blocks,
    groups: Blocks,
    seats: Array,
    common: Array,
    held: Array,
    starts: Array,
    words: Array,
    topics: Array,
    word_topic: Array,
    pulls: Array,
    pairs: Array | None,
    seed: Any,
) -> None:
    """Documents sit down together, and leave their seats from the first, which is the shortest."""
    tables = (cells(held), cells(words), cells(topics), cells(word_topic))
    work = _Work(blocks, group, groups, common[0], *tables, np.uint64(len(words) - 1))
    n_documents, used = len(starts) - 1, _STOCK
    for first in range(0, n_documents, len(seats)):
        last = min(first + len(seats), n_documents)
        _prefetch_tokens(work, starts[last], starts[min(last + len(seats), n_documents)])
        _renew_bounds(work, seats)
        for document in range(first, last):
            _sit_down(work, seats[document - first], document, starts, pulls, pairs)
        gone, turn = first, 0
        while gone < last:
            if rarely(used + LANES > _STOCK):
                _restock(work, seed, seats[gone - first].token)
                used = 0
            chances = after(cells(work.common.stock), used)
            places = range(np.uint64(gone - first), np.uint64(last - first))
            used, turn = used + last - gone, turn + 1
            while gone < last and starts[gone + 1] - starts[gone] == turn:
                gone += 1
            _propose(work, seats, places, chances, pairs)
            for place in places:
                seat = seats[place]
                new = _accept_or_redraw(work, seats, seat, chances[_ACCEPT + place], pairs, seed)
                _put_back(work, seat, new)
                if usually(place >= np.uint64(gone - first)):
                    _take(work, seat, new, pairs)


@inlined
def _prefetch_tokens(work: _Work, start: int, end: int) -> None:
    """The processor can't foresee so many short streams."""
    for line in range(start // LANES, end // LANES + 1):
        prefetch(work.words, line, _ONE)
        prefetch(work.topics, line, _ONE)


@inlined
def _prefetch_next_row(work: _Work, seat: Any) -> None:
    word = work.words[min(seat.token + np.uint64(1), work.last_token)]
    prefetch(work.word_topic, word, work.blocks)


@inlined
def _restock(work: _Work, seed: Any, token: Any) -> None:
    stock, half = work.common.stock, (4 if len(work.group) > 1 else 3) * _STOCK // 2
    for index in range(half):
        stock[index], stock[half + index] = uniforms(seed, np.int64(token) * half + index)


@inlined
def _renew_bounds(work: _Work, seats: Array) -> None:
    """A floor further below N_k is rejected more often, and a nearer one must be renewed sooner."""
    common = work.common
    for topic in range(len(common.floors)):
        size = np.int32(common.floors[topic] + common.spare[topic])
        spare = min(size, np.int32(np.sqrt(np.float32(size)) * np.float32(0.25) + np.float32(2)))
        common.floors[topic], common.spare[topic] = size - spare, spare
        common.inverse_bounds[topic] = np.float32(1) / (
            np.float32(common.floors[topic]) + common.smoothing
        )
    for place in range(len(seats)):
        seats[place].reach = np.inf


@inlined
def _sit_down(
    work: _Work, seat: Any, document: int, starts: Array, pulls: Array, pairs: Array | None
) -> None:
    """Count the document's topics, find the response without its first token, and take that."""
    blocks, common, start, end = work.blocks, work.common, starts[document], starts[document + 1]
    for topic in range(len(seat.counts)):
        seat.counts[topic] = 0
    for token in range(start, end):
        seat.counts[work.topics[token]] += 1
    logs = load(common.padding, 0, blocks)
    seat.token, seat.step, seat.drift = start, 0, 0
    if document < len(pulls):
        seat.step = 1 / (end - start) ** 2
        if pairs is None:
            slopes = load(common.slopes, 0, blocks)
            others = (
                total(slopes * load(seat.counts, 0, blocks)) - common.slopes[work.topics[start]]
            )
            seat.drift = pulls[document, 0] / (end - start) - others * seat.step
            logs = logs - slopes * slopes * (seat.step / 2)
        else:
            pushes = load(pairs, common.n_topics, blocks) * 0.5
            for token in range(start + 1, end):
                pushes = pushes + load(pairs, work.topics[token], blocks)
            logs = logs + load(pulls, document, blocks) * (1 / (end - start)) - pushes * seat.step
    store(seat.logs, 0, logs)
    if pairs is not None:
        store(seat.drifts, 0, logs * 0)
    _take(work, seat, work.topics[start], pairs)
    seat.reach = np.inf


@inlined
def _take(work: _Work, seat: Any, joined: Any, pairs: Array | None) -> None:
    """Take the next token out of all counts but N_k. The last one has `joined` that topic."""
    blocks, common = work.blocks, work.common
    seat.word = word = work.words[seat.token]
    seat.old = old = work.topics[seat.token]
    if pairs is None:
        seat.drift = drift = seat.drift + (common.slopes[old] - common.slopes[joined]) * seat.step
        seat.reach = drift * drift * common.steepest
    else:
        squares = load(common.alphas, 0, _ONE) * 0
        for block in range(len(blocks)):
            leaving, joining = old * len(blocks) + block, joined * len(blocks) + block
            moved = load(pairs, leaving, _ONE) - load(pairs, joining, _ONE)
            drifts = load(seat.drifts, block, _ONE) + moved * seat.step
            store(seat.drifts, block, drifts)
            squares = maximum(squares, drifts * drifts)
        seat.reach = largest(squares)
    _count_in_document(work, seat, old, -1)
    if usually(work.held[word] == 0):
        _count_in_word(work, word, old, -1)
    else:
        seat.waits = True
    work.held[word] += 1


@inlined
def _put_back(work: _Work, seat: Any, new: Any) -> None:
    word, token = seat.word, seat.token
    work.common.spare[new] += 1
    _count_in_word(work, word, new, 1)
    _count_in_document(work, seat, new, 1)
    work.held[word] -= 1
    work.topics[token], seat.token = new, token + np.uint64(1)


@inlined
def _count_in_word(work: _Work, word: Any, topic: Any, change: int) -> None:
    work.word_topic[np.int64(word) * len(work.blocks) * LANES + topic] += change


@inlined
def _count_in_document(work: _Work, seat: Any, topic: Any, change: int) -> None:
    seat.counts[topic] = own = np.int32(seat.counts[topic] + change)
    if len(work.blocks) > _MOST_NARROW_BLOCKS:
        seat.leaning[topic] = (np.float32(own) + work.common.alphas[topic]) * seat.factors[topic]


@inlined
def _refresh_factors(work: _Work, seat: Any, pairs: Array | None) -> None:
    blocks, common = work.blocks, work.common
    logs = load(seat.logs, 0, blocks) + _drifts(work, seat, 0, blocks, pairs)
    if pairs is not None:
        store(seat.drifts, 0, logs * 0)
    store(seat.logs, 0, logs)
    seat.drift = seat.reach = 0
    peak = largest(logs)
    for block in range(len(blocks)):
        factors = exp(load(seat.logs, block, _ONE) - peak) * load(
            common.inverse_bounds, block, _ONE
        )
        store(seat.factors, block, factors)
        if len(blocks) > _MOST_NARROW_BLOCKS:
            store(seat.leaning, block, _leaning(work, seat, block, _ONE))


@inlined
def _leaning(work: _Work, seat: Any, part: Any, blocks: Blocks) -> Any:
    own = load(seat.counts, part, blocks) + load(work.common.alphas, part, blocks)
    return own * load(seat.factors, part, blocks)


@inlined
def _weights(work: _Work, seat: Any, part: Any, blocks: Blocks, pairs: Array | None) -> Any:
    """The proposal's weights in one `part` of the row, which is as wide as `blocks`."""
    common, row = work.common, np.int64(seat.word) * (len(work.blocks) // len(blocks)) + part
    usage = load(work.word_topic, row, blocks) + common.beta
    if len(work.blocks) > _MOST_NARROW_BLOCKS:
        return usage * load(seat.leaning, part, blocks)
    line = _drifts(work, seat, part, blocks, pairs) + (np.float32(1) + _BEND * seat.reach)
    return usage * (_leaning(work, seat, part, blocks) * line)


@inlined
def _drifts(work: _Work, seat: Any, part: Any, blocks: Blocks, pairs: Array | None) -> Any:
    if pairs is None:
        return load(work.common.slopes, part, blocks) * seat.drift
    return load(seat.drifts, part, blocks)


@inlined
def _propose(work: _Work, seats: Array, places: Any, chances: Any, pairs: Array | None) -> None:
    """Each seat chooses a group in every lane, and then one search finds all the seats' lanes."""
    common = work.common
    for place in places:
        seat = seats[place]
        if rarely(seat.reach > _MOST_REACH):
            _refresh_factors(work, seat, pairs)
        if len(work.group) == 1:
            _prefetch_next_row(work, seat)
        weights = _by_group(work, seat, pairs)
        store(common.sums, place, choose_blocks(seat.choices, weights, chances[_GROUP + place]))
    by_lane = transposed(load(common.sums, 0, _SQUARE))
    choose_blocks(common.lanes, by_lane, load(after(chances, _LANE), 0, _ONE))
    for place in places:
        seat, lane = seats[place], common.lanes[place]
        block = np.int64(seat.choices[lane])
        if len(work.group) > 1:  # A long row waits until now, when little else is read.
            _prefetch_next_row(work, seat)
            block = _block_in(work, seat, block, lane, chances[_BLOCK + place], pairs)
        seat.new = block * LANES + lane


@inlined
def _by_group(work: _Work, seat: Any, pairs: Array | None) -> Any:
    """Each group's weight in each lane. A whole row at once would not fit narrow registers."""
    scratch = work.common.scratch
    for part in range(len(work.groups)):
        store(scratch, part, lane_totals(_weights(work, seat, part, work.group, pairs)))
    return load(scratch, 0, work.groups)


@inlined
def _block_in(
    work: _Work, seat: Any, group: Any, lane: Any, chance: Any, pairs: Array | None
) -> Any:
    choose_blocks(seat.choices, _weights(work, seat, group, work.group, pairs), chance)
    return group * len(work.group) + seat.choices[lane]


@inlined
def _accept_or_redraw(
    work: _Work, seats: Array, seat: Any, chance: Any, pairs: Array | None, seed: Any
) -> Any:
    """The token's topic."""
    common, old = work.common, seat.old
    common.spare[old] = spare = np.int32(common.spare[old] - 1)
    if rarely(spare < 0):
        _renew_bounds(work, seats)
    if rarely(seat.waits):
        _count_in_word(work, seat.word, old, -1)
        seat.waits = False
    elif usually(_accepts(work, seat, seat.new, chance, pairs)):
        return seat.new
    new = np.uint32(_redraw(work, seat, pairs, ~seed))
    # Only rounding can lead into the padding.
    return old if rarely(new >= common.n_topics) else new


@inlined
def _accepts(work: _Work, seat: Any, new: Any, chance: Any, pairs: Array | None) -> Any:
    """The proposal was (1 + excess) e^loss times as likely as is right."""
    common, one = work.common, np.float32(1)
    excess = np.float32(common.spare[new]) * common.inverse_bounds[new]
    # Both tests of the chance alone imply the last, but need no exponential.
    narrow = len(work.blocks) <= _MOST_NARROW_BLOCKS
    if narrow and usually(chance >= seat.reach + excess):
        return True
    x = seat.drift * common.slopes[new] if pairs is None else seat.drifts[new]
    loss = (np.log(one + x + _BEND * seat.reach) if narrow else np.sqrt(seat.reach)) - x
    return usually(chance >= loss + excess) or (one - chance) * (one + excess) < np.exp(-loss)


@inlined
def _redraw(work: _Work, seat: Any, pairs: Array | None, seed: Any) -> Any:
    """From the true weights. A long row's cost so much that it gets a second proposal first."""
    blocks, common, counter = work.blocks, work.common, 3 * np.int64(seat.token)
    if len(work.group) > 1:
        first, second = uniforms(seed, counter + 1)
        third, chance = uniforms(seed, counter + 2)
        group, lane = divmod(np.int64(draw(_by_group(work, seat, pairs), first, second)), LANES)
        new = _block_in(work, seat, group, lane, third, pairs) * LANES + lane
        if _accepts(work, seat, new, chance, pairs):
            return new
    _refresh_factors(work, seat, pairs)
    excess = load(common.spare, 0, blocks) * load(common.inverse_bounds, 0, blocks)
    first, second = uniforms(seed, counter)
    return np.int64(draw(_weights(work, seat, 0, blocks, pairs) / (excess + 1), first, second))
