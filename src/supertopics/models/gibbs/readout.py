"""Coefficients from topic shares to scores."""

import math

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax

from supertopics.core.arrays import Array
from supertopics.models.gibbs.chain import Check, ridge
from supertopics.models.gibbs.response import Response

_RIDGE_PENALTY = 0.1
_LOGIT_PENALTY = 1 / 30
_MAX_STEPS = 40
_MOST_ROWS = 30_000


def fit_readout(shares: Array, targets: Array, response: Response, check: Check) -> Array:
    """(topics, outputs): ridge or logistic regression, shrunk towards the prior's scores.

    Shares sum to 1, so a row is also the score of a document that lies wholly in that topic.
    """
    gram = shares.T @ shares
    if response.task == "number":
        return ridge(gram, shares.T @ response.encode(targets), _RIDGE_PENALTY)

    stride = math.ceil((len(shares) + 1) / _MOST_ROWS)
    if stride > 1:
        rows = np.argsort(response.strata(targets), kind="stable")[::stride]
        return fit_readout(shares[rows], targets[rows], response, check)

    prior = response.prior_scores
    # In these coordinates the loss is nearly round, so that few steps are needed.
    curvature, axes = np.linalg.eigh(gram / max(4, len(prior)))
    basis = axes / np.sqrt(np.abs(curvature) + _LOGIT_PENALTY)
    features = shares @ basis

    def loss_and_gradient(flat: Array) -> tuple[float, Array]:
        check()
        position = flat.reshape(-1, len(prior))
        scores, departures = features @ position + prior, basis @ position
        fitted = softmax(scores, axis=1) if response.task == "class" else expit(scores)
        loss = response.losses(scores, targets).sum() + _LOGIT_PENALTY * (departures**2).sum() / 2
        gradient = features.T @ (fitted - targets) + _LOGIT_PENALTY * basis.T @ departures
        return loss, gradient.ravel()

    start = np.zeros(len(gram) * len(prior))
    options = {"maxiter": _MAX_STEPS, "ftol": 1e-4}
    best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=options).x
    return np.asarray(basis @ best.reshape(-1, len(prior)) + prior)
