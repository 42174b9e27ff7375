"""A rough ridge regression of many outcomes on sparse features, all in one pass.

scikit-learn's solvers take one outcome at a time, and with 150 labels eight times as long.
"""

from collections.abc import Callable

import numpy as np

from supertopics.core.arrays import Array, Counts

# Fifteen steps ranked wrong labels no better.
_N_STEPS = 8
# Outcomes are solved for this many at a time, which bounds the memory.
_BATCH = 128


def ridge_scores(features: Counts, outcomes: Array, new: Counts, penalty: float) -> Array:
    """Predictions for the `new` rows, by conjugate gradients on the dual problem."""
    # A term that one text alone has adds only to that text's similarity to itself.
    shared = features.getnnz(axis=0) + new.getnnz(axis=0) > 1
    diagonal = penalty + np.asarray(features[:, ~shared].power(2).sum(axis=1), dtype=np.float32)
    features, new = (rows[:, shared].astype(np.float32, copy=False) for rows in (features, new))
    by_term, means = features.T.tocsr(), outcomes.mean(axis=0)
    scores = np.empty((new.shape[0], outcomes.shape[1]))
    for start in range(0, outcomes.shape[1], _BATCH):
        batch = slice(start, start + _BATCH)
        centred = (outcomes[:, batch] - means[batch]).astype(np.float32)
        dual = conjugate_gradients(
            lambda trial: features @ (by_term @ trial) + diagonal * trial, centred, _N_STEPS
        )
        scores[:, batch] = new @ (by_term @ dual) + means[batch]
    return scores


def conjugate_gradients(
    times: Callable[[Array], Array], right_sides: Array, max_steps: int, tolerance: float = 0.0
) -> Array:
    """Solve `times(x) = right_sides` for every column at once, in the precision of `right_sides`.

    A column is left alone once its residual has fallen to `tolerance` times the first.
    """
    solution, residual, direction = np.zeros_like(right_sides), right_sides.copy(), right_sides
    size = _dots(residual, residual)
    enough, tiny = tolerance**2 * size, np.finfo(size.dtype).tiny
    for _ in range(max_steps):
        if not (unsolved := size > enough).any():
            break
        image = times(direction)
        step = unsolved * size / np.maximum(_dots(direction, image), tiny)
        solution += step * direction
        residual -= step * image
        before, size = size, _dots(residual, residual)
        direction = residual + unsolved * size / np.maximum(before, tiny) * direction
    return solution


def _dots(first: Array, second: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->j", first, second))
