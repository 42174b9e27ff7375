"""From raw texts to counts: cleaning, words, phrases and the vocabulary."""

from supertopics.text.cleaning.markup import placeholder_rows
from supertopics.text.screening.duplicates import find_duplicates, text_fingerprints
from supertopics.text.screening.leakage import find_leakage
from supertopics.text.tokens.vocabulary import TermStatistics
from supertopics.text.vectorizer import Vectorizer

__all__ = [
    "TermStatistics",
    "Vectorizer",
    "find_duplicates",
    "find_leakage",
    "placeholder_rows",
    "text_fingerprints",
]
