"""Fit an estimator to some rows of a dataset, and describe its topics."""

import os
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone

from supertopics.core import progress
from supertopics.core.arrays import Array, Counts
from supertopics.core.errors import collecting_warnings
from supertopics.core.summary import TopicSummary
from supertopics.evaluation.alignment import topic_stability
from supertopics.jobs.dataset import Dataset
from supertopics.models.base import TopicModel
from supertopics.text import Vectorizer

_ROWS_FOR_STABILITY = 20_000


def fit_rows(
    template: TopicModel,
    dataset: Dataset,
    vectorizer: Vectorizer,
    counts: Counts,
    rows: Array,
    **parameters: Any,
) -> TopicModel:
    """A fitted clone of `template`."""
    estimator: TopicModel = clone(template).set_params(**parameters)
    if isinstance(getattr(estimator, "word_vectors", None), str | os.PathLike):
        estimator.set_params(vocabulary=list(vectorizer.vocabulary_))
    estimator.fit(counts[rows], dataset.targets(rows), groups=dataset.split_keys(rows))
    return estimator


def measure_stability(
    estimator: TopicModel,
    dataset: Dataset,
    vectorizer: Vectorizer,
    counts: Counts,
    trains: Array,
    seed: int,
) -> Array:
    """Each topic's agreement across the estimator's own chains, or else with a second fit."""
    if (agreement := getattr(estimator, "topic_agreement_", None)) is not None:
        return np.asarray(agreement)
    rows = sample_rows(dataset, np.flatnonzero(trains), _ROWS_FOR_STABILITY, seed)
    own_seed = estimator.random_state
    other_seed = (own_seed if isinstance(own_seed, Integral) else seed) + 1
    settings = {"n_topics": len(estimator.topic_word_), "random_state": other_seed}
    with (
        progress.task("Refitting with another seed, for stability"),
        collecting_warnings(silent=True),
    ):
        second = fit_rows(estimator, dataset, vectorizer, counts, rows, **settings)
    return topic_stability(estimator.topic_word_, [second.topic_word_])


def sample_rows(dataset: Dataset, rows: Array, limit: int, seed: int) -> Array:
    """About `limit` of `rows`, labelled ones first, and with a few rows of every label."""
    if len(rows) <= limit:
        return rows
    shuffled = np.random.default_rng(seed).permutation(rows)
    kept = [shuffled[np.argsort(~dataset.labelled[shuffled], kind="stable")][:limit]]
    if dataset.labels is not None:
        kept += [shuffled[applies][:5] for applies in dataset.labels.indicator[shuffled].T]
    return np.unique(np.concatenate(kept))


def summarise(
    estimator: TopicModel,
    vectorizer: Vectorizer,
    shares: Array,
    stability: Array | None,
) -> TopicSummary:
    """`shares` are those of the documents that have words."""
    classes = getattr(estimator, "classes_", np.empty(0))
    return TopicSummary(
        vocabulary=list(vectorizer.vocabulary_),
        topic_word=estimator.topic_word_,
        shares=shares.mean(axis=0),
        labels=[str(label) for label in classes.tolist()],
        label_topic=getattr(estimator, "label_topic_", None),
        label_shares=getattr(estimator, "label_shares_", None),
        coefficients=getattr(estimator, "coef_", None),
        stability=stability,
        topic_vectors=getattr(estimator, "topic_vectors_", None),
        label_vectors=getattr(estimator, "label_vectors_", None),
    )
