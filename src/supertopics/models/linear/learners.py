"""Linear scores of labels from TF-IDF, whose cost and size hardly grow with the labels."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import sklearn
from scipy import sparse
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning

from supertopics.core.arrays import Array, Counts, scale_rows_to_unit
from supertopics.core.state import SavedState, State
from supertopics.models.label_hierarchy import Siblings, membership
from supertopics.models.linear.ridge import ridge

# Up to this many labels, each one's SVM trains on every row.
_FEW_LABELS = 20
# With more, a row serves its nearest labels, where the margins are decided, and a few at random,
# which keep a label from claiming texts unlike any that it was shown.
_NEAREST_LABELS, _RANDOM_LABELS = 8, 5
# In rows of unit length, a smaller weight or probability changes no decision. Most are smaller.
_NEGLIGIBLE = 0.01
# The margin of a label that every row has, or none: beyond those of the labels that were fitted.
_CERTAIN_MARGIN = 1.5
# Naive Bayes' pseudo-count, about a word's weight in one row of unit length.
_SMOOTHING = 0.1
# EM gains in its first rounds, and then drifts from the labels towards the corpus's own clusters.
_EM_ROUNDS = 6
# Rows of unit length make naive Bayes too unsure to guess from, unless its logits are scaled.
_EM_SHARPNESS = 3
# SVMs are trained together as long as their weights stay in the cache.
_WEIGHTS_AT_ONCE = 2**17
# Bounds the dense (rows, labels) arrays at 32 MB.
_ENTRIES_AT_ONCE = 2**22
# Bounds the rows' dense embeddings.
_ROWS_AT_ONCE = 5000


@dataclass(frozen=True)
class LinearScores:
    """scores = x @ (weights @ spread + common) + intercepts.

    Attributes
    ----------
    weights : sparse (terms, columns), where a column is a label's own or its group's
    spread : sparse (columns, labels), how much of each column a label takes
    common : (labels,) what every term weighs besides
    intercepts : (labels,)
    """

    weights: Counts
    spread: Counts
    common: Array
    intercepts: Array

    def __call__(self, features: Counts) -> Array:
        """(rows, labels)."""
        own = (features @ self.weights).toarray() @ self.spread
        return np.asarray(own + np.asarray(features.sum(axis=1)) * self.common + self.intercepts)

    def of_terms(self, terms: Array | slice, labels: Array | slice = slice(None)) -> Array:
        """The dense (terms, labels) weights of some terms."""
        chosen = (self.weights[terms] @ self.spread[:, labels]).toarray()
        chosen += self.common[labels]
        return np.asarray(chosen)

    @classmethod
    def blend(cls, learners: Sequence["LinearScores"], slopes: Array) -> Self:
        """The weighted sum of `learners`. Any but the first is dropped if it has no weight."""
        kept = [(learners[n], slopes[n]) for n in range(len(learners)) if slopes[n] or n == 0]
        return cls(
            sparse.hstack([learner.weights for learner, _ in kept], format="csr", dtype=np.float32),
            sparse.vstack([slope * learner.spread for learner, slope in kept], format="csr"),
            np.sum([slope * learner.common for learner, slope in kept], axis=0),
            np.sum([slope * learner.intercepts for learner, slope in kept], axis=0),
        )

    def export_state(self) -> State:
        matrices = {"weights": _export(self.weights), "spread": _export(self.spread)}
        return vars(self) | matrices | {"n_columns": self.spread.shape[0]}

    @classmethod
    def from_state(cls, state: SavedState, n_terms: int, n_labels: int) -> Self:
        n_columns = int(state.number("n_columns", above=0))
        return cls(
            _import(state.section("weights"), (n_terms, n_columns)).astype(np.float32),
            _import(state.section("spread"), (n_columns, n_labels)),
            state.array("common", (n_labels,)),
            state.array("intercepts", (n_labels,)),
        )


@dataclass(frozen=True)
class DenseScores:
    """scores = x @ weights + intercepts, where every term has a weight for every label."""

    weights: Array
    intercepts: Array

    def __call__(self, features: Counts) -> Array:
        return np.asarray(features @ self.weights + self.intercepts)

    def of_terms(self, terms: Array | slice) -> Array:
        return self.weights[terms]


def support_vectors(features: Counts, indicator: Array, cost: float, seed: int) -> LinearScores:
    """A support vector machine for each label against the rest. `cost` is its C."""
    n_terms, n_labels = features.shape[1], indicator.shape[1]
    # A constant term stands for the intercept.
    features = sparse.hstack([features, np.ones((len(indicator), 1))], format="csr")
    if n_labels <= _FEW_LABELS:
        by_label = sparse.csr_matrix([_svm(features, own, cost, seed) for own in indicator.T])
    else:
        serving = _rows_serving(features[:, :-1], indicator, seed)
        by_label = _many_svms(features, indicator, serving, cost, seed)
    intercepts = by_label[:, n_terms].toarray().ravel()
    sizes = indicator.sum(axis=0)
    intercepts[sizes == 0], intercepts[sizes == len(indicator)] = -_CERTAIN_MARGIN, _CERTAIN_MARGIN
    weights = by_label[:, :n_terms].T.tocsr()
    return LinearScores(weights, _identity(n_labels), np.zeros(n_labels), intercepts)


def group_svms(
    features: Counts, indicator: Array, siblings: Siblings, cost: float, seed: int
) -> LinearScores:
    """An SVM for each group of siblings, whose score they all take, however few their own rows."""
    members = membership(siblings, indicator.shape[1])
    within = (sparse.csr_matrix(indicator) @ members.T).toarray() > 0
    own = support_vectors(features, within, cost, seed)
    return LinearScores(own.weights, members, own.common @ members, own.intercepts @ members)


def naive_bayes(
    features: Counts, indicator: Array, unlabelled: Counts | None = None
) -> LinearScores:
    """Multinomial naive Bayes, which learns by EM from any `unlabelled` rows of single labels."""
    totals = features.T @ sparse.csr_matrix(indicator, dtype=float)
    scores = _log_term_shares(totals)
    if unlabelled is not None and unlabelled.shape[0]:
        # Labels' shares are matched within a block, so each is drawn from the whole corpus.
        n_blocks = -(-unlabelled.shape[0] * indicator.shape[1] // _ENTRIES_AT_ONCE)
        blocks = [unlabelled[first::n_blocks] for first in range(n_blocks)]
        shares = indicator.mean(axis=0)
        for _ in range(_EM_ROUNDS):
            guessed = sum(block.T @ _guesses(scores(block), shares) for block in blocks)
            scores = _log_term_shares(totals + guessed)
    return scores


def bayes_log_odds(features: Counts, indicator: Array, unlabelled: Counts | None) -> DenseScores:
    """Naive Bayes against the other labels or, with `unlabelled` None, against its absence."""
    weights = naive_bayes(features, indicator, unlabelled).of_terms(slice(None))
    if unlabelled is None:
        weights -= naive_bayes(features, ~indicator).of_terms(slice(None))
    else:
        weights -= weights.mean(axis=1, keepdims=True)
    return DenseScores(weights, np.zeros(indicator.shape[1]))


def ridge_on_vectors(features: Counts, indicator: Array, word_vectors: Array) -> DenseScores:
    """A ridge regression on each row's sum of word vectors."""
    centre = np.asarray(features.mean(axis=0)).ravel() @ word_vectors
    gram, cross = np.zeros((len(centre),) * 2), np.zeros((len(centre), indicator.shape[1]))
    for start in range(0, len(indicator), _ROWS_AT_ONCE):
        block = slice(start, start + _ROWS_AT_ONCE)
        centred = features[block] @ word_vectors - centre
        gram += centred.T @ centred
        cross += centred.T @ sparse.csr_matrix(indicator[block])
    # Fitted shares of 0 to 1 stand for logits of about -2 to 2.
    solution = 4 * ridge(gram, cross, np.trace(gram) / len(indicator) + 1e-9)
    return DenseScores(word_vectors @ solution, -centre @ solution)


def _svm(features: Counts, applies: Array, cost: float, seed: int) -> Array:
    """The weights, with negligible ones at zero."""
    if applies.all() or not applies.any():
        return np.zeros(features.shape[1])
    svm = sklearn.svm.LinearSVC(
        C=cost, dual=True, fit_intercept=False, tol=0.05, max_iter=50, random_state=seed
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        weights = svm.fit(features, applies).coef_[0]
    return np.where(np.abs(weights) < _NEGLIGIBLE, 0, weights)


def _many_svms(
    features: Counts, indicator: Array, serving: Counts, cost: float, seed: int
) -> Counts:
    """(labels, terms). SVMs that share no term are one SVM, which spares many calls."""
    n_terms, parts = features.shape[1], []
    step = max(_WEIGHTS_AT_ONCE // n_terms, 1)
    for first in range(0, indicator.shape[1], step):
        pairs = serving[:, first : first + step].tocoo()
        own, n_labels = features[pairs.row], pairs.shape[1]
        columns = own.indices + np.repeat(pairs.col * n_terms, np.diff(own.indptr))
        apart = sparse.csr_matrix((own.data, columns, own.indptr), (pairs.nnz, n_labels * n_terms))
        weights = _svm(apart, indicator[pairs.row, first + pairs.col], cost, seed)
        parts.append(sparse.csr_matrix(weights.reshape(n_labels, n_terms)))
    return sparse.vstack(parts, format="csr")


def _rows_serving(features: Counts, indicator: Array, seed: int) -> Counts:
    """(rows, labels) in compressed columns: the rows that each label's SVM trains on."""
    centroids = scale_rows_to_unit(sparse.csr_matrix(indicator.T, dtype=float) @ features)
    centroids = centroids.multiply(centroids >= 2 * _NEGLIGIBLE).T.tocsr()
    rng, n_labels = np.random.default_rng(seed), indicator.shape[1]
    step, blocks = max(_ENTRIES_AT_ONCE // n_labels, 1), []
    for start in range(0, len(indicator), step):
        serves = indicator[start : start + step].copy()
        distances = -(features[start : start + step] @ centroids).toarray()
        nearest = np.argpartition(distances, _NEAREST_LABELS, axis=1)[:, :_NEAREST_LABELS]
        others = rng.integers(n_labels, size=(len(serves), _RANDOM_LABELS))
        np.put_along_axis(serves, np.hstack([nearest, others]), True, axis=1)
        blocks.append(sparse.csr_matrix(serves))
    return sparse.vstack(blocks).tocsc()


def _log_term_shares(totals: Counts) -> LinearScores:
    """Smoothed towards the corpus's own frequencies, so that a small class has no advantage.

    A term's pseudo-count s is the same for all labels, so ln(total + s) may lose its ln s, and
    is then zero wherever the total is.
    """
    weights = sparse.csr_matrix(totals, copy=True)
    overall = np.asarray(weights.sum(axis=1)).ravel() + _SMOOTHING
    smoothing = _SMOOTHING * (0.5 + 0.5 * overall / overall.mean())
    log_sizes = np.log(np.asarray(weights.sum(axis=0)).ravel() + smoothing.sum())
    weights.data = np.log1p(weights.data / np.repeat(smoothing, np.diff(weights.indptr)))
    n_labels = len(log_sizes)
    common = np.log(smoothing.sum()) - log_sizes
    return LinearScores(weights, _identity(n_labels), common, np.zeros(n_labels))


def _guesses(logits: Array, shares: Array) -> Counts:
    """Probabilities, rescaled towards the labelled rows' `shares` so that EM starves no class."""
    guesses = softmax(_EM_SHARPNESS * logits, axis=1)
    for _ in range(5):
        guesses = guesses * (shares / (guesses.mean(axis=0) + 1e-12)) + 1e-300
        guesses /= guesses.sum(axis=1, keepdims=True)
    return sparse.csr_matrix(np.where(guesses < _NEGLIGIBLE, 0, guesses))


def _identity(size: int) -> Counts:
    return sparse.identity(size, format="csr")


def _export(matrix: Counts) -> State:
    filled = {"columns": matrix.indices, "values": matrix.data} if matrix.nnz else {}
    return {"lengths": np.diff(matrix.indptr), **filled}


def _import(state: SavedState, shape: tuple[int, int]) -> Counts:
    lengths = state.array("lengths", shape[:1], np.int64, low=0, high=shape[1])
    if not lengths.any():
        return sparse.csr_matrix(shape)
    size = (int(lengths.sum()),)
    columns = state.array("columns", size, np.int32, low=0, high=shape[1] - 1)
    starts = np.concatenate([[0], np.cumsum(lengths)])
    return sparse.csr_matrix((state.array("values", size), columns, starts), shape=shape)
