"""What is measured on all the rows, where the report is drawn from a sample."""

from copy import copy
from typing import Any

import numpy as np

from supertopics.core.arrays import Array, Counts
from supertopics.evaluation.intervals import Units, scores_with_intervals
from supertopics.evaluation.prevalence import label_shares
from supertopics.evaluation.scores import take_truth, tally
from supertopics.evaluation.study import Predictions
from supertopics.jobs.cluster.counting import CountedRows
from supertopics.jobs.dataset import Dataset
from supertopics.models.base import TopicModel
from supertopics.models.predictions import in_terms_of, predict_rows
from supertopics.models.running.executor import Job, Monitor
from supertopics.models.running.workers import Remote

# Shorter texts are equal by chance, so each counts as evidence of its own.
_COPY_WORDS = 6


def shared_estimator(estimator: TopicModel) -> Remote:
    """A worker's task has one thread, and no use for a client."""
    return Remote.shared(copy(estimator).set_params(n_jobs=1, scheduler=None))


def measure_all_rows(
    estimator: TopicModel, dataset: Dataset, counted: CountedRows, held_out: Array
) -> dict[str, Any]:
    """The entries `holdout` and `label_shares` of the metrics, as far as they apply."""
    if not held_out.any():
        return {}
    corpus, labels, shared = dataset.corpus, dataset.labels, shared_estimator(estimator)

    def predict(rows: Array, description: str) -> Predictions:
        jobs = [Job("scoring", _predict, (shared, c)) for c in counted.cuts(np.flatnonzero(rows))]
        parts = list(counted.workers.stream(jobs, description))
        output, no_shares = np.concatenate([p["output"] for p in parts]), np.empty((rows.sum(), 0))
        if labels is None:
            return Predictions(no_shares, output)
        chosen = np.concatenate([part["chosen"] for part in parts])
        return in_terms_of(labels.classes, estimator, Predictions(no_shares, output, chosen))

    truth, tested = labels or dataset.numbers, predict(held_out, "Scoring the held-out rows")
    assert truth is not None
    scores = tally(take_truth(truth, held_out), tested)
    measures: dict[str, Any] = {
        "holdout": scores_with_intervals(scores, _independent_units(dataset, counted, held_out))
    }
    unlabelled = dataset.has_text & ~dataset.labelled
    if labels is not None and unlabelled.any() and corpus.groups is None and corpus.times is None:
        chances = np.zeros(labels.indicator.shape)
        chances[held_out] = tested.output
        chances[unlabelled] = predict(unlabelled, "Scoring the unlabelled rows").output
        rows = {"held_out": held_out, "unlabelled": unlabelled}
        measures["label_shares"] = label_shares(labels, chances, **rows)
    return measures


def _independent_units(dataset: Dataset, counted: CountedRows, rows: Array) -> Units:
    n_rows = int(rows.sum())
    if dataset.corpus.groups is not None:
        return Units.of(n_rows, dataset.corpus.groups[rows])
    is_long = counted.lengths[rows] >= _COPY_WORDS
    names = np.where(is_long, counted.identities[rows], -1.0 - np.arange(n_rows))
    texts = Units.of(n_rows, names, "distinct texts")
    return texts if texts.count < n_rows else Units.of(n_rows, None)


def _predict(estimator: TopicModel, counts: Counts, monitor: Monitor) -> dict[str, Any]:
    predictions = predict_rows(estimator, counts)
    return {"output": predictions.output, "chosen": predictions.chosen}
