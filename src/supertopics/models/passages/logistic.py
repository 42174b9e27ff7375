"""Logistic regression on embeddings and terms together, with labels that borrow from families."""

import numpy as np
import scipy
from scipy import sparse
from scipy.special import expit

from supertopics.core.arrays import Array, Counts
from supertopics.models.passages.vectors import blocks, normalise_logs

# Accuracy settles long before the loss does.
_OPTIONS = {"maxiter": 60, "ftol": 2e-4, "maxcor": 5}


class LogisticRegression:
    """A label's weights are the sum of those of its nodes: its own, and its ancestors'.

    A term has a weight only for the nodes that it was seen with, so that 150 labels take hardly
    more weights than two, and the model file stays small.

    Parameters
    ----------
    indicator : (texts, labels) sparse
    lineage : (nodes, labels) sparse; how much of each node's weights a label takes
    """

    def __init__(
        self,
        embeddings: Array,
        terms: Counts,
        indicator: Counts,
        lineage: Counts,
        *,
        multilabel: bool,
    ) -> None:
        self._embeddings, self._terms, self._indicator = embeddings, terms, indicator
        self._lineage, self._multilabel = lineage, multilabel
        self._seen = (terms.T @ (indicator @ lineage.T)).tocoo()
        n_nodes = lineage.shape[0]
        self._cuts = np.cumsum([n_nodes * embeddings.shape[1], self._seen.nnz])
        rates = (np.asarray(indicator.sum(axis=0)).ravel() + 0.5) / (indicator.shape[0] + 1)
        self._base = np.log(rates / (1 - rates) if multilabel else rates)

    def fit(self, penalty: float) -> tuple[Array, Counts, Array]:
        """The labels' weights on embeddings and on terms, and their intercepts."""
        start = np.zeros(self._cuts[-1] + len(self._base))
        best = scipy.optimize.minimize(
            self._loss, start, (penalty,), "L-BFGS-B", jac=True, options=_OPTIONS
        )
        return self._weights(best.x)

    def _weights(self, parameters: Array) -> tuple[Array, Counts, Array]:
        dense, scattered, intercepts = np.split(parameters.astype(np.float32), self._cuts)
        on_terms = sparse.csr_matrix((scattered, self._seen.coords), shape=self._seen.shape)
        on_embeddings = dense.reshape(self._embeddings.shape[1], -1) @ self._lineage
        return on_embeddings, on_terms @ self._lineage, intercepts + self._base

    def _loss(self, parameters: Array, penalty: float) -> tuple[float, Array]:
        on_embeddings, on_terms, intercepts = self._weights(parameters)
        on_terms = on_terms.toarray()
        loss, by_embedding = 0.0, np.zeros_like(on_embeddings)
        by_term, by_intercept = np.zeros_like(on_terms), np.zeros_like(intercepts)
        for rows in blocks(len(self._embeddings), len(intercepts)):
            embeddings, terms = self._embeddings[rows], self._terms[rows]
            errors = embeddings @ on_embeddings + terms @ on_terms + intercepts.astype(np.float32)
            loss += self._logits_to_errors(errors, self._indicator[rows].nonzero())
            by_embedding += embeddings.T @ errors
            by_term += terms.T @ errors
            by_intercept += errors.sum(axis=0)
        by_seen = (self._lineage @ by_term.T)[self._seen.col, self._seen.row]
        gradient = np.concatenate([(by_embedding @ self._lineage.T).ravel(), by_seen, by_intercept])
        pull = penalty * parameters
        return loss + float(pull @ parameters) / 2, gradient + pull

    def _logits_to_errors(self, logits: Array, true: tuple[Array, Array]) -> float:
        """Make them probabilities less the truth, in place, and return their log loss."""
        loss = -logits[true].sum(dtype=np.float64)
        if self._multilabel:
            loss += np.logaddexp(0, logits).sum(dtype=np.float64)
            expit(logits, out=logits)
        else:
            loss += normalise_logs(logits, axis=1).sum(dtype=np.float64)
        logits[true] -= 1
        return float(loss)
