"""Which words may be in a name, and how well a set of them suits a topic or a theme."""

from collections.abc import Sequence

import numpy as np

from supertopics.text.names.salience import Salience

# How much being said often counts, beside being made of the topic's own words.
_SUPPORT_POWER = 0.3
# By the number of terms: one word seldom says enough, and three seldom say more than two.
_LENGTH_FACTORS = {1: 0.35, 2: 1.0, 3: 0.85}
MOST_TERMS = max(_LENGTH_FACTORS)
# Terms that weigh less than this, beside the topic's best word, miss what it is about.
_LEAST_WEIGHT = 0.4
# A term that adds next to nothing costs a phrase up to 40% of its score.
_IDLE_TERM = 0.03
_EVENNESS_POWER = 0.15
# One word names a topic only if this share of its passages have it.
_LONE_WORD_RATE = 0.3
# A theme's name has two words only if they are a set phrase, as "noise level" is.
_SET_PHRASE_SHARE = 0.25
# A word this much rarer than its partner narrows the subject to a corner: "restaurant week".
# Praise and blame have many synonyms, so each of those may be rare.
_CORNER_SHARE = 0.17
# For a phrase with none of the topic's leading words, which is likely to be one story's.
_NARROW_FACTOR = 0.5
# For a side's phrase with no word that it uses `_ONE_SIDED` times as often as the other side.
_NEUTRAL_FACTOR = 0.3
_ONE_SIDED = 3


class Scales:
    """Weighs a set of terms as a name, given the share of passages that have them together."""

    def __init__(
        self, salience: Salience, topics: list[int], listed: Sequence[str], opposed: list[int]
    ) -> None:
        self._is_theme = len(topics) > 1
        # What every side of a theme says is its subject; what only one says is its verdict.
        self._scores = salience.scores[topics].min(axis=0)
        self._rates = salience.rates[topics].mean(axis=0)
        self._one_sided = self._rates > _ONE_SIDED * salience.rates[opposed].max(0, initial=0)
        self._least = 0 if self._is_theme else _LEAST_WEIGHT * self._scores.max(initial=0)
        self._negations = salience.terms(salience.negations)
        self._judgements = salience.terms(salience.judgements)
        self._listed = salience.terms(" ".join(listed).split())

    def __call__(self, terms: frozenset[int], support: float) -> float:
        columns = sorted(terms - self._negations)
        scores, rates = self._scores[columns], self._rates[columns]
        if terms & self._negations:  # The word is the topic's only as far as the topic negates it.
            scores = scores * np.minimum(support / rates, 1)
        if self._is_theme:
            too_rare = support < _SET_PHRASE_SHARE * rates.max()
        else:
            too_rare = len(terms) == 1 and rates[0] < _LONE_WORD_RATE
            plain = self._rates[sorted(terms - self._judgements)]
            too_rare |= plain.min(initial=1) < _CORNER_SHARE * rates.max()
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


def barred_terms(salience: Salience, topics: list[int], listed: Sequence[str]) -> list[bool]:
    """For each lemma, whether it must stay out of this name."""
    barred = np.asarray(salience.common[topics].all(axis=0))
    # Among complaints about credit, "credit" says nothing and "credit card" does.
    in_phrases = (word for term in listed if " " in term for word in term.split())
    barred[list(salience.terms([*in_phrases, *salience.negations]))] = False
    if len(topics) > 1:
        rates = salience.rates[topics]
        barred |= rates.max(axis=0) > _ONE_SIDED * rates.min(axis=0)
        barred[list(salience.terms(salience.judgements))] = True
    return list(barred)
