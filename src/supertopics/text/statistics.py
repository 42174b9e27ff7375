"""Exact counts of words and of neighbouring words, which add up over any split of the rows."""

import bisect
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from supertopics.core.arrays import Array
from supertopics.text.streams import WordStream

# The stop words that may stand inside a phrase: bank_of_america, carte_de_crédit. 0 is none.
LINKS = ("", "of", "de", "du", "di", "da", "do", "del")
_WORD_BITS = 29
_LINK_BITS = 4


class Tally(NamedTuple):
    """Counts of words, or of pairs, by key."""

    keys: Array  # sorted and distinct
    counts: Array  # occurrences of each
    documents: Array  # texts that hold each
    openings: Array  # occurrences that don't carry on from an earlier content word


@dataclass(frozen=True, eq=False)
class TermStatistics:
    """All that choosing a vocabulary needs to know about some texts."""

    n_documents: int  # texts with any word in them
    n_tokens: int  # their words, stop words included
    words: list[str]  # the content words, sorted
    singles: Tally  # keyed by position in `words`
    pairs: Tally  # keyed by `pack_pairs`

    @classmethod
    def of_stream(cls, stream: WordStream, *, with_pairs: bool) -> "TermStatistics":
        """The statistics of one batch of texts."""
        tokens, rows = stream.tokens, stream.rows()
        content = stream.is_content[tokens]
        numbers = (np.cumsum(stream.is_content, dtype=np.int64) - 1)[tokens]
        # A text ends in a break, so no pair spans two texts.
        links = np.where(content, 0, _link_numbers(stream.words)[tokens])
        adjacent = np.flatnonzero(content[:-1] & content[1:])
        linked = np.flatnonzero(content[:-2] & (links[1:-1] > 0) & content[2:])
        first = np.concatenate([adjacent, linked])
        second = np.concatenate([adjacent + 1, linked + 2])
        opens = np.ones(len(tokens), dtype=bool)
        opens[second] = False
        if not with_pairs:
            first, second = first[:0], second[:0]
        keys = pack_pairs(numbers[first], links[first + 1], numbers[second])
        return cls(
            n_documents=int(np.count_nonzero(np.bincount(rows[tokens > 0]))),
            n_tokens=int(np.count_nonzero(tokens)),
            words=list(itertools.compress(stream.words, stream.is_content)),
            singles=_tally(numbers[content], rows[content], opens[content]),
            pairs=_tally(keys, rows[first], opens[first]),
        )

    @classmethod
    def merge(cls, parts: Iterable["TermStatistics"]) -> "TermStatistics":
        """The statistics of all the parts' texts, the same in whatever order they come."""
        held: list[TermStatistics] = []
        for part in parts:
            held.append(part)
            # Adding up only when the newcomers outweigh the total keeps the work linear.
            if sum(_size(newcomer) for newcomer in held[1:]) > _size(held[0]):
                held = [cls._sum(held)]
        return held[0] if len(held) == 1 else cls._sum(held)

    @classmethod
    def _sum(cls, parts: Sequence["TermStatistics"]) -> "TermStatistics":
        words = sorted(set().union(*(part.words for part in parts)))
        numbers = dict(zip(words, itertools.count()))
        singles, pairs = [], []
        for part in parts:
            moved = np.fromiter(map(numbers.__getitem__, part.words), np.int64, len(part.words))
            first, link, second = unpack_pairs(part.pairs.keys)
            singles.append(part.singles._replace(keys=moved))
            pairs.append(part.pairs._replace(keys=pack_pairs(moved[first], link, moved[second])))
        return cls(
            sum(part.n_documents for part in parts),
            sum(part.n_tokens for part in parts),
            words,
            _add(singles, np.int64),
            _add(pairs, np.uint32),
        )


def pack_pairs(first: Array, link: Array, second: Array) -> Array:
    """One int64 for each two words and the link between them."""
    keys: Array = (first << _LINK_BITS | link) << _WORD_BITS | second
    return keys


def unpack_pairs(keys: Array) -> tuple[Array, Array, Array]:
    """The arguments of `pack_pairs`."""
    return (
        (keys >> (_WORD_BITS + _LINK_BITS)).astype(np.int32),
        (keys >> _WORD_BITS & (1 << _LINK_BITS) - 1).astype(np.int8),
        (keys & (1 << _WORD_BITS) - 1).astype(np.int32),
    )


def _size(part: TermStatistics) -> int:
    return len(part.words) + len(part.pairs.keys)


def _link_numbers(words: list[str]) -> Array:
    numbers = np.zeros(len(words), dtype=np.int8)
    for number, link in enumerate(LINKS):
        place = bisect.bisect_left(words, link)
        if words[place : place + 1] == [link]:
            numbers[place] = number
    return numbers


def _tally(keys: Array, rows: Array, opens: Array) -> Tally:
    distinct, places, counts = np.unique(keys, return_inverse=True, return_counts=True)
    uses = np.sort(places.astype(np.int64) << 32 | rows)
    documents = np.bincount(uses[np.diff(uses, prepend=-1) > 0] >> 32, minlength=len(distinct))
    openings = np.bincount(places[opens], minlength=len(distinct))
    return Tally(distinct, *(sums.astype(np.uint32) for sums in (counts, documents, openings)))


def _add(tallies: Sequence[Tally], dtype: type[np.integer]) -> Tally:
    nothing = np.empty(0, dtype=np.int64)
    keys = np.concatenate([nothing, *(tally.keys for tally in tallies)])
    keys.sort(kind="stable")  # It merges the sorted runs instead of starting afresh.
    keys = np.concatenate([keys[:1], keys[1:][keys[1:] != keys[:-1]]])
    total = Tally(keys, *np.zeros((3, len(keys)), dtype))
    for tally in tallies:
        places = np.searchsorted(keys, tally.keys)
        total.counts[places] += tally.counts
        total.documents[places] += tally.documents
        total.openings[places] += tally.openings
    return total
