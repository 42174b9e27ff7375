"""What a sweep of Eq. 1 reads and writes. Tables are float32, with padded rows."""

from typing import Any, NamedTuple

from supertopics.core.arrays import Array

# float32 values in a 512-bit register, which is also one cache line.
LANES = 16
# How many tokens ahead a word's row is fetched into the cache: about one trip to memory.
AHEAD = 6
# The padding's logarithm, so that it can't set the scale for the real topics' factors.
NEVER = -1e30


class Documents(NamedTuple):
    """Documents in order of their length N: where each starts, and each token's word and topic."""

    starts: Array
    words: Array
    topics: Array


class TopicCounts(NamedTuple):
    """N_dk, N_kw and N_k, with their priors: a row of α, β, and `smoothing`, which is Vβ."""

    document_topic: Array
    word_topic: Array
    topic_sizes: Array
    alphas: Array
    beta: Any
    smoothing: Any


class Supervision(NamedTuple):
    """However many responses there are, they enter Eq. 1 only through these two tables.

    A token that joins topic j multiplies the response's factor for topic k by
    exp(-pairs[j, k] / N²).

    Attributes
    ----------
    pulls : (y_d - ηᵀz̄_d) · η_k / ρ. Documents beyond its end have no response
    pairs : η_j · η_k / ρ, and then a row that holds the diagonal
    slopes : a row s with pairs[j, k] = s_j s_k, as for a number or two classes, or else zeros
    scratch : 2K + 1 rows for the sweep's own use
    """

    pulls: Array
    pairs: Array
    slopes: Array
    scratch: Array
