"""The rivals that a topic model must be judged against: a constant guess, and TF-IDF."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import Ridge
from sklearn.svm import LinearSVC

from supertopics.core import progress
from supertopics.core.arrays import Array, Counts
from supertopics.core.labels import Labels
from supertopics.core.splits import training_folds
from supertopics.evaluation.scores import Truth, score_predictions, take_truth
from supertopics.evaluation.study import Predictions

# The first of each is the default, and wins a tie.
_SVM_PENALTIES = (2.0, 8.0, 0.4, 30.0)
_RIDGE_PENALTIES = (1.0, 0.3, 3.0, 0.1, 10.0, 0.02, 100.0)
_MULTILABEL_CUTS = (0.0, -0.15, -0.3, -0.5)
# Tuning uses at most so many rows, and no further folds once so many rows have validated.
_TUNING_ROWS = 20_000
_VALIDATION_ROWS = 2_000


def trivial_baseline(truth: Truth, n_new: int) -> Predictions:
    """Always the training mean, the commonest label, or the fixed set with the best micro-F1."""
    if not isinstance(truth, Labels):
        return from_scores(truth, np.full(n_new, truth.mean()))
    sizes = truth.indicator.sum(axis=0)
    order = np.argsort(-sizes, kind="stable")
    guesses = len(truth.indicator) * np.arange(1, len(sizes) + 1)
    n_chosen = 1 + (sizes[order].cumsum() / (guesses + sizes.sum())).argmax() * truth.multilabel
    scores = np.where(np.isin(np.arange(len(sizes)), order[:n_chosen]), 1.0, -1.0)
    return from_scores(truth, np.tile(scores, (n_new, 1)))


def tfidf_baseline(
    counts: Counts, truth: Truth, new_counts: Counts, *, groups: Array | None = None, seed: int = 0
) -> Predictions:
    """A linear SVM, or ridge regression, on sublinear TF-IDF, tuned on the training rows."""
    weighting = TfidfTransformer(sublinear_tf=True).fit(counts)
    features = weighting.transform(counts)
    with progress.task("Fitting the TF-IDF baseline"):
        penalty, cut = _tune(features, truth, groups, seed)
        scores = _fit_and_score(features, truth, weighting.transform(new_counts), penalty, seed)
    return from_scores(truth, scores - cut)


def from_scores(truth: Truth, scores: Array) -> Predictions:
    """Predicted numbers as they are; else the best label, or every label that scores above 0."""
    no_topics = np.empty((len(scores), 0))
    if not isinstance(truth, Labels):
        return Predictions(no_topics, scores)
    best = scores.argmax(axis=1)[:, None] == np.arange(scores.shape[1])
    return Predictions(no_topics, chosen=scores > 0 if truth.multilabel else best)


def _tune(features: Counts, truth: Truth, groups: Array | None, seed: int) -> tuple[float, float]:
    """The penalty, and the cut-off for several labels, with the best validation score."""
    labels = truth if isinstance(truth, Labels) else None
    penalties = _SVM_PENALTIES if labels else _RIDGE_PENALTIES
    cuts = _MULTILABEL_CUTS if labels and labels.multilabel else (0.0,)
    rows = np.sort(np.random.default_rng(seed).permutation(features.shape[0])[:_TUNING_ROWS])
    folds = training_folds(
        len(rows),
        5,
        strata=labels.codes[rows] if labels else None,
        groups=None if groups is None else groups[rows],
        seed=seed,
    )
    if not folds:
        return penalties[0], cuts[0]
    n_folds = 1 + np.searchsorted(np.cumsum([len(fold[1]) for fold in folds]), _VALIDATION_ROWS)
    folds = [(rows[train], rows[validate]) for train, validate in folds[:n_folds]]
    actual = take_truth(truth, np.concatenate([validate for _, validate in folds]))
    merits = {}
    for penalty in penalties:
        scores = np.concatenate(
            [
                _fit_and_score(
                    features[train], take_truth(truth, train), features[new], penalty, seed
                )
                for train, new in folds
            ]
        )
        for cut in cuts:
            main_score, *_ = score_predictions(actual, from_scores(truth, scores - cut)).values()
            merits[penalty, cut] = main_score
    return max(merits, key=merits.__getitem__)


def _fit_and_score(features: Counts, truth: Truth, new: Counts, penalty: float, seed: int) -> Array:
    if not isinstance(truth, Labels):
        ridge = Ridge(alpha=penalty, solver="lsqr").fit(features, truth)
        return np.asarray(ridge.predict(new))

    def margins(target: Array) -> Array:
        # The tolerance is near liblinear's own; scikit-learn's is slower and predicts no better.
        svm = LinearSVC(C=1 / penalty, dual=True, tol=0.05, max_iter=200, random_state=seed % 2**32)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.filterwarnings("ignore", "The number of unique classes")
            return np.asarray(svm.fit(features, target).decision_function(new))

    always, seen = truth.indicator.all(axis=0), truth.indicator.any(axis=0)
    scores = np.tile(np.where(always, np.inf, -np.inf), (new.shape[0], 1))
    contested = np.flatnonzero(seen & ~always)
    if not truth.multilabel and len(contested) > 2:
        scores[:, contested] = margins(truth.indicator.argmax(axis=1))
    elif not truth.multilabel and len(contested) == 2:
        scores[:, contested] = np.outer(margins(truth.indicator[:, contested[1]]), [-1, 1])
    else:
        for label in contested:
            scores[:, label] = margins(truth.indicator[:, label])
    return scores
