"""The words of passages: which have none of substance, and which belong to each topic."""

import numpy as np

from supertopics.core.arrays import Array
from supertopics.models.exclusivity import lean_to_exclusive
from supertopics.models.passages.reading import EmbeddedPassages
from supertopics.models.passages.training import Trained
from supertopics.models.passages.vectors import membership
from supertopics.text import Vectorizer
from supertopics.text.tokens.stop_words import judgement_words

# Keeps every word's weight above zero, and far below that of a word seen once.
_SMOOTHING = 0.01
# People read these lists, and under plain counts the same common words would lead most of them.
_EXCLUSIVITY = 1.0


def wordless(passages: EmbeddedPassages, vectorizer: Vectorizer) -> Array:
    """(passages,) bool: those of nothing but stop words and bare verdicts, as "Not good at all"."""
    verdicts = judgement_words(vectorizer.rules().tokenizer.languages)
    terms = vectorizer.get_feature_names_out()
    substantial = np.array([not verdicts.issuperset(term.split("_")) for term in terms], float)
    return np.asarray(passages.counts @ substantial + passages.unknown == 0)


def topic_words(
    passages: EmbeddedPassages, trained: Trained, descriptions: list[str], vectorizer: Vectorizer
) -> Array:
    """(topics, words) from the topics' passages. A description counts as one of its theme's."""
    theme_of_topic = trained.model.topics.sides.theme_of_topic
    counts = (membership(trained.topic, len(theme_of_topic)) @ passages.counts).toarray()
    counts = counts.astype(np.float64) + _SMOOTHING
    if descriptions:
        coded = theme_of_topic < len(descriptions)
        counts[coded] += vectorizer.transform(descriptions)[theme_of_topic[coded]].toarray()
    return lean_to_exclusive(counts, _EXCLUSIVITY)
