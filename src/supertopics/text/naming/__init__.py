"""The names, word lists and examples by which topics are shown."""

from supertopics.text.naming.phrases import TopicDescriptions, describe_topics
from supertopics.text.naming.words import (
    check_names,
    distinctive_words,
    name_topics,
    readable,
    shown_words,
    suggest_merges,
    topics_table,
)

__all__ = [
    "TopicDescriptions",
    "check_names",
    "describe_topics",
    "distinctive_words",
    "name_topics",
    "readable",
    "shown_words",
    "suggest_merges",
    "topics_table",
]
