"""From raw texts to counts: cleaning, words, phrases and the vocabulary."""

from supertopics.text.fingerprints import text_fingerprints
from supertopics.text.statistics import TermStatistics
from supertopics.text.vectorizer import Vectorizer

__all__ = ["TermStatistics", "Vectorizer", "text_fingerprints"]
