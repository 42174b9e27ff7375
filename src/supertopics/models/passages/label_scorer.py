"""Fitting the labels' scorer: its penalty and calibration come from training folds."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import expit

from supertopics.core import progress
from supertopics.core.arrays import Array, Counts
from supertopics.core.splits import Fold, scored_folds
from supertopics.models.linear.calibration import Calibration, choose_penalty, choose_thresholds
from supertopics.models.linear.stacking import validation_rows
from supertopics.models.passages.linear import LinearScorer, TextFeatures
from supertopics.models.passages.logistic import LogisticRegression
from supertopics.models.passages.reading import EmbeddedPassages
from supertopics.models.passages.vectors import CELLS_AT_ONCE

# Tried in turn until one is no better. Clean labels want the first, and noisy ones a later.
_PENALTIES = (0.04, 0.2, 1.0, 5.0)
# In validation on requests, terms served best when given less room than the embedding.
_TERM_LENGTH = 0.7
# Folds are added until so many rows validate, which is plenty for a slope and a penalty.
_ENOUGH_ROWS = 500


@dataclass(frozen=True)
class LabelFit:
    """
    Attributes
    ----------
    baseline : (labels,) the logits of the average text
    thresholds : (labels,) for several labels to a text
    """

    scorer: LinearScorer
    baseline: Array
    thresholds: Array
    penalty: float


def fit_label_scorer(
    passages: EmbeddedPassages,
    indicator: Array,
    lineage: Counts,
    folds: list[Fold],
    *,
    multilabel: bool,
) -> LabelFit:
    """From labelled texts only. `lineage` is that of `LogisticRegression`."""
    n_labels = indicator.shape[1]
    features = TextFeatures.of(passages, n_labels, _TERM_LENGTH)
    problem = _Problem(features, sparse.csr_matrix(indicator, dtype="f4"), lineage, multilabel)
    most_rows = CELLS_AT_ONCE // n_labels
    folds = scored_folds(folds, np.ones(len(indicator), bool), min(_ENOUGH_ROWS, most_rows))
    folds = [(train, validate[:: len(validate) // most_rows + 1]) for train, validate in folds]
    with progress.task("Learning the labels"):
        penalty, calibration, thresholds = _validate(problem, folds)
        on_embeddings, on_terms, intercepts = problem.fit(slice(None), penalty)
    slope = float(calibration.slopes[0])
    intercepts = slope * intercepts + calibration.offsets
    scorer = features.scorer(slope * on_embeddings, slope * on_terms, intercepts)
    mean_terms = np.asarray(features.terms.mean(axis=0)).ravel()
    return LabelFit(scorer, intercepts + slope * (mean_terms @ on_terms), thresholds, penalty)


@dataclass(frozen=True)
class _Problem:
    features: TextFeatures
    indicator: Counts
    lineage: Counts
    multilabel: bool

    def fit(self, rows: Array | slice, penalty: float) -> tuple[Array, Counts, Array]:
        parts = self.features.embeddings[rows], self.features.terms[rows], self.indicator[rows]
        return LogisticRegression(*parts, self.lineage, multilabel=self.multilabel).fit(penalty)

    def validation_logits(self, fold: Fold, penalty: float) -> Array:
        on_embeddings, on_terms, intercepts = self.fit(fold[0], penalty)
        from_terms = (self.features.terms[fold[1]] @ on_terms).toarray()
        return np.asarray(
            self.features.embeddings[fold[1]] @ on_embeddings + from_terms + intercepts
        )


def _validate(problem: _Problem, folds: list[Fold]) -> tuple[float, Calibration, Array]:
    """The best penalty, with its calibration and thresholds."""
    n_labels, multilabel = problem.indicator.shape[1], problem.multilabel
    thresholds = np.full(n_labels, 0.5)
    if not folds:
        return _PENALTIES[1], Calibration(np.ones(1), np.zeros(n_labels), multilabel), thresholds
    truth = problem.indicator[validation_rows(folds)].toarray() > 0
    penalty, calibration, logits = choose_penalty(
        _PENALTIES,
        lambda penalty: np.vstack([problem.validation_logits(fold, penalty) for fold in folds]),
        truth,
        multilabel=multilabel,
        fit_offsets=multilabel,
        stop_early=True,
    )
    return (
        penalty,
        calibration,
        choose_thresholds(expit(logits), truth) if multilabel else thresholds,
    )
