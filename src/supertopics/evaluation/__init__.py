"""Measures and statistics on plain arrays; nothing here knows a particular model."""

from supertopics.evaluation.alignment import entropy, polarity
from supertopics.evaluation.clustering import cluster_scores
from supertopics.evaluation.coherence import c_v, npmi, topic_diversity

__all__ = ["c_v", "cluster_scores", "entropy", "npmi", "polarity", "topic_diversity"]
