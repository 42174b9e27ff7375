from .topics.measures import c_v as c_v
from .topics.measures import cluster_scores as cluster_scores
from .topics.measures import entropy as entropy
from .topics.measures import npmi as npmi
from .topics.measures import polarity as polarity
from .topics.measures import topic_diversity as topic_diversity
