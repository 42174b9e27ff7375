"""Corrections to the packaged stop lists: space-separated words, by ISO 639-1 code."""

from supertopics.text.word_lists.content import CONTENT_WORDS
from supertopics.text.word_lists.fillers import FILLERS
from supertopics.text.word_lists.judgements import JUDGEMENTS, NEGATIONS

__all__ = ["CONTENT_WORDS", "FILLERS", "JUDGEMENTS", "NEGATIONS"]
