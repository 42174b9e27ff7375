"""A rough ridge regression of many outcomes on sparse features, all in one pass.

scikit-learn's solvers take one outcome at a time, and with 150 labels eight times as long.
"""

import numpy as np

from supertopics.core.arrays import Array, Counts
from supertopics.core.targets.tally import ratio

# Fifteen steps ranked wrong labels no better.
_N_STEPS = 8
# Outcomes are solved for this many at a time, which bounds the memory.
_BATCH = 128


def ridge_scores(features: Counts, outcomes: Array, new: Counts, penalty: float) -> Array:
    """Predictions for the `new` rows, by conjugate gradients on the dual problem."""
    # A term that one text alone has adds only to that text's likeness to itself.
    shared = features.getnnz(axis=0) + new.getnnz(axis=0) > 1
    diagonal = penalty + np.asarray(features[:, ~shared].power(2).sum(axis=1), dtype=np.float32)
    features, new = (rows[:, shared].astype(np.float32) for rows in (features, new))
    by_term, means = features.T.tocsr(), outcomes.mean(axis=0)
    scores = np.empty((new.shape[0], outcomes.shape[1]))
    for start in range(0, outcomes.shape[1], _BATCH):
        batch = slice(start, start + _BATCH)
        residual = (outcomes[:, batch] - means[batch]).astype(np.float32)
        dual, direction = np.zeros_like(residual), residual.copy()
        size = _dots(residual, residual)
        for _ in range(_N_STEPS):
            image = features @ (by_term @ direction) + diagonal * direction
            step = ratio(size, _dots(direction, image)).astype(np.float32)
            dual += step * direction
            residual -= step * image
            size, earlier = _dots(residual, residual), size
            direction = residual + ratio(size, earlier).astype(np.float32) * direction
        scores[:, batch] = new @ (by_term @ dual) + means[batch]
    return scores


def _dots(first: Array, second: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->j", first, second))
