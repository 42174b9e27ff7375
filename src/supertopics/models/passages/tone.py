"""A passage's tone: the outcome that it would predict if it were the whole text."""

from dataclasses import dataclass

import numpy as np

from supertopics.core.arrays import Array
from supertopics.core.splits import Fold
from supertopics.models.linear.ridge import choose_ridge_penalty, solve_ridges
from supertopics.models.passages.linear import LinearScorer, TextFeatures
from supertopics.models.passages.reading import EmbeddedPassages
from supertopics.models.passages.vectors import blocks

# From outcomes that the texts all but decide to those that they hardly bear on.
_PENALTIES = np.array([0.5, 1.5, 5.0, 20.0, 100.0])
# Enough rows to tell the penalties apart; on more, only one fold is used to choose.
_ROWS_FOR_ALL_FOLDS = 20_000
# In validation on reviews, terms served best when given as much room as the embedding.
_TERM_LENGTH = 1.0


@dataclass(frozen=True)
class Tone:
    """
    Attributes
    ----------
    scorer : fitted to all the labelled texts, for new ones
    out_of_fold : (passages,) from fits that did not see the passage's own text
    """

    scorer: LinearScorer
    out_of_fold: Array
    penalty: float


def fit_tone(passages: EmbeddedPassages, y: Array, folds: list[Fold]) -> Tone:
    """Regress `y` on the mean of each text's passages. NaN marks a text without an outcome.

    `folds` validate on every text once. If there are none, the tones are not out of fold.
    """
    features = TextFeatures.of(passages, 1, _TERM_LENGTH)
    known = ~np.isnan(y)
    trains = np.tile(known[:, None], len(folds) + 1)
    fold_of_row = np.full(len(y), len(folds))
    for fold, (train, validate) in enumerate(folds):
        trains[:, fold] &= np.isin(np.arange(len(y)), train)
        fold_of_row[validate] = fold
    y = np.where(known, y, 0.0)
    penalty = _choose_penalty(features, y, trains[:, :-1], fold_of_row, known)
    penalties = np.full(trains.shape[1], penalty)
    weights, intercepts = solve_ridges(features.embeddings, features.terms, y, trains, penalties)
    on_embeddings, on_terms = np.split(weights, [features.embeddings.shape[1]])
    every_fit = features.scorer(on_embeddings, on_terms, intercepts)
    own_fit = fold_of_row[passages.spans.row][:, None]
    tones = [
        np.take_along_axis(every_fit.scores(passages, part), own_fit[part], axis=1)[:, 0]
        for part in blocks(len(passages), len(on_embeddings))
    ]
    scorer = features.scorer(on_embeddings[:, -1:], on_terms[:, -1:], intercepts[-1:])
    return Tone(scorer, np.concatenate(tones), penalty)


def _choose_penalty(
    features: TextFeatures, y: Array, trains: Array, fold_of_row: Array, known: Array
) -> float:
    n_folds = trains.shape[1] if len(y) <= _ROWS_FOR_ALL_FOLDS else min(trains.shape[1], 1)
    validates = np.where(known & (fold_of_row < n_folds), fold_of_row, -1)
    if (validates < 0).all():
        return float(_PENALTIES[1])
    return choose_ridge_penalty(
        features.embeddings, features.terms, y, trains[:, :n_folds], validates, _PENALTIES
    )
