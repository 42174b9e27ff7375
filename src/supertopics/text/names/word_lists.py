"""The words that are shown for a topic."""

from collections.abc import Sequence

import numpy as np

from supertopics.core.arrays import Array
from supertopics.core.summary import TopicSummary, top_words
from supertopics.text.names.forms import Lemma
from supertopics.text.tokenizer import JOINER

_LIST_WORDS = 50
# A word is common to all topics if three in four use it at least this often, relative to the mean.
_COMMON_RATE = 0.45
# Twin topics share out such words by chance, so this is enough if the middle topic is average.
_UNEVEN_RATE = 0.2
_AVERAGE_RATES = (0.7, 1.25)
# It still belongs to a topic that uses it this much more often than the mean.
_OWN_RATE = 3
# Sievert and Shirley's relevance, with λ = 1 - this.
_LIFT_WEIGHT = 0.8
# Below this share of a topic's first word, a word is only the prior's smoothing.
_FAINTEST = 1e-3


def shown_words(summary: TopicSummary, n_words: int) -> list[list[int]]:
    """Up to `n_words` vocabulary columns for each topic, the most frequent first."""
    lists = summary.word_lists
    if lists is None:
        lists = choose_words(summary, common_to_all(summary.topic_word), str)
    return [columns[:n_words] for columns in lists]


def distinctive_words(summary: TopicSummary, n_words: int) -> list[list[int]]:
    """As `shown_words`, but in favour of those that other topics lack."""
    return [
        by_relevance(summary, topic, columns, _LIFT_WEIGHT)[:n_words]
        for topic, columns in enumerate(shown_words(summary, _LIST_WORDS))
    ]


def by_relevance(
    summary: TopicSummary, topic: int, columns: list[int], lift_weight: float
) -> list[int]:
    """`columns` by their probability in the topic over a power of that in the corpus."""
    # An unused topic still counts a little, or its words would have no overall frequency.
    overall = (summary.shares + 1e-3) @ summary.topic_word[:, columns]
    relevance = summary.topic_word[topic, columns] / np.maximum(overall, 1e-300) ** lift_weight
    return [columns[place] for place in np.argsort(-relevance, kind="stable")]


def common_to_all(rates: Array, judged: Array | None = None) -> Array:
    """(topics, words) bool: where a word says nothing about a topic, as nearly all use it alike.

    `rates` is how often each topic uses each word, and is reliable for the topics `judged`.
    """
    reliable = rates if judged is None else rates[judged]
    if len(reliable) < 2:
        return np.zeros(rates.shape, dtype=bool)
    mean = reliable.mean(axis=0)
    low, middle = np.quantile(reliable, [0.25, 0.5], axis=0, method="lower") / (mean + 1e-300)
    is_average = (_AVERAGE_RATES[0] < middle) & (middle < _AVERAGE_RATES[1])
    widespread = low > np.where(is_average, _UNEVEN_RATE, _COMMON_RATE)
    is_own = (rates >= _OWN_RATE * mean) & (True if judged is None else judged[:, None])
    common: Array = widespread & ~is_own
    return common


def choose_words(summary: TopicSummary, common: Array, lemma: Lemma) -> list[list[int]]:
    """Each topic's likeliest words but those `common` to all, in one form each."""
    lists = []
    for topic, ranked in enumerate(top_words(summary.topic_word, 3 * _LIST_WORDS)):
        weights = summary.topic_word[topic, ranked]
        used = ranked[weights >= _FAINTEST * weights[0]]
        telling = used[~common[topic, used]]
        # A topic with nothing of its own is still shown by something.
        lists.append(_one_form_each(telling if len(telling) else used, summary.vocabulary, lemma))
    return lists


def readable(term: str) -> str:
    """A term with spaces between the words of a phrase."""
    return term.replace(JOINER, " ").strip() or term


def _one_form_each(columns: Array, vocabulary: Sequence[str], lemma: Lemma) -> list[int]:
    firsts: dict[str, int] = {}
    for column in columns.tolist():
        firsts.setdefault(lemma(vocabulary[column]), column)
        if len(firsts) == _LIST_WORDS:
            break
    return list(firsts.values())
