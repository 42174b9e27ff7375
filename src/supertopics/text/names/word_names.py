"""Names made of a topic's words, which quote nothing."""

from collections.abc import Iterator
from itertools import count

from supertopics.core.summary import TopicSummary
from supertopics.text.names.forms import Lemma
from supertopics.text.names.word_lists import by_relevance, readable, shown_words

_CANDIDATE_WORDS = 20
_NAME_WORDS = 3
_LIFT_WEIGHT = 0.4
# What fits beside a chart's bar.
LONGEST_NAME = 36


def name_topics(summary: TopicSummary) -> list[str]:
    """A few words that are both frequent in each topic and particular to it; no two alike."""
    taken: set[frozenset[str]] = set()
    return [name_by_words(words, taken) for words in naming_words(summary, str)]


def naming_words(summary: TopicSummary, lemma: Lemma) -> list[list[str]]:
    """Each topic's best words, without one that repeats another, as "car loan" does "loans"."""
    lists = []
    for topic, columns in enumerate(shown_words(summary, _CANDIDATE_WORDS)):
        kept, seen = [], set[str]()
        for column in by_relevance(summary, topic, columns, _LIFT_WEIGHT):
            lemmas = readable(lemma(summary.vocabulary[column])).split()
            if seen.isdisjoint(lemmas):
                kept.append(readable(summary.vocabulary[column]))
                seen.update(lemmas)
        lists.append(kept)
    return lists


def name_by_words(words: list[str], taken: set[frozenset[str]], n_words: int = _NAME_WORDS) -> str:
    """The first name from `words` that is not `taken`, to which it is added."""
    name = next(name for name in _variants(words, n_words) if name_key(name) not in taken)
    taken.add(name_key(name))
    return name


def name_key(name: str) -> frozenset[str]:
    """Equal for names that differ only in case, commas or the order of their words."""
    return frozenset(name.casefold().replace(",", " ").split())


def _variants(words: list[str], n_words: int) -> Iterator[str]:
    chosen = words[:n_words]
    if len(", ".join(chosen)) > LONGEST_NAME:
        chosen = chosen[:2]
    yield ", ".join(chosen)
    for word in words[len(chosen) :][:_NAME_WORDS]:
        yield ", ".join([*(chosen[:-1] or chosen), word])
    for copy in count(2):
        yield f"{', '.join(chosen)} ({copy})"
