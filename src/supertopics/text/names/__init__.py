"""The names, word lists and examples by which topics are shown."""

from supertopics.text.names.describing import TopicDescriptions, describe_topics
from supertopics.text.names.merges import suggest_merges
from supertopics.text.names.table import check_names, topics_table
from supertopics.text.names.word_lists import distinctive_words, readable, shown_words
from supertopics.text.names.word_names import name_topics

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
