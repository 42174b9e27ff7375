"""Match the topics of independent chains and shards to one consensus set."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from supertopics.core.arrays import Array, Counts

# The matches settle within a few passes. This only bounds ties that keep swapping.
_MAX_PASSES = 10


def match_topics(word_topics: Sequence[Counts], n_seeded: int = 0) -> tuple[Array, Array | None]:
    """Pair topics one to one, by the overlap Σ_w √(φ_w φ'_w) of their words.

    Each member in turn is matched to the sum of the others, which can only raise the total
    overlap, until no match changes.

    Parameters
    ----------
    word_topics : each member's sparse (words, topics) counts
    n_seeded : so many first topics mean the same in every member, and keep their places

    Returns
    -------
    matching : (members, topics) the member's own topic that belongs to each consensus topic
    agreement : (topics,) the mean overlap of two members, from 0 to 1; None for one member
    """
    n_members, n_topics = len(word_topics), word_topics[0].shape[1]
    matching = np.tile(np.arange(n_topics), (n_members, 1))
    if n_members == 1:
        return matching, None
    roots = [_root_probabilities(counts) for counts in word_topics]
    summed = roots[0].toarray()
    for turn in range(_MAX_PASSES):
        before = matching.copy()
        for member in range(0 if turn else 1, n_members):
            own = roots[member].toarray()
            if turn:
                summed -= own[matching[member]]
            overlaps = (roots[member] @ summed.T).T
            # No other match can make up for this much.
            overlaps[range(n_seeded), range(n_seeded)] += n_members * n_topics
            matching[member] = linear_sum_assignment(overlaps, maximize=True)[1]
            summed += own[matching[member]]
        if turn and (matching == before).all():
            break
    with_itself = sum(
        root.getnnz(axis=1)[order] > 0 for root, order in zip(roots, matching, strict=True)
    )
    agreement = ((summed**2).sum(axis=1) - with_itself) / (n_members * (n_members - 1))
    return matching, agreement.clip(0, 1)


def _root_probabilities(word_topic: Counts) -> Counts:
    counts = word_topic.T.tocsr().astype(np.float64)
    sizes = np.maximum(counts @ np.ones(counts.shape[1]), 1)
    counts.data = np.sqrt(counts.data / np.repeat(sizes, np.diff(counts.indptr)))
    return counts
