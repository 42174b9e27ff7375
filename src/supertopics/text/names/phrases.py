"""Phrases that recur in a topic's passages, ranked as names for it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from supertopics.text.names.salience import Salience
from supertopics.text.names.sample import Sample
from supertopics.text.names.weighing import MOST_TERMS, Scales, barred_terms
from supertopics.text.names.word_names import LONGEST_NAME
from supertopics.text.segmenters import Word
from supertopics.text.tokenizer import BREAK

_MOST_WORDS = 4
_LONGEST_ACRONYM = 5
# A name is kept in the model file, so it must be something that several writers said.
_FEWEST_SOURCES = 3
# "Not" reverses the words this far after it: "would not want to go back".
_NEGATION_REACH = 3
# If another word does nearly as well for a theme, either alone would mislead.
_TIE = 0.75
# For a phrase that is always part of a longer one, as "year student" is.
_FRAGMENT_FACTOR = 0.3
# For each small word inside a phrase.
_SMALL_WORD_FACTOR = 0.85
# A wording with one more small word is chosen only if it is this many times as common.
_SMALL_WORD_COST = 4


class Phrase(NamedTuple):
    """A possible name. `terms` are its lemmas' columns, which its other wordings share."""

    text: str
    terms: frozenset[int]
    score: float


class _Use(NamedTuple):
    passage: int
    first: int
    last: int


def rank_phrases(
    sample: Sample, salience: Salience, topics: list[int], listed: Sequence[str], opposed: list[int]
) -> list[Phrase]:
    """Names for one topic, or for the theme of several, best first.

    `listed` are the words that a reader sees beside the name, and `opposed` are the other sides
    of a topic's theme.
    """
    barred = barred_terms(salience, topics, listed)
    members = np.flatnonzero(np.isin(sample.topic, topics)).tolist()
    found: defaultdict[frozenset[int], list[_Use]] = defaultdict(list)
    for passage in members:
        for first, last, terms in _runs(salience.words[passage], salience, barred):
            found[terms].append(_Use(passage, first, last))
    weigh, ranked = Scales(salience, topics, listed, opposed), []
    for terms, uses in found.items():
        n_sources = len({sample.source[use.passage] for use in uses})
        if n_sources < _FEWEST_SOURCES or not (score := weigh(terms, n_sources / len(members))):
            continue
        text, small_words = _best_wording(uses, len(terms), sample, salience)
        whole = np.mean([_stands_free(use, salience) for use in uses])
        score *= _SMALL_WORD_FACTOR**small_words * np.interp(whole, [0, 1], [_FRAGMENT_FACTOR, 1])
        if len(text) <= LONGEST_NAME:
            ranked.append(Phrase(text, terms, score))
    ranked.sort(key=lambda phrase: (-phrase.score, phrase.text))
    return _with_tie(ranked) if len(topics) > 1 else ranked


def _with_tie(ranked: list[Phrase]) -> list[Phrase]:
    if len(ranked) < 2 or ranked[1].score < _TIE * ranked[0].score:
        return ranked
    first, second = ranked[:2]
    both = Phrase(f"{first.text}, {second.text}", first.terms | second.terms, first.score)
    return [both, *ranked] if len(first.terms) == len(second.terms) == 1 else ranked


def _runs(
    words: list[Word], salience: Salience, barred: list[bool]
) -> Iterator[tuple[int, int, frozenset[int]]]:
    """The first and last place, and the terms, of each run of words that could be a name."""
    for first in _openings(words, salience):
        terms: list[int] = []
        for last, (_, _, word) in enumerate(words[first : first + _MOST_WORDS], first):
            term, negates = salience.columns.get(word), word in salience.negations
            if term is None:
                if word not in salience.small_words:
                    break
                continue
            if barred[term] or term in terms or len(terms) == MOST_TERMS:
                break
            terms.append(term)
            if not negates:
                yield first, last, frozenset(terms)


def _openings(words: list[Word], salience: Salience) -> Iterator[int]:
    """Where a name could start: never just after a negation, which it would lose."""
    negated_until = -1
    for place, (_, _, word) in enumerate(words):
        if word == BREAK:
            negated_until = -1
        elif word in salience.negations:
            negated_until = place + _NEGATION_REACH
        elif place <= negated_until:
            continue
        if word in salience.columns:
            yield place


def _stands_free(use: _Use, salience: Salience) -> bool:
    """For one word only what precedes it counts, which favours "food" over "tasted"."""
    words = salience.words[use.passage]
    beside = words[max(use.first - 1, 0) : use.first]
    if use.last > use.first:
        beside += words[use.last + 1 : use.last + 2]
    return not any(word in salience.columns or word[:1].isdigit() for *_, word in beside)


def _best_wording(
    uses: list[_Use], n_terms: int, sample: Sample, salience: Salience
) -> tuple[str, int]:
    """The usual way to write a phrase, and the number of small words in that."""
    wordings = Counter(
        (
            _wording(sample.texts[at], salience.words[at], first, last, salience),
            last + 1 - first - n_terms,
        )
        for at, first, last in uses
    )
    alike = Counter(text.casefold() for text, _ in wordings.elements())

    def merit(wording: tuple[str, int]) -> tuple[float, int, str]:
        text, small_words = wording
        # One writer's wording is used only if no other is shared.
        shared = alike[text.casefold()] - 0.9
        return shared / _SMALL_WORD_COST**small_words, wordings[wording], text

    return max(wordings, key=merit)


def _wording(text: str, words: list[Word], first: int, last: int, salience: Salience) -> str:
    """As it was written, but without capitals that only shout or start the passage."""
    start, end = words[first][0], words[last][1]
    if first and words[first][2] == "not" and words[first - 1][1] == start:
        start = words[first - 1][0]  # The whole of "wasn't".
    written = text[start:end]
    if written.isupper() and len(written) > _LONGEST_ACRONYM:
        return written.lower()
    opening, rest = text[start : words[first][1]], text[words[first][1] : end]
    if start > words[0][0] or not opening.istitle() or rest != rest.lower():
        return written
    return salience.spellings.get(opening.lower(), opening.replace("İ", "i").lower()) + rest
