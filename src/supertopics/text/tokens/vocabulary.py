"""Which words and phrases get a column, from counts that add up over any split of a corpus."""

import bisect
import functools
import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from supertopics.core.arrays import Array
from supertopics.core.errors import InputError, import_extra
from supertopics.core.options import spell
from supertopics.text.tokens.stop_words import judgement_words, negations
from supertopics.text.tokens.streams import WordStream
from supertopics.text.tokens.tokenizer import JOINER

# The stop words that may stand inside a phrase: bank_of_america, carte_de_crédit. 0 is none.
_LINKS = ("", "of", "de", "du", "di", "da", "do", "del")
_WORD_BITS = 29
_LINK_BITS = 4

_FEWEST_USES = 5
_FEWEST_DOCUMENTS = 3
# Normalised pointwise mutual information: 0 for chance neighbours, 1 for inseparable ones.
_LEAST_ASSOCIATION = 0.45
# A negation goes with too many words to score highly with any, yet reverses each one's sense.
_LEAST_NEGATED_ASSOCIATION = 0.2
_LEAST_FREE_SHARE = 0.25

_MOST_WORDS = 10_000
_PHRASE_SHARE = 0.1
_PHRASES_ALWAYS_ALLOWED = 20
# The default min_df is lowered until the words that pass it make up this share of the text.
_LEAST_COVERAGE = 0.6
# High, because a word in nine texts out of ten may well mark the largest class.
_UBIQUITOUS_SHARE = 0.95
# In long texts, words that are merely frequent reach most documents, and then lead every topic.
_LONG_TEXT_WORDS, _UBIQUITOUS_SHARE_IF_LONG = 80, 0.8
_FEWEST_DOCUMENTS_TO_JUDGE_UBIQUITY = 100
# Languages whose negation comes after the word that it negates.
_NEGATION_FOLLOWS = frozenset({"ja", "tr", "hi", "ur", "bn", "mr"})


class _TermCounts(NamedTuple):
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
    singles: _TermCounts  # keyed by position in `words`
    pairs: _TermCounts  # keyed by `_pack_pairs`

    @classmethod
    def of_stream(cls, stream: WordStream, *, with_pairs: bool) -> "TermStatistics":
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
        keys = _pack_pairs(numbers[first], links[first + 1], numbers[second])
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
            first, link, second = _unpack_pairs(part.pairs.keys)
            singles.append(part.singles._replace(keys=moved))
            pairs.append(part.pairs._replace(keys=_pack_pairs(moved[first], link, moved[second])))
        return cls(
            sum(part.n_documents for part in parts),
            sum(part.n_tokens for part in parts),
            words,
            _add(singles, np.int64),
            _add(pairs, np.uint32),
        )


def _link_numbers(words: list[str]) -> Array:
    numbers = np.zeros(len(words), dtype=np.int8)
    for number, link in enumerate(_LINKS):
        place = bisect.bisect_left(words, link)
        if words[place : place + 1] == [link]:
            numbers[place] = number
    return numbers


def _pack_pairs(first: Array, link: Array, second: Array) -> Array:
    """One int64 for each two words and the link between them."""
    keys: Array = (first << _LINK_BITS | link) << _WORD_BITS | second
    return keys


def _tally(keys: Array, rows: Array, opens: Array) -> _TermCounts:
    distinct, places, counts = np.unique(keys, return_inverse=True, return_counts=True)
    uses = np.sort(places.astype(np.int64) << 32 | rows)
    documents = np.bincount(uses[np.diff(uses, prepend=-1) > 0] >> 32, minlength=len(distinct))
    openings = np.bincount(places[opens], minlength=len(distinct))
    return _TermCounts(
        distinct, *(sums.astype(np.uint32) for sums in (counts, documents, openings))
    )


def _size(part: TermStatistics) -> int:
    return len(part.words) + len(part.pairs.keys)


def _unpack_pairs(keys: Array) -> tuple[Array, Array, Array]:
    """The arguments of `_pack_pairs`."""
    return (
        (keys >> (_WORD_BITS + _LINK_BITS)).astype(np.int32),
        (keys >> _WORD_BITS & (1 << _LINK_BITS) - 1).astype(np.int8),
        (keys & (1 << _WORD_BITS) - 1).astype(np.int32),
    )


def _add(tallies: Sequence[_TermCounts], dtype: type[np.integer]) -> _TermCounts:
    nothing = np.empty(0, dtype=np.int64)
    keys = np.concatenate([nothing, *(tally.keys for tally in tallies)])
    keys.sort(kind="stable")  # It merges the sorted runs instead of starting afresh.
    keys = np.concatenate([keys[:1], keys[1:][keys[1:] != keys[:-1]]])
    total = _TermCounts(keys, *np.zeros((3, len(keys)), dtype))
    for tally in tallies:
        places = np.searchsorted(keys, tally.keys)
        total.counts[places] += tally.counts
        total.documents[places] += tally.documents
        total.openings[places] += tally.openings
    return total


class Vocabulary(NamedTuple):
    """The chosen terms, and what the notes say about the choice."""

    terms: list[str]
    n_phrases: int
    too_common: list[str]
    min_documents: int


def choose_vocabulary(
    statistics: TermStatistics,
    *,
    languages: Sequence[str],
    stop_words: Set[str],
    phrases: str,
    max_words: int | None,
    min_df: float | None,
    max_df: float | None,
) -> Vocabulary:
    """The terms in most documents, within the bounds, in alphabetical order."""
    _require_words(statistics)
    n_documents = statistics.n_documents
    size = max_words or _MOST_WORDS
    if min_df is None:
        fewest = _default_min_documents(statistics.singles, n_documents)
    else:
        fewest = max(1, math.ceil(_as_documents(min_df, n_documents)))

    words = [
        _Term(
            statistics.words[i],
            int(statistics.singles.counts[i]),
            int(statistics.singles.documents[i]),
        )
        for i in np.flatnonzero(statistics.singles.documents >= fewest)
    ]
    found: list[_Phrase] = []
    if phrases == "adjective-noun":
        words, found = [], _adjective_noun_phrases(statistics, fewest)
        if not found and min_df is None:
            fewest, found = 1, _adjective_noun_phrases(statistics, 1)
    elif phrases == "auto":
        allowed = max(_PHRASES_ALWAYS_ALLOWED, int(_PHRASE_SHARE * min(size, len(words))))
        found = _collocations(
            statistics,
            negations=negations(languages),
            negation_follows=languages[0] in _NEGATION_FOLLOWS,
            min_documents=fewest,
            limit=min(allowed, size // 2),
        )
    found = [phrase for phrase in found if phrase.term not in stop_words]
    stopped = _named_phrases(statistics, stop_words)
    joined = [_Term(phrase.term, phrase.uses, phrase.documents) for phrase in found]

    too_common = _too_common(words + joined, statistics, max_df, languages)
    found = [phrase for phrase in found if phrase.term not in too_common]
    candidates = [
        term
        for term in _outside_phrases(words, found + stopped) + joined
        if term.documents >= fewest and term.text not in too_common
    ]
    if not candidates:
        kind = "adjective-noun phrase" if phrases == "adjective-noun" else "word"
        upper = "" if max_df is None else f" and within {spell('max_df', max_df)}"
        raise InputError(
            f"The vocabulary is empty: no {kind} is in at least {fewest:,} of the "
            f"{n_documents:,} texts{upper}. Lower {spell('min_df')}, raise {spell('max_df')} "
            "or give more texts."
        )
    candidates.sort(key=lambda term: (-term.documents, -term.uses, term.text))
    terms = {term.text for term in candidates[:size]}
    n_phrases = sum(phrase.term in terms for phrase in found)
    return Vocabulary(sorted(terms), n_phrases, sorted(too_common), fewest)


def english_tagger() -> Any:
    """TextBlob's part-of-speech tagger, from the extra `tagger`."""
    taggers = import_extra(
        "textblob.en.taggers", extra="tagger", needed_for="Finding adjective-noun phrases"
    )
    return taggers.PatternTagger()


def _require_words(statistics: TermStatistics) -> None:
    if not statistics.n_tokens:
        raise InputError(
            "There is no usable text: every text is blank, or only punctuation, markup and "
            "addresses. Check that the right column was given as the text."
        )
    if not statistics.words:
        raise InputError(
            "The vocabulary is empty: the texts hold only stop words, numbers, redaction marks "
            "and single letters. Check that the right column was given as the text, or keep the "
            f"stop words with {spell('stop_words', None)}."
        )


def _default_min_documents(singles: _TermCounts, n_documents: int) -> int:
    wanted = 2 if n_documents < 1_000 else 3 if n_documents < 10_000 else 5
    needed = _LEAST_COVERAGE * singles.counts.sum()
    while wanted > 1 and singles.counts[singles.documents >= wanted].sum() < needed:
        wanted -= 1
    return wanted


def _as_documents(bound: float, n_documents: int) -> float:
    # Rounded, because 0.07 × 100 is a hair above 7.
    return bound if isinstance(bound, int | np.integer) else round(bound * n_documents, 6)


class _Term(NamedTuple):
    text: str
    uses: int
    documents: int


class _Phrase(NamedTuple):
    """Two neighbouring words, with their counts as in `_TermCounts` and their normalised PMI."""

    first: str
    link: str
    second: str
    uses: int
    documents: int
    openings: int
    association: float

    @property
    def term(self) -> str:
        """As a vocabulary spells it."""
        return JOINER.join(word for word in (self.first, self.link, self.second) if word)


def _adjective_noun_phrases(statistics: TermStatistics, min_documents: int) -> list[_Phrase]:
    """Every adjective and noun that stand together in enough texts."""
    tagger = english_tagger()

    # This tagger looks words up without regard to their neighbours, so once each is enough.
    @functools.cache
    def part_of_speech(word: str) -> str:
        return str(tagger.tag(word, tokenize=False)[0][1][:2])

    return [
        phrase
        for phrase in _pairs(statistics, 1, min_documents, -np.inf)
        if not phrase.link
        and part_of_speech(phrase.first) == "JJ"
        and part_of_speech(phrase.second) == "NN"
    ]


def _pairs(
    statistics: TermStatistics, min_uses: int, min_documents: int, min_association: float
) -> Iterator[_Phrase]:
    pairs = statistics.pairs
    frequent = np.flatnonzero((pairs.counts >= min_uses) & (pairs.documents >= min_documents))
    return _phrases_at(statistics, frequent, min_association)


def _phrases_at(
    statistics: TermStatistics, places: Array, min_association: float
) -> Iterator[_Phrase]:
    pairs, words, total = statistics.pairs, statistics.words, statistics.n_tokens
    first, link, second = _unpack_pairs(pairs.keys[places])
    joint = np.log(pairs.counts[places] / total)
    alone = np.log(statistics.singles.counts / total)
    # Rounded, so that machines whose logarithms differ in the last bit choose alike.
    association = np.round((joint - alone[first] - alone[second]) / -joint, 9)
    for i in np.flatnonzero(association >= min_association):
        if JOINER not in words[first[i]] + words[second[i]]:
            yield _Phrase(
                words[first[i]],
                _LINKS[link[i]],
                words[second[i]],
                int(pairs.counts[places[i]]),
                int(pairs.documents[places[i]]),
                int(pairs.openings[places[i]]),
                float(association[i]),
            )


def _collocations(
    statistics: TermStatistics,
    *,
    negations: Set[str],
    negation_follows: bool,
    min_documents: int,
    limit: int,
) -> list[_Phrase]:
    """Up to `limit` frequent pairs whose words belong together."""

    def belongs_together(phrase: _Phrase) -> bool:
        negated, negation = phrase.second, phrase.first
        if negation_follows:
            negated, negation = negation, negated
        if negated in negations or phrase.first == phrase.second:
            return False
        if negation in negations:
            return not phrase.link
        return phrase.association >= _LEAST_ASSOCIATION

    pairs = _pairs(
        statistics, _FEWEST_USES, max(min_documents, _FEWEST_DOCUMENTS), _LEAST_NEGATED_ASSOCIATION
    )
    ranked = sorted(
        filter(belongs_together, pairs),
        key=lambda phrase: (-phrase.documents * phrase.association, phrase.term),
    )
    return _without_tails(ranked)[:limit]


def _without_tails(phrases: list[_Phrase]) -> list[_Phrase]:
    """Drop york_times, which seldom stands free of new_york, and loses its first word to it."""
    as_second: Counter[str] = Counter()
    for phrase in phrases:
        as_second[phrase.second] += phrase.uses
    return [
        phrase
        for phrase in phrases
        if max(phrase.openings, phrase.uses - as_second[phrase.first])
        >= _LEAST_FREE_SHARE * phrase.uses
    ]


def _named_phrases(statistics: TermStatistics, terms: Set[str]) -> list[_Phrase]:
    """The pairs in the texts that spell one of `terms`, however rare."""
    firsts = {term.partition(JOINER)[0] for term in terms if JOINER in term}
    if not firsts:
        return []
    wanted = np.array([word in firsts for word in statistics.words])
    chosen = np.flatnonzero(wanted[_unpack_pairs(statistics.pairs.keys)[0]])
    return [phrase for phrase in _phrases_at(statistics, chosen, -np.inf) if phrase.term in terms]


def _too_common(
    terms: list[_Term], statistics: TermStatistics, max_df: float | None, languages: Sequence[str]
) -> set[str]:
    n_documents = statistics.n_documents

    def above(bound: float) -> set[str]:
        most = _as_documents(bound, n_documents)
        return {term.text for term in terms if term.documents > most}

    if max_df is not None:
        return above(max_df)
    if n_documents < _FEWEST_DOCUMENTS_TO_JUDGE_UBIQUITY:
        return set()
    are_long = statistics.singles.counts.sum() >= _LONG_TEXT_WORDS * n_documents
    for share in [_UBIQUITOUS_SHARE_IF_LONG] * int(are_long) + [_UBIQUITOUS_SHARE]:
        # Where a good part of the vocabulary is everywhere, the signal lies in how often it comes.
        if len(common := above(share)) <= len(terms) / 20:
            return common - judgement_words(languages)
    return set()


def _outside_phrases(words: list[_Term], phrases: list[_Phrase]) -> list[_Term]:
    """What is left of each word once the phrases have taken theirs: of "angeles", nothing."""
    taken: Counter[str] = Counter()
    for phrase in phrases:
        taken.update({phrase.first: phrase.uses, phrase.second: phrase.uses})
    return [
        _Term(text, uses - taken[text], min(documents, uses - taken[text]))
        for text, uses, documents in words
    ]
