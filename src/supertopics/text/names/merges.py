"""Topics so alike that a reader would report them as one theme."""

from collections.abc import Sequence

import numpy as np

from supertopics.core.arrays import Array
from supertopics.core.summary import TopicSummary
from supertopics.text.names.word_lists import shown_words

_COMPARED_WORDS = 20
# About half of the weight of their first words is on the same words.
_LEAST_LIKENESS = 0.55
# In standard deviations of the topics' coefficients. Further apart, a merge would hide an effect.
_WIDEST_GAP = 0.75


def suggest_merges(
    summary: TopicSummary, sides: Sequence[str] | None = None
) -> list[tuple[int, int]]:
    """Pairs of near twins, the most alike first, with each topic beside its nearest only.

    Topics that go with different outcomes are never twins, however alike their words are.
    """
    likeness = _likeness(summary) * _same_outcome(summary, sides)
    np.fill_diagonal(likeness, 0)
    pairs = {
        (min(topic, twin), max(topic, twin))
        for topic, twin in enumerate(likeness.argmax(axis=1).tolist())
        if likeness[topic, twin] >= _LEAST_LIKENESS
    }
    return sorted(pairs, key=lambda pair: (-likeness[pair], pair))


def _likeness(summary: TopicSummary) -> Array:
    """Bhattacharyya's coefficient of the shown words, so that common words don't make twins."""
    roots = np.zeros(summary.topic_word.shape)
    for topic, columns in enumerate(shown_words(summary, _COMPARED_WORDS)):
        weights = summary.topic_word[topic, columns]
        roots[topic, columns] = np.sqrt(weights / weights.sum())
    return roots @ roots.T


def _same_outcome(summary: TopicSummary, sides: Sequence[str] | None) -> Array:
    same = np.ones((len(summary.topic_word),) * 2, dtype=bool)
    if sides is not None:
        higher, lower = (np.array(sides) == side for side in ("higher", "lower"))
        same &= ~(np.outer(higher, lower) | np.outer(lower, higher))
    if summary.label_topic is not None:
        owners = summary.label_topic.argmax(axis=0)
        same &= owners[:, None] == owners
    if (coefficients := summary.coefficients) is not None and coefficients.ndim == 1:
        same &= np.abs(coefficients[:, None] - coefficients) <= _WIDEST_GAP * coefficients.std()
    return same
