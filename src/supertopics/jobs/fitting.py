"""Fit an estimator to some rows of a corpus, and choose such rows."""

from typing import Any

import numpy as np
from sklearn.base import clone

from supertopics.core.arrays import Array
from supertopics.core.corpus import Corpus
from supertopics.core.splits import Fold, scored_folds, training_folds
from supertopics.models.base import TopicModel
from supertopics.text import Vectorizer

_ROWS_OF_EVERY_LABEL = 5


def fit_rows(
    template: TopicModel, corpus: Corpus, vectorizer: Vectorizer, rows: Array, **parameters: Any
) -> TopicModel:
    """A fitted clone of `template`."""
    estimator: TopicModel = clone(template).set_params(**parameters)
    return estimator.fit_corpus(corpus.take(rows), vectorizer)


def teachable_folds(
    corpus: Corpus, rows: Array, n_folds: int, seed: int, *, score_all: bool = False
) -> list[Fold]:
    """Folds of `rows` on which a model can be fitted. As with a holdout, no text is on both sides.

    Unless `score_all`, they validate on labelled rows only.
    """
    part = corpus.take(rows)
    known = np.ones(len(rows), dtype=bool) if part.target is None else part.labelled
    keys = {"strata": part.strata, "groups": part.split_keys, "copies": part.copies}
    cuts = training_folds(len(rows), n_folds, **keys, labelled=known, seed=seed)
    return [
        (rows[train], rows[validate])
        for train, validate in (cuts if score_all else scored_folds(cuts, known))
        if part.target is None or part.target.can_teach(train)
    ]


def sample_rows(corpus: Corpus, rows: Array, limit: int, seed: int) -> Array:
    """About `limit` of `rows`, labelled ones first, and with a few rows of every label."""
    if len(rows) <= limit:
        return rows
    shuffled = np.random.default_rng(seed).permutation(rows)
    kept = [shuffled[np.argsort(~corpus.labelled[shuffled], kind="stable")][:limit]]
    if corpus.target is not None and len(corpus.classes):
        by_label = corpus.target.outcomes[shuffled].T
        kept += [shuffled[applies][:_ROWS_OF_EVERY_LABEL] for applies in by_label]
    return np.unique(np.concatenate(kept))
