"""The rivals that a topic model must be judged against: a constant guess, and TF-IDF."""

import numpy as np

from supertopics.core import progress
from supertopics.core.arrays import Array, Counts
from supertopics.core.predictions import Predictions
from supertopics.core.splits import training_folds
from supertopics.core.targets import Target

# Tuning uses at most so many rows, and no further folds once so many rows have validated.
_TUNING_ROWS = 20_000
_VALIDATION_ROWS = 2_000


def trivial_baseline(target: Target, n_new: int) -> Predictions:
    """Always the training mean, the commonest label, or the fixed set with the best micro-F1."""
    return target.decide(target.trivial_scores(n_new))


def tfidf_baseline(
    features: Counts, target: Target, new: Counts, *, groups: Array | None = None, seed: int = 0
) -> Predictions:
    """A linear SVM, or ridge regression, on TF-IDF `features`, tuned on those rows."""
    with progress.task("Fitting the TF-IDF baseline"):
        penalty, cut = _tune(features, target, groups, seed)
        scores = target.linear_scores(features, new, penalty, seed)
    bounds = target.bounds()
    return target.decide((scores if bounds is None else scores.clip(*bounds)) - cut)


def _tune(features: Counts, target: Target, groups: Array | None, seed: int) -> tuple[float, float]:
    """The penalty, and the cut-off for several labels, with the best validation score."""
    rows = np.sort(np.random.default_rng(seed).permutation(features.shape[0])[:_TUNING_ROWS])
    strata = target.strata
    folds = training_folds(
        len(rows),
        5,
        strata=None if strata is None else strata[rows],
        groups=None if groups is None else groups[rows],
        seed=seed,
    )
    if not folds:
        return target.penalties[0], target.cuts[0]
    n_folds = 1 + np.searchsorted(np.cumsum([len(fold[1]) for fold in folds]), _VALIDATION_ROWS)
    folds = [(rows[train], rows[validate]) for train, validate in folds[:n_folds]]
    actual = target.take(np.concatenate([validate for _, validate in folds]))
    merits = {}
    for penalty in target.penalties:
        scores = np.concatenate(
            [
                target.take(train).linear_scores(features[train], features[new], penalty, seed)
                for train, new in folds
            ]
        )
        for cut in target.cuts:
            merits[penalty, cut] = actual.main_score(target.decide(scores - cut))
    return max(merits, key=merits.__getitem__)
