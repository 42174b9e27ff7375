"""From raw texts to counts: cleaning, words, phrases and the vocabulary."""

from supertopics.text.copies import find_copies
from supertopics.text.fingerprints import text_fingerprints
from supertopics.text.giveaways import find_giveaways
from supertopics.text.placeholders import placeholder_rows
from supertopics.text.statistics import TermStatistics
from supertopics.text.vectorizer import Vectorizer

__all__ = [
    "TermStatistics",
    "Vectorizer",
    "find_copies",
    "find_giveaways",
    "placeholder_rows",
    "text_fingerprints",
]
