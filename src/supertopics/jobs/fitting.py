"""Fit an estimator to some rows of a corpus, and see how far its topics depend on the seed."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone

from supertopics.core import progress
from supertopics.core.arrays import Array
from supertopics.core.corpus import Corpus
from supertopics.core.errors import collecting_warnings
from supertopics.evaluation.alignment import topic_stability
from supertopics.models.base import TopicModel
from supertopics.text import Vectorizer

_ROWS_FOR_STABILITY = 20_000
_ROWS_OF_EVERY_LABEL = 5


def fit_rows(
    template: TopicModel, corpus: Corpus, vectorizer: Vectorizer, rows: Array, **parameters: Any
) -> TopicModel:
    """A fitted clone of `template`."""
    estimator: TopicModel = clone(template).set_params(**parameters)
    return estimator.fit_corpus(corpus.take(rows), vectorizer)


def measure_stability(
    estimator: TopicModel, corpus: Corpus, vectorizer: Vectorizer, trains: Array, seed: int
) -> Array:
    """Each topic's agreement across the estimator's own chains, or else with a second fit."""
    if (agreement := getattr(estimator, "topic_agreement_", None)) is not None:
        return np.asarray(agreement)
    rows = sample_rows(corpus, np.flatnonzero(trains), _ROWS_FOR_STABILITY, seed)
    own_seed = estimator.random_state
    other_seed = (own_seed if isinstance(own_seed, Integral) else seed) + 1
    settings = {"n_topics": len(estimator.topic_word_), "random_state": other_seed}
    with (
        progress.task("Refitting with another seed, for stability"),
        collecting_warnings(silent=True),
    ):
        second = fit_rows(estimator, corpus, vectorizer, rows, **settings)
    return topic_stability(estimator.topic_word_, [second.topic_word_])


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
