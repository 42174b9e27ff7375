"""Ridge regression: from sums of squares, or for many folds and penalties in one pass."""

import numpy as np
import scipy

from supertopics.core.arrays import Array, Counts
from supertopics.evaluation.stats.ridge import conjugate_gradients

# Conjugate gradients stop at this share of the first residual; predictions settle well before.
_TOLERANCE = 5e-3
_MAX_STEPS = 200
_ENOUGH_ROWS = 10_000


def ridge(gram: Array, cross: Array, penalty: float) -> Array:
    """The weights, from XᵀX and Xᵀy. The penalty's floor outweighs float32's rounding in `gram`."""
    penalty = max(penalty, 1e-6 * float(gram.diagonal().max()))
    return np.asarray(np.linalg.solve(gram + penalty * np.eye(len(gram)), cross))


def solve_ridges(
    embeddings: Array, terms: Counts, y: Array, trains: Array, penalties: Array
) -> tuple[Array, Array]:
    """One regression for each column of `trains`, a (rows, fits) mask, with its own penalty.

    Returns the weights, (dimensions + terms, fits), and the unpenalised intercepts. The fits
    share every pass over the features, which is where the time goes.
    """
    n_dimensions, penalties = embeddings.shape[1], penalties.astype(np.float32)
    mask = trains.astype(np.float32)
    share = mask / mask.sum(axis=0)
    # The weights are solved for in units in which the loss curves about equally in every
    # direction, which takes a sixth of the steps.
    curvatures, axes = _principal_axes(embeddings)
    squares = terms.power(2).sum(axis=0)
    scales = (
        np.append(curvatures, np.asarray(squares)).astype(np.float32)[:, None] + penalties
    ) ** -0.5

    def turned(weights: Array) -> Array:
        return np.vstack([axes @ weights[:n_dimensions], weights[n_dimensions:]])

    def forward(weights: Array) -> Array:
        return np.asarray(embeddings @ weights[:n_dimensions] + terms @ weights[n_dimensions:])

    def backward(values: Array) -> Array:
        centred = mask * (values - (share * values).sum(axis=0))
        return np.vstack([axes.T @ (embeddings.T @ centred), terms.T @ centred])

    def normal_equations(units: Array) -> Array:
        weights = scales * units
        return np.asarray(scales * (backward(forward(turned(weights))) + penalties * weights))

    right_sides = scales * backward(y.astype(np.float32)[:, None])
    units = conjugate_gradients(normal_equations, right_sides, _MAX_STEPS, _TOLERANCE)
    weights = turned(scales * units)
    return weights, (share * (y[:, None] - forward(weights))).sum(axis=0)


def _principal_axes(rows: Array) -> tuple[Array, Array]:
    """The eigenvalues and eigenvectors of XᵀX, roughly."""
    # At random, since every nth row may be of one kind.
    some = rows[np.random.default_rng(0).permutation(len(rows))[:_ENOUGH_ROWS]]
    if not some.size:
        return np.empty(0), some.T @ some
    values, vectors = scipy.linalg.eigh(some.T @ some, driver="evd")
    return values.clip(min=0) * len(rows) / len(some), vectors


def choose_ridge_penalty(
    embeddings: Array, terms: Counts, y: Array, trains: Array, fold_of_row: Array, penalties: Array
) -> float:
    """By squared error. `fold_of_row` is the column of `trains` that a row validates, or -1."""
    rows, n_folds = np.flatnonzero(fold_of_row >= 0), trains.shape[1]
    every_fit = np.tile(trains, len(penalties)), np.repeat(penalties, n_folds)
    weights, intercepts = solve_ridges(embeddings, terms, y, *every_fit)
    on_embeddings, on_terms = np.split(weights, [embeddings.shape[1]])
    fitted = embeddings[rows] @ on_embeddings + terms[rows] @ on_terms + intercepts
    by_fold = fitted.reshape(len(rows), len(penalties), n_folds)
    errors = by_fold[np.arange(len(rows)), :, fold_of_row[rows]] - y[rows, None]
    return float(penalties[(errors**2).mean(axis=0).argmin()])
