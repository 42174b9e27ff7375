"""Phrases that recur in a topic's passages, ranked as names for it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from supertopics.text.names.salience import Salience
from supertopics.text.names.sample import Sample
from supertopics.text.names.word_names import LONGEST_NAME
from supertopics.text.segmenters import Word
from supertopics.text.tokenizer import BREAK

_MOST_WORDS = 4
# A name is kept in the model file, so it must be something that several writers said.
_FEWEST_SOURCES = 3
# "Not" reverses the words this far after it: "would not want to go back".
_NEGATION_REACH = 3
# How much being said often counts, beside being made of the topic's own words.
_SUPPORT_POWER = 0.3
# By the number of terms: one word seldom says enough, and three seldom say more than two.
_LENGTH_FACTORS = {1: 0.3, 2: 1.0, 3: 0.85}
# Terms that weigh less than this, beside the topic's best word, miss what it is about.
_LEAST_WEIGHT = 0.4
# A term that adds next to nothing costs a phrase up to 40% of its score.
_IDLE_TERM = 0.03
_EVENNESS_POWER = 0.15
# One word names a topic only if this share of its passages have it.
_LONE_WORD_RATE = 0.3
# For a phrase with none of the topic's leading words, which is likely to be one story's.
_NARROW_FACTOR = 0.5
# For a side's phrase with no word that it uses `_ONE_SIDED` times as often as the other side.
_NEUTRAL_FACTOR = 0.3
_ONE_SIDED = 2.5
# For a phrase that is always part of a longer one, as "year student" is.
_FRAGMENT_FACTOR = 0.4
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
    barred = _barred(salience, topics, listed)
    members = np.flatnonzero(np.isin(sample.topic, topics)).tolist()
    found: defaultdict[frozenset[int], list[_Use]] = defaultdict(list)
    for passage in members:
        for first, last, terms in _runs(salience.words[passage], salience, barred):
            found[terms].append(_Use(passage, first, last))
    weigh, ranked = _Scales(salience, topics, listed, opposed), []
    for terms, uses in found.items():
        n_sources = len({sample.source[use.passage] for use in uses})
        if n_sources < _FEWEST_SOURCES or not (score := weigh(terms, n_sources / len(members))):
            continue
        text, small_words = _best_wording(uses, len(terms), sample, salience)
        whole = np.mean([_stands_free(use, salience) for use in uses]) if len(terms) > 1 else 1
        score *= _SMALL_WORD_FACTOR**small_words * np.interp(whole, [0, 1], [_FRAGMENT_FACTOR, 1])
        if len(text) <= LONGEST_NAME:
            ranked.append(Phrase(text, terms, score))
    return sorted(ranked, key=lambda phrase: (-phrase.score, phrase.text))


class _Scales:
    """Weighs a set of terms as a name, given the share of passages that have them together."""

    def __init__(
        self, salience: Salience, topics: list[int], listed: Sequence[str], opposed: list[int]
    ) -> None:
        self._is_theme = len(topics) > 1
        # What every side of a theme says is its subject; what only one says is its verdict.
        self._scores = salience.scores[topics].min(axis=0)
        self._rates = salience.rates[topics].mean(axis=0)
        self._one_sided = self._rates > _ONE_SIDED * salience.rates[opposed].max(0, initial=0)
        self._least = _LEAST_WEIGHT * self._scores.max(initial=0)
        self._negations = salience.terms(salience.negations)
        self._listed = salience.terms(" ".join(listed).split())

    def __call__(self, terms: frozenset[int], support: float) -> float:
        columns = sorted(terms - self._negations)
        scores, rates = self._scores[columns], self._rates[columns]
        if terms & self._negations:  # The word is the topic's only as far as the topic negates it.
            scores = scores * np.minimum(support / rates, 1)
        too_rare = len(terms) == 1 and not self._is_theme and rates[0] < _LONE_WORD_RATE
        if too_rare or scores.sum() <= self._least:
            return 0
        return float(
            scores.sum()
            * support**_SUPPORT_POWER
            * max(scores.min() / scores.max(), _IDLE_TERM) ** _EVENNESS_POWER
            * (1 if self._is_theme else _LENGTH_FACTORS[len(terms)])
            * (1 if terms & self._listed else _NARROW_FACTOR)
            * (1 if self._one_sided[list(terms)].any() else _NEUTRAL_FACTOR)
        )


def _barred(salience: Salience, topics: list[int], listed: Sequence[str]) -> list[bool]:
    """For each lemma, whether it must stay out of this name."""
    barred = np.asarray(salience.common[topics].all(axis=0))
    # Among complaints about credit, "credit" says nothing and "credit card" does.
    in_phrases = (word for term in listed if " " in term for word in term.split())
    barred[list(salience.terms([*in_phrases, *salience.negations]))] = False
    if len(topics) > 1:
        barred[list(salience.terms(salience.judgements))] = True
    return list(barred)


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
            if barred[term] or term in terms or len(terms) == len(_LENGTH_FACTORS):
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
    words = salience.words[use.passage]
    beside = words[max(use.first - 1, 0) : use.first] + words[use.last + 1 : use.last + 2]
    return not any(word in salience.columns or word[:1].isdigit() for *_, word in beside)


def _best_wording(
    uses: list[_Use], n_terms: int, sample: Sample, salience: Salience
) -> tuple[str, int]:
    """The usual way to write a phrase, and the number of small words in that."""
    wordings = Counter(
        (_wording(sample.texts[at], salience.words[at], first, last), last + 1 - first - n_terms)
        for at, first, last in uses
    )
    alike = Counter(text.casefold() for text, _ in wordings.elements())

    def merit(wording: tuple[str, int]) -> tuple[float, int, str]:
        text, small_words = wording
        # One writer's wording is used only if no other is shared.
        shared = alike[text.casefold()] - 0.9
        return shared / _SMALL_WORD_COST**small_words, wordings[wording], text

    return max(wordings, key=merit)


def _wording(text: str, words: list[Word], first: int, last: int) -> str:
    """As it was written, but without a capital that only starts the passage."""
    start, end = words[first][0], words[last][1]
    if first and words[first][2] == "not" and words[first - 1][1] == start:
        start = words[first - 1][0]  # The whole of "wasn't".
    written = text[start:end]
    opens = start == words[0][0] and written[1:] == written[1:].lower()
    return written[0].lower() + written[1:] if opens and written[0] != "İ" else written
