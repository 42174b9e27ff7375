from .alignment import entropy as entropy
from .alignment import polarity as polarity
from .clustering import cluster_scores as cluster_scores
from .coherence import c_v as c_v
from .coherence import npmi as npmi
from .coherence import topic_diversity as topic_diversity
