"""Naming a fitted model's topics and themes from the passages that it assigns to them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from supertopics.core.arrays import Array
from supertopics.core.passages import AssignedPassages
from supertopics.core.summary import TopicSummary
from supertopics.text.names.examples import choose_examples
from supertopics.text.names.forms import lemmatiser
from supertopics.text.names.phrases import Phrase, rank_phrases
from supertopics.text.names.salience import Salience, measure_salience
from supertopics.text.names.sample import Sample, draw_sample
from supertopics.text.names.word_lists import choose_words, common_to_all
from supertopics.text.names.word_names import name_by_words, name_key, naming_words
from supertopics.text.vectorizer import Vectorizer

# A phrase far worse than a topic's best, which another topic took, says less than its words do.
_WEAKEST_SHARE = 0.2
# The words that a reader sees beside the name.
_LEADING_WORDS = 8


@dataclass(frozen=True)
class TopicDescriptions:
    """One entry for each topic.

    Attributes
    ----------
    names : no two alike
    themes : blank unless the topic is a side of a theme, or comes from a codebook
    examples : blank if nothing may be quoted, or no passage is the topic's
    word_lists : vocabulary columns, for `TopicSummary`
    """

    names: list[str]
    themes: list[str]
    examples: list[str]
    word_lists: list[list[int]]


def describe_topics(
    summary: TopicSummary,
    vectorizer: Vectorizer,
    texts: Sequence[str],
    rows: Array,
    assign: Callable[[Array], AssignedPassages],
    *,
    quotes: bool = True,
    subjects: Sequence[int] | Array | None = None,
    codes: Sequence[str] | Array | None = None,
) -> TopicDescriptions:
    """Name each topic by a phrase of its passages or, without `quotes`, by its words.

    `assign` is called once, with a sample of `rows`. Topics with equal `subjects` are the sides
    of one theme, and `codes` are the names that a codebook gave.
    """
    rules, n_topics = vectorizer.rules(), len(summary.topic_word)
    lemma = lemmatiser(rules.tokenizer.languages)
    sample = draw_sample(texts, rows, assign, rules, n_topics)
    if sample.judged.sum() > 1:
        common = common_to_all(
            sample.rates(vectorizer.count_cleaned(sample.texts)[0]), sample.judged
        )
    else:
        common = common_to_all(summary.topic_word)
    word_lists = choose_words(summary, common, lemma)
    words = naming_words(replace(summary, word_lists=word_lists), lemma)
    salience = measure_salience(sample, rules.tokenizer, summary.vocabulary, lemma)
    namer = _Namer(sample, salience, words, quotes)
    names, themes = namer.name_all(
        np.arange(n_topics) if subjects is None else np.asarray(subjects),
        [""] * n_topics if codes is None else list(map(str, codes)),
    )
    examples = choose_examples(sample, salience) if quotes else [""] * n_topics
    return TopicDescriptions(names, themes, examples, word_lists)


class _Namer:
    """Hands out names, so that no two topics or themes get the same one."""

    def __init__(
        self, sample: Sample, salience: Salience, words: list[list[str]], quotes: bool
    ) -> None:
        self._sample, self._salience, self._words, self._quotes = sample, salience, words, quotes
        self._taken: set[frozenset[str]] = set()
        self._taken_terms: set[frozenset[int]] = set()
        self._sides: list[tuple[int, ...]] = []

    def name_all(self, subjects: Array, codes: list[str]) -> tuple[list[str], list[str]]:
        """The topics' names and themes. A codebook chooses first, then themes, then topics."""
        self._taken |= set(map(name_key, codes))
        sides = self._sides = [tuple(np.flatnonzero(subjects == s).tolist()) for s in subjects]
        split = sorted({group for group in sides if len(group) > 1 and not codes[group[0]]})
        theme_of = dict(zip(split, self._name(split), strict=True))
        uncoded = [(t,) for t, code in enumerate(codes) if not code or codes.count(code) > 1]
        name_of = dict(zip(uncoded, self._name(uncoded), strict=True))
        return (
            [name_of.get((topic,), code) for topic, code in enumerate(codes)],
            [code or theme_of.get(group, "") for code, group in zip(codes, sides, strict=True)],
        )

    def _name(self, groups: Sequence[tuple[int, ...]]) -> list[str]:
        """A phrase that several would like goes to the one that it suits best."""
        offers = []
        for place, group in enumerate(groups):
            ranked = self._phrases(group)
            offers += [(p, place) for p in ranked if p.score >= _WEAKEST_SHARE * ranked[0].score]
        names: dict[int, str] = {}
        for phrase, place in sorted(offers, key=lambda offer: -offer[0].score):
            free = (
                name_key(phrase.text) not in self._taken and phrase.terms not in self._taken_terms
            )
            if free and place not in names:
                names[place] = phrase.text
                self._taken.add(name_key(phrase.text))
                self._taken_terms.add(phrase.terms)
        return [names.get(place) or self._by_words(group) for place, group in enumerate(groups)]

    def _phrases(self, group: tuple[int, ...]) -> list[Phrase]:
        if not self._quotes:
            return []
        listed = [word for topic in group for word in self._words[topic][:_LEADING_WORDS]]
        opposed = [topic for topic in self._sides[group[0]] if topic not in group]
        return rank_phrases(self._sample, self._salience, list(group), listed, opposed)

    def _by_words(self, group: tuple[int, ...]) -> str:
        spelt = self._salience.spellings if self._quotes else {}
        lists = [
            [
                " ".join(spelt.get(word, word) for word in term.split())
                for term in self._words[topic]
            ]
            for topic in group
        ]
        if len(lists) == 1:
            return name_by_words(lists[0], self._taken, n_words=2 if self._quotes else 3)
        singles = [" ".join(terms).split() for terms in lists]
        shared = sorted(
            set.intersection(*map(set, singles)) - self._salience.judgements,
            key=lambda word: (sum(words.index(word) for words in singles), word),
        )
        if shared:
            return name_by_words(shared, self._taken, n_words=1)
        return name_by_words([words[0] for words in lists], self._taken)
