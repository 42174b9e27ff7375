"""q(y|x): a linear model that reads the label straight from the words.

It blends three views of TF-IDF: a support vector machine, which is best with many labels; naive
Bayes, which also learns from unlabelled rows; and a ridge regression on word vectors, which is
best with few. Training folds weigh them, so a view that does not help gets no weight.
"""

import warnings
from dataclasses import asdict, dataclass

import numpy as np
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from supertopics.core import progress
from supertopics.core.arrays import Array, Counts
from supertopics.core.labels import Labels
from supertopics.core.splits import Fold, scored_folds
from supertopics.core.state import SavedState, State
from supertopics.models.calibration import calibrate

# The machine's C, from what suits noisy labels to what suits clean ones. Finer steps gain nothing.
_MARGIN_COSTS = (0.1, 0.4, 1.5)
# Naive Bayes' pseudo-count, about a word's weight in one row of unit length.
_SMOOTHING = 0.1
# EM gains in its first rounds, and then drifts from the labels towards the corpus's own clusters.
_EM_ROUNDS = 6
# Rows of unit length make naive Bayes too unsure to guess from, unless its logits are scaled.
_EM_SHARPNESS = 3
# The margin of a label that every row has, or none: beyond those of the labels that were fitted.
_CERTAIN_MARGIN = 1.5
# Bounds the rows' dense embeddings.
_ROWS_AT_ONCE = 5000
# This many validation rows settle the blend, so a large corpus needs fewer folds.
_ENOUGH_VALIDATION_ROWS = 3000


@dataclass(frozen=True)
class WordModel:
    """logits = tfidf(x) @ weights + intercepts."""

    idf: Array
    weights: Array
    intercepts: Array

    def features(self, counts: Counts) -> Counts:
        """TF-IDF, in rows of unit length."""
        return _tfidf(counts, self.idf)

    def logits(self, counts: Counts) -> Array:
        """(documents, labels)."""
        return np.asarray(self.features(counts) @ self.weights + self.intercepts)

    def export_state(self) -> State:
        """What a model file keeps."""
        return asdict(self)

    @classmethod
    def from_state(cls, state: SavedState, n_words: int, n_labels: int) -> "WordModel":
        """What `export_state` wrote, once checked."""
        return cls(
            state.array("idf", (n_words,)),
            state.array("weights", (n_words, n_labels)),
            state.array("intercepts", (n_labels,)),
        )


def fit_word_model(
    counts: Counts, labels: Labels, word_vectors: Array, folds: list[Fold], seed: int
) -> tuple[WordModel, Array]:
    """The model, and each row's logits from a fold that did not train on it (else NaN)."""
    idf = 1 + np.log((1 + counts.shape[0]) / (1 + counts.getnnz(axis=0)))
    views = _Views(_tfidf(counts, idf), labels, word_vectors, seed)
    folds = scored_folds(folds, labels.labelled, _ENOUGH_VALIDATION_ROWS)
    with progress.task("Learning labels from words", len(folds) + 2) as advance:
        cost = views.choose_margin_cost(*folds[0]) if folds else _MARGIN_COSTS[1]
        advance(1)
        scores = [np.empty((3, 0, len(labels.classes)))]
        for train, validate in folds:
            features = views.features[validate]
            scores.append(np.array([features @ w[:-1] + w[-1] for w in views.fit(train, cost)]))
            advance(1)
        final = views.fit(np.arange(counts.shape[0]), cost)
        advance(1)
    validated = np.concatenate([np.empty(0, dtype=int)] + [rows for _, rows in folds])
    stacked = np.concatenate(scores, axis=1)
    blend = calibrate(stacked, labels.indicator[validated], multilabel=labels.multilabel)
    out_of_fold = np.full(labels.indicator.shape, np.nan)
    out_of_fold[validated] = blend.logits(stacked)
    blended = np.tensordot(blend.slopes, final, axes=1)
    return WordModel(idf, blended[:-1], blended[-1] + blend.offsets), out_of_fold


class _Views:
    """Each view is (words + 1, labels): weights, then a row of intercepts."""

    def __init__(self, features: Counts, labels: Labels, word_vectors: Array, seed: int) -> None:
        self.features, self.labels, self.seed = features, labels, seed
        self.word_vectors = word_vectors.astype(np.float64)

    def fit(self, rows: Array, margin_cost: float) -> Array:
        known, unknown = rows[self.labels.labelled[rows]], rows[~self.labels.labelled[rows]]
        return np.array(
            [self.margins(known, margin_cost), self.bayes(known, unknown), self.ridge(known)]
        )

    def choose_margin_cost(self, train: Array, validate: Array) -> float:
        """By log loss after calibration, which is less noisy than accuracy."""
        known, truth = train[self.labels.labelled[train]], self.labels.indicator[validate]

        def loss(cost: float) -> float:
            view = self.margins(known, cost)
            scores = (self.features[validate] @ view[:-1] + view[-1])[None]
            calibration = calibrate(scores, truth, multilabel=self.labels.multilabel)
            chances = calibration.probabilities(scores)
            right = np.where(truth, chances, 1 - chances if self.labels.multilabel else 1)
            return float(-np.log(right + 1e-12).sum())

        return min(_MARGIN_COSTS, key=loss)

    def margins(self, rows: Array, cost: float) -> Array:
        features = self.features[rows]
        view = np.zeros((features.shape[1] + 1, len(self.labels.classes)))
        for column, applies in enumerate(self.labels.indicator[rows].T):
            if applies.all() or not applies.any():
                view[-1, column] = _CERTAIN_MARGIN if applies.any() else -_CERTAIN_MARGIN
                continue
            machine = LinearSVC(C=cost, dual=True, tol=0.05, max_iter=50, random_state=self.seed)
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", ConvergenceWarning)
                machine.fit(features, applies)
            view[:, column] = np.append(machine.coef_[0], machine.intercept_)
        return view

    def bayes(self, known: Array, unknown: Array) -> Array:
        indicator = self.labels.indicator[known].astype(float)
        features = self.features[known]
        totals = features.T @ indicator
        weights = _log_word_shares(totals)
        if self.labels.multilabel:
            weights -= _log_word_shares(features.T @ (1 - indicator))
        elif len(unknown):
            unlabelled, shares = self.features[unknown], indicator.mean(axis=0)
            for _ in range(_EM_ROUNDS):
                guesses = _match_shares(
                    softmax(_EM_SHARPNESS * (unlabelled @ weights), axis=1), shares
                )
                weights = _log_word_shares(totals + unlabelled.T @ guesses)
        if not self.labels.multilabel:
            weights -= weights.mean(axis=1, keepdims=True)
        return np.vstack([weights, np.zeros(weights.shape[1])])

    def ridge(self, rows: Array) -> Array:
        centre = np.asarray(self.features[rows].mean(axis=0)).ravel() @ self.word_vectors
        gram, cross = (
            np.zeros((len(centre),) * 2),
            np.zeros((len(centre), len(self.labels.classes))),
        )
        for block in np.split(rows, range(_ROWS_AT_ONCE, len(rows), _ROWS_AT_ONCE)):
            centred = self.features[block] @ self.word_vectors - centre
            gram += centred.T @ centred
            cross += centred.T @ self.labels.indicator[block]
        penalty = np.trace(gram) / len(rows) + 1e-9
        solution = np.linalg.solve(gram + penalty * np.eye(len(gram)), cross)
        # Fitted shares of 0 to 1 stand for logits of about -2 to 2.
        return 4 * np.vstack([self.word_vectors @ solution, -centre @ solution])


def _tfidf(counts: Counts, idf: Array) -> Counts:
    features = counts.copy()
    sublinear = np.minimum(features.data, 1) + np.log(np.maximum(features.data, 1))
    features.data = sublinear * idf[features.indices]
    return normalize(features)


def _log_word_shares(totals: Array) -> Array:
    """Smoothed towards the corpus's own frequencies, so that a small class has no advantage."""
    overall = totals.sum(axis=1, keepdims=True) + _SMOOTHING
    smoothed = totals + _SMOOTHING * (0.5 + 0.5 * overall / overall.mean())
    return np.asarray(np.log(smoothed / smoothed.sum(axis=0)))


def _match_shares(guesses: Array, shares: Array) -> Array:
    """Rescale towards the labelled rows' class shares, which keeps EM from starving a class."""
    for _ in range(5):
        guesses = guesses * (shares / (guesses.mean(axis=0) + 1e-12)) + 1e-300
        guesses /= guesses.sum(axis=1, keepdims=True)
    return guesses
