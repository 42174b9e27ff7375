"""The rivals that a topic model is judged against: a constant guess, and TF-IDF."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
import sklearn

from supertopics.core import progress
from supertopics.core.arrays import Array, Counts
from supertopics.core.corpus import Corpus
from supertopics.core.memory import make_room
from supertopics.core.predictions import Predictions
from supertopics.core.splits import training_folds
from supertopics.core.targets import Target
from supertopics.evaluation.scores.linear import linear_models
from supertopics.text.tokens.ngrams import MAX_TERMS, Ngrams, Tfidf

# A linear model has a weight for each term and label: this many of them take 160 MB.
_MAX_WEIGHTS = 20_000_000


def tfidf_features(corpus: Corpus, trains: Array) -> Callable[[Array], Counts]:
    """Of any rows, with the terms and weights of the `trains` rows. Ready counts have no pairs."""
    make_room(len(corpus))
    if corpus.ngrams is None:
        weighting = sklearn.feature_extraction.text.TfidfTransformer(sublinear_tf=True).fit(
            corpus.counts[trains]
        )
        return lambda rows: weighting.transform(corpus.counts[rows])
    max_terms = min(MAX_TERMS, _MAX_WEIGHTS // max(len(corpus.classes), 1))
    ngrams = corpus.ngrams
    assert isinstance(ngrams, Ngrams)
    tfidf = Tfidf.fit(ngrams.take(trains), max_terms)
    return lambda rows: tfidf.transform(ngrams.take(rows))


# Tuning uses at most so many rows, and no further folds once so many rows have validated.
_TUNING_ROWS = 20_000
_VALIDATION_ROWS = 1_000
# It also uses at most so many terms of texts times labels, which is about a second a fit; and it
# is skipped if that leaves a label fewer rows than this, as their noise would decide.
_TUNING_WORK, _LEAST_PER_LABEL = 15_000_000, 50


def trivial_baseline(target: Target, n_new: int, weights: Array | None = None) -> Predictions:
    """Always the training mean, the commonest label, or the fixed set with the best micro-F1."""
    return target.decide(target.trivial_scores(n_new, weights))


def tfidf_baseline(
    features: Counts,
    target: Target,
    new: Counts,
    *,
    groups: Array | None = None,
    copies: Array | None = None,
    seed: int = 0,
) -> Predictions:
    """A linear SVM, or ridge regression, on TF-IDF `features`, tuned on those rows."""
    with progress.task("Fitting the TF-IDF baseline"):
        penalty, cut = _tune(features, target, groups, copies, seed)
        make_room(features.shape[0])
        scores = linear_models(target).linear_scores(features, new, penalty, seed)
    bounds = target.bounds()
    return target.decide((scores if bounds is None else scores.clip(*bounds)) - cut)


def _tune(
    features: Counts, target: Target, groups: Array | None, copies: Array | None, seed: int
) -> tuple[float, float]:
    """The penalty, and the cut-off for several labels, with the best validation score."""
    models, (n_rows, n_outputs) = linear_models(target), target.outcomes.shape
    most = min(_TUNING_ROWS, int(_TUNING_WORK * n_rows / n_outputs / max(features.nnz, 1)))
    if most < min(n_rows, _LEAST_PER_LABEL * n_outputs):
        return models.penalties[0], models.cuts[0]
    rows = np.sort(np.random.default_rng(seed).permutation(n_rows)[:most])
    strata = target.strata
    folds = training_folds(
        len(rows),
        5,
        strata=None if strata is None else strata[rows],
        groups=None if groups is None else groups[rows],
        copies=None if copies is None else copies[rows],
        seed=seed,
    )
    if not folds:
        return models.penalties[0], models.cuts[0]
    n_folds = 1 + np.searchsorted(np.cumsum([len(fold[1]) for fold in folds]), _VALIDATION_ROWS)
    folds = [(rows[train], rows[validate]) for train, validate in folds[:n_folds]]
    actual = target.take(np.concatenate([validate for _, validate in folds]))

    by_fold = [
        linear_models(target.take(train)).scores_by_penalty(features[train], features[new], seed)
        for train, new in folds
    ]

    @cache
    def best_cut(penalty: float) -> tuple[float, float]:
        scores = np.concatenate([scores_at(penalty) for scores_at in by_fold])
        merits = [actual.main_score(target.decide(scores - cut)) for cut in models.cuts]
        return max(merits), models.cuts[int(np.argmax(merits))]

    penalty = _climb(models.penalties, lambda penalty: best_cut(penalty)[0])
    return penalty, best_cut(penalty)[1]


def _climb(values: Sequence[float], merit: Callable[[float], float]) -> float:
    """From the first value, step down while that is better, or else up."""
    best, rising = values[0], sorted(values)
    start = rising.index(best)
    for path in (rising[:start][::-1], rising[start + 1 :]):
        for value in path if best == values[0] else []:
            if merit(value) <= merit(best):
                break
            best = value
    return best
