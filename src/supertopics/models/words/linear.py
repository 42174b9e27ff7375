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
from supertopics.models.words.families import Families, membership

# Up to this many labels, each one's machine trains on every row.
_FEW_LABELS = 20
# With more, a row serves its nearest labels, where the margins are decided, and a few at random,
# which keep a label from claiming texts unlike any that it was shown.
_NEAREST_LABELS, _RANDOM_LABELS = 8, 5
# In rows of unit length, a smaller weight or chance changes no decision. Most are smaller.
_NEGLIGIBLE = 0.01
# The margin of a label that every row has, or none: beyond those of the labels that were fitted.
_CERTAIN_MARGIN = 1.5
# Naive Bayes' pseudo-count, about a word's weight in one row of unit length.
_SMOOTHING = 0.1
# EM gains in its first rounds, and then drifts from the labels towards the corpus's own clusters.
_EM_ROUNDS = 6
# Rows of unit length make naive Bayes too unsure to guess from, unless its logits are scaled.
_EM_SHARPNESS = 3
# Machines are trained together as long as their weights stay in the cache.
_WEIGHTS_AT_ONCE = 2**17
# Bounds the dense (rows, labels) arrays at 32 MB.
_ENTRIES_AT_ONCE = 2**22


@dataclass(frozen=True)
class LinearScores:
    """scores = x @ (weights @ spread + common) + intercepts.

    Attributes
    ----------
    weights : sparse (terms, columns), where a column is a label's own or its family's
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
    def blend(cls, views: Sequence["LinearScores"], slopes: Array) -> Self:
        """The weighted sum of `views`. One of no weight takes no room, unless it is the first."""
        kept = [(views[n], slopes[n]) for n in range(len(views)) if slopes[n] or n == 0]
        return cls(
            sparse.hstack([view.weights for view, _ in kept], format="csr", dtype=np.float32),
            sparse.vstack([slope * view.spread for view, slope in kept], format="csr"),
            np.sum([slope * view.common for view, slope in kept], axis=0),
            np.sum([slope * view.intercepts for view, slope in kept], axis=0),
        )

    def export_state(self) -> State:
        """What a model file keeps."""
        matrices = {"weights": _export(self.weights), "spread": _export(self.spread)}
        return vars(self) | matrices | {"n_columns": self.spread.shape[0]}

    @classmethod
    def from_state(cls, state: SavedState, n_terms: int, n_labels: int) -> Self:
        """What `export_state` wrote, once checked."""
        n_columns = int(state.number("n_columns", above=0))
        return cls(
            _import(state.section("weights"), (n_terms, n_columns)).astype(np.float32),
            _import(state.section("spread"), (n_columns, n_labels)),
            state.array("common", (n_labels,)),
            state.array("intercepts", (n_labels,)),
        )


def support_vectors(features: Counts, indicator: Array, cost: float, seed: int) -> LinearScores:
    """A support vector machine for each label against the rest. `cost` is its C."""
    n_terms, n_labels = features.shape[1], indicator.shape[1]
    # A constant term stands for the intercept.
    features = sparse.hstack([features, np.ones((len(indicator), 1))], format="csr")
    if n_labels <= _FEW_LABELS:
        by_label = sparse.csr_matrix([_machine(features, own, cost, seed) for own in indicator.T])
    else:
        serving = _rows_serving(features[:, :-1], indicator, seed)
        by_label = _many_machines(features, indicator, serving, cost, seed)
    intercepts = by_label[:, n_terms].toarray().ravel()
    sizes = indicator.sum(axis=0)
    intercepts[sizes == 0], intercepts[sizes == len(indicator)] = -_CERTAIN_MARGIN, _CERTAIN_MARGIN
    weights = by_label[:, :n_terms].T.tocsr()
    return LinearScores(weights, _identity(n_labels), np.zeros(n_labels), intercepts)


def family_machines(
    features: Counts, indicator: Array, families: Families, cost: float, seed: int
) -> LinearScores:
    """A machine for each family, whose score all its labels take, however few their own rows."""
    members = membership(families, indicator.shape[1])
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


def _machine(features: Counts, applies: Array, cost: float, seed: int) -> Array:
    """The weights, with negligible ones at zero."""
    if applies.all() or not applies.any():
        return np.zeros(features.shape[1])
    machine = sklearn.svm.LinearSVC(
        C=cost, dual=True, fit_intercept=False, tol=0.05, max_iter=50, random_state=seed
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        weights = machine.fit(features, applies).coef_[0]
    return np.where(np.abs(weights) < _NEGLIGIBLE, 0, weights)


def _many_machines(
    features: Counts, indicator: Array, serving: Counts, cost: float, seed: int
) -> Counts:
    """(labels, terms). Machines that share no term are one machine, which spares many calls."""
    n_terms, parts = features.shape[1], []
    step = max(_WEIGHTS_AT_ONCE // n_terms, 1)
    for first in range(0, indicator.shape[1], step):
        pairs = serving[:, first : first + step].tocoo()
        own, n_labels = features[pairs.row], pairs.shape[1]
        columns = own.indices + np.repeat(pairs.col * n_terms, np.diff(own.indptr))
        apart = sparse.csr_matrix((own.data, columns, own.indptr), (pairs.nnz, n_labels * n_terms))
        weights = _machine(apart, indicator[pairs.row, first + pairs.col], cost, seed)
        parts.append(sparse.csr_matrix(weights.reshape(n_labels, n_terms)))
    return sparse.vstack(parts, format="csr")


def _rows_serving(features: Counts, indicator: Array, seed: int) -> Counts:
    """(rows, labels) in compressed columns: the rows that each label's machine trains on."""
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
    """Chances, rescaled towards the labelled rows' `shares` so that EM starves no class."""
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
