"""Which neighbouring words are counted as one term."""

import functools
from collections import Counter
from collections.abc import Iterator, Set
from typing import Any, NamedTuple

import numpy as np

from supertopics.core.arrays import Array
from supertopics.core.errors import import_extra
from supertopics.text.statistics import LINKS, TermStatistics, unpack_pairs
from supertopics.text.tokenizer import JOINER

_FEWEST_USES = 5
_FEWEST_DOCUMENTS = 3
# Normalised pointwise mutual information: 0 for chance neighbours, 1 for inseparable ones.
_LEAST_ASSOCIATION = 0.45
# A negation goes with too many words to score highly with any, yet reverses each one's sense.
_LEAST_NEGATED_ASSOCIATION = 0.2
_LEAST_FREE_SHARE = 0.25


class Phrase(NamedTuple):
    """Two neighbouring words, with their counts as in `Tally` and their normalised PMI."""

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


def collocations(
    statistics: TermStatistics,
    *,
    negations: Set[str],
    negation_follows: bool,
    min_documents: int,
    limit: int,
) -> list[Phrase]:
    """Up to `limit` frequent pairs whose words belong together."""

    def belongs_together(phrase: Phrase) -> bool:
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


def adjective_noun_phrases(statistics: TermStatistics, min_documents: int) -> list[Phrase]:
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


def named_phrases(statistics: TermStatistics, terms: Set[str]) -> list[Phrase]:
    """The pairs in the texts that spell one of `terms`, however rare."""
    firsts = {term.partition(JOINER)[0] for term in terms if JOINER in term}
    if not firsts:
        return []
    wanted = np.array([word in firsts for word in statistics.words])
    chosen = np.flatnonzero(wanted[unpack_pairs(statistics.pairs.keys)[0]])
    return [phrase for phrase in _phrases_at(statistics, chosen, -np.inf) if phrase.term in terms]


def english_tagger() -> Any:
    """TextBlob's part-of-speech tagger, from the extra `tagger`."""
    taggers = import_extra(
        "textblob.en.taggers", extra="tagger", needed_for="Finding adjective-noun phrases"
    )
    return taggers.PatternTagger()


def _pairs(
    statistics: TermStatistics, min_uses: int, min_documents: int, min_association: float
) -> Iterator[Phrase]:
    pairs = statistics.pairs
    frequent = np.flatnonzero((pairs.counts >= min_uses) & (pairs.documents >= min_documents))
    return _phrases_at(statistics, frequent, min_association)


def _phrases_at(
    statistics: TermStatistics, places: Array, min_association: float
) -> Iterator[Phrase]:
    pairs, words, total = statistics.pairs, statistics.words, statistics.n_tokens
    first, link, second = unpack_pairs(pairs.keys[places])
    joint = np.log(pairs.counts[places] / total)
    alone = np.log(statistics.singles.counts / total)
    # Rounded, so that machines whose logarithms differ in the last bit choose alike.
    association = np.round((joint - alone[first] - alone[second]) / -joint, 9)
    for i in np.flatnonzero(association >= min_association):
        if JOINER not in words[first[i]] + words[second[i]]:
            yield Phrase(
                words[first[i]],
                LINKS[link[i]],
                words[second[i]],
                int(pairs.counts[places[i]]),
                int(pairs.documents[places[i]]),
                int(pairs.openings[places[i]]),
                float(association[i]),
            )


def _without_tails(phrases: list[Phrase]) -> list[Phrase]:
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
