"""Which terms get a column."""

import math
from collections import Counter
from collections.abc import Sequence, Set
from typing import NamedTuple

import numpy as np

from supertopics.core.errors import InputError
from supertopics.core.options import spell
from supertopics.text import phrases as phrase_finders
from supertopics.text.phrases import Phrase
from supertopics.text.statistics import Tally, TermStatistics
from supertopics.text.stop_words import judgement_words, negations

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


class Vocabulary(NamedTuple):
    """The chosen terms, and what the notes say about the choice."""

    terms: list[str]
    n_phrases: int
    too_common: list[str]
    min_documents: int


class _Term(NamedTuple):
    text: str
    uses: int
    documents: int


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
    found: list[Phrase] = []
    if phrases == "adjective-noun":
        words, found = [], phrase_finders.adjective_noun_phrases(statistics, fewest)
        if not found and min_df is None:
            fewest, found = 1, phrase_finders.adjective_noun_phrases(statistics, 1)
    elif phrases == "auto":
        allowed = max(_PHRASES_ALWAYS_ALLOWED, int(_PHRASE_SHARE * min(size, len(words))))
        found = phrase_finders.collocations(
            statistics,
            negations=negations(languages),
            negation_follows=languages[0] in _NEGATION_FOLLOWS,
            min_documents=fewest,
            limit=min(allowed, size // 2),
        )
    found = [phrase for phrase in found if phrase.term not in stop_words]
    stopped = phrase_finders.named_phrases(statistics, stop_words)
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


def _as_documents(bound: float, n_documents: int) -> float:
    # Rounded, because 0.07 × 100 is a hair above 7.
    return bound if isinstance(bound, int | np.integer) else round(bound * n_documents, 6)


def _default_min_documents(singles: Tally, n_documents: int) -> int:
    wanted = 2 if n_documents < 1_000 else 3 if n_documents < 10_000 else 5
    needed = _LEAST_COVERAGE * singles.counts.sum()
    while wanted > 1 and singles.counts[singles.documents >= wanted].sum() < needed:
        wanted -= 1
    return wanted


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


def _outside_phrases(words: list[_Term], phrases: list[Phrase]) -> list[_Term]:
    """What is left of each word once the phrases have taken theirs: of "angeles", nothing."""
    taken: Counter[str] = Counter()
    for phrase in phrases:
        taken.update({phrase.first: phrase.uses, phrase.second: phrase.uses})
    return [
        _Term(text, uses - taken[text], min(documents, uses - taken[text]))
        for text, uses, documents in words
    ]
