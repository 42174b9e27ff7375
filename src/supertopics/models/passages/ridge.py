"""Ridge regression on embeddings and terms together, for several folds and penalties at once."""

import numpy as np

from supertopics.core.arrays import Array, Counts

# Conjugate gradients stop at this share of the first residual; predictions settle well before.
_TOLERANCE = 1e-3
_MAX_STEPS = 200


def solve_ridges(
    embeddings: Array, terms: Counts, y: Array, trains: Array, penalties: Array
) -> tuple[Array, Array]:
    """One regression for each column of `trains`, a (rows, fits) mask, with its own penalty.

    Returns the weights, (dimensions + terms, fits), and the unpenalised intercepts. The fits
    share every pass over the features, which is where the time goes.
    """
    n_dimensions = embeddings.shape[1]
    mask = trains.astype(np.float32)
    share = mask / mask.sum(axis=0)

    def forward(weights: Array) -> Array:
        return np.asarray(embeddings @ weights[:n_dimensions] + terms @ weights[n_dimensions:])

    def backward(values: Array) -> Array:
        centred = mask * (values - (share * values).sum(axis=0))
        return np.vstack([embeddings.T @ centred, terms.T @ centred])

    residual = backward(y.astype(np.float32)[:, None])
    weights, direction = np.zeros_like(residual), residual.copy()
    size = np.einsum("ij,ij->j", residual, residual)
    enough, tiny = _TOLERANCE**2 * size, np.finfo(np.float32).tiny
    for _ in range(_MAX_STEPS):
        if not (unsolved := size > enough).any():
            break
        image = backward(forward(direction)) + penalties.astype(np.float32) * direction
        step = unsolved * size / np.maximum(np.einsum("ij,ij->j", direction, image), tiny)
        weights += step * direction
        residual -= step * image
        before, size = size, np.einsum("ij,ij->j", residual, residual)
        direction = residual + unsolved * size / np.maximum(before, tiny) * direction
    return weights, (share * (y[:, None] - forward(weights))).sum(axis=0)
