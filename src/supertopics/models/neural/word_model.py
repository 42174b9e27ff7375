"""q(y|x): a linear model that reads the label straight from the words.

It blends three views of TF-IDF: a support vector machine, which is best with many labels; naive
Bayes, which also learns from unlabelled rows; and a ridge regression on word vectors, which is
best with few. With a tree of labels, a fourth is a machine for each family. Training folds weigh
them, so a view that does not help gets no weight.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from supertopics.core import progress
from supertopics.core.arrays import Array, Counts, scale_rows_to_unit
from supertopics.core.labels import Labels
from supertopics.core.splits import Fold, scored_folds
from supertopics.core.state import SavedState, State
from supertopics.models.calibration import calibrate
from supertopics.models.words.families import Families
from supertopics.models.words.linear import family_machines, naive_bayes, support_vectors
from supertopics.models.words.out_of_fold import OutOfFold, validation_rows

# The machine's C, from what suits noisy labels to what suits clean ones.
_MARGIN_COSTS = (0.1, 0.4, 1.5)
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
        return dict(vars(self))

    @classmethod
    def from_state(cls, state: SavedState, n_words: int, n_labels: int) -> "WordModel":
        """What `export_state` wrote, once checked."""
        return cls(
            state.array("idf", (n_words,)),
            state.array("weights", (n_words, n_labels)),
            state.array("intercepts", (n_labels,)),
        )


def fit_word_model(
    counts: Counts,
    labels: Labels,
    families: Families,
    word_vectors: Array,
    folds: list[Fold],
    seed: int,
) -> tuple[WordModel, OutOfFold]:
    """The model, and its logits for the rows of as many folds as it needs."""
    idf = 1 + np.log((1 + counts.shape[0]) / (1 + counts.getnnz(axis=0)))
    views = _Views(_tfidf(counts, idf), labels, families, word_vectors.astype(np.float64), seed)
    folds = scored_folds(folds, labels.labelled, _ENOUGH_VALIDATION_ROWS)
    with progress.task("Learning labels from words", len(folds) + 2) as advance:
        cost = views.choose_margin_cost(*folds[0]) if folds else _MARGIN_COSTS[1]
        advance(1)
        scores = [np.empty((views.n_views, 0, len(labels.classes)))]
        for train, validate in folds:
            features = views.features[validate]
            scores.append(np.array([features @ w + b for w, b in views.fit(train, cost)]))
            advance(1)
        stacked = np.concatenate(scores, axis=1)
        truth = labels.indicator[validation_rows(folds)]
        blend = calibrate(stacked, truth, multilabel=labels.multilabel)
        weights, intercepts = np.zeros((counts.shape[1], len(labels.classes))), blend.offsets
        final = views.fit(np.arange(counts.shape[0]), cost)
        for slope, (own_weights, own_intercepts) in zip(blend.slopes, final, strict=True):
            weights += slope * own_weights
            intercepts = intercepts + slope * own_intercepts
        advance(1)
    return WordModel(idf, weights, intercepts), OutOfFold(folds, blend.logits(stacked))


@dataclass(frozen=True)
class _Views:
    features: Counts
    labels: Labels
    families: Families
    word_vectors: Array
    seed: int

    @property
    def n_views(self) -> int:
        return 4 if self.families else 3

    def fit(self, rows: Array, margin_cost: float) -> Iterator[tuple[Array, Array]]:
        """Each view's (words, labels) weights and its intercepts, one at a time for their size."""
        known, unknown = rows[self.labels.labelled[rows]], rows[~self.labels.labelled[rows]]
        features, indicator = self.features[known], self.labels.indicator[known]
        machines = support_vectors(features, indicator, margin_cost, self.seed)
        yield machines.of_terms(slice(None)), machines.intercepts
        yield self.bayes(features, indicator, unknown), np.zeros(indicator.shape[1])
        yield self.ridge(features, indicator)
        if self.families:
            machines = family_machines(features, indicator, self.families, margin_cost, self.seed)
            yield machines.of_terms(slice(None)), machines.intercepts

    def choose_margin_cost(self, train: Array, validate: Array) -> float:
        """By log loss after calibration, which is less noisy than accuracy."""
        known, truth = train[self.labels.labelled[train]], self.labels.indicator[validate]
        features, indicator = self.features[known], self.labels.indicator[known]

        def loss(cost: float) -> float:
            machines = support_vectors(features, indicator, cost, self.seed)
            scores = machines(self.features[validate])[None]
            calibration = calibrate(scores, truth, multilabel=self.labels.multilabel)
            chances = calibration.probabilities(scores)
            right = np.where(truth, chances, 1 - chances if self.labels.multilabel else 1)
            return float(-np.log(right + 1e-12).sum())

        return min(_MARGIN_COSTS, key=loss)

    def bayes(self, features: Counts, indicator: Array, unknown: Array) -> Array:
        if self.labels.multilabel:
            weights = naive_bayes(features, indicator).of_terms(slice(None))
            return weights - naive_bayes(features, ~indicator).of_terms(slice(None))
        weights = naive_bayes(features, indicator, self.features[unknown]).of_terms(slice(None))
        weights -= weights.mean(axis=1, keepdims=True)
        return weights

    def ridge(self, features: Counts, indicator: Array) -> tuple[Array, Array]:
        centre = np.asarray(features.mean(axis=0)).ravel() @ self.word_vectors
        gram, cross = np.zeros((len(centre),) * 2), np.zeros((len(centre), indicator.shape[1]))
        for start in range(0, len(indicator), _ROWS_AT_ONCE):
            block = slice(start, start + _ROWS_AT_ONCE)
            centred = features[block] @ self.word_vectors - centre
            gram += centred.T @ centred
            cross += centred.T @ sparse.csr_matrix(indicator[block])
        penalty = np.trace(gram) / len(indicator) + 1e-9
        # Fitted shares of 0 to 1 stand for logits of about -2 to 2.
        solution = 4 * np.linalg.solve(gram + penalty * np.eye(len(gram)), cross)
        return self.word_vectors @ solution, -centre @ solution


def _tfidf(counts: Counts, idf: Array) -> Counts:
    features = counts.copy()
    sublinear = np.minimum(features.data, 1) + np.log(np.maximum(features.data, 1))
    features.data = sublinear * idf[features.indices]
    return scale_rows_to_unit(features)
