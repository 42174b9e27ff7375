"""The steps of an sLDA fit, on rows whose counts are on the workers.

The steps that choose rows look only at which are empty, or how long, so they get one column in
place of the counts. They then choose the same rows as they would from the counts themselves.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone

from supertopics.core.arrays import Array, Counts
from supertopics.jobs.cluster.counting import CountedRows
from supertopics.jobs.dataset import Dataset
from supertopics.models.base import TopicModel
from supertopics.models.gibbs import SLDAClassifier, SLDARegressor
from supertopics.models.gibbs.ensemble import Ensemble, assemble, weights_from_errors
from supertopics.models.gibbs.plan import CorpusSize, Plan
from supertopics.models.gibbs.response import Response, is_labelled
from supertopics.models.gibbs.shards import deal_shards, shard_jobs
from supertopics.models.gibbs.validation import Sample, rehearse
from supertopics.models.running.checkpoints import fingerprint
from supertopics.models.running.executor import Job, Monitor, one_blas_thread
from supertopics.models.running.workers import Remote

# Not by piece, or the order of the sums, and so their last digits, would depend on the files.
ROWS_WEIGHED_AT_ONCE = 20_000


@dataclass(frozen=True, kw_only=True)
class _TrainingRows(Sample):
    """`counts` holds only lengths, and `rows` says where each row is in the table."""

    counted: CountedRows
    rows: Array

    def take(self, rows: Array) -> Sample:
        return replace(super().take(rows), counts=self.counted.fetch(self.rows[rows]))


def fit_on_workers(
    template: TopicModel, dataset: Dataset, counted: CountedRows, rows: Array
) -> TopicModel:
    """A clone of `template`, as `fit` on the counts of the sorted `rows` would leave it."""
    estimator = clone(template)
    assert isinstance(estimator, SLDARegressor | SLDAClassifier) and dataset.task
    estimator.n_features_in_ = counted.n_words
    targets = _target_matrix(estimator, dataset.targets(rows))
    parameters, seed = estimator._checked_parameters(), estimator._draw_seed()
    lengths = _as_column(counted.lengths[rows])
    size, response = CorpusSize.of(lengths, targets), Response.of(dataset.task, targets)
    training = _TrainingRows(lengths, targets, dataset.split_keys(rows), counted=counted, rows=rows)
    with one_blas_thread():
        plan, correction = rehearse(parameters, size, response, training, seed, counted.workers)
        results = counted.workers.map(_shard_jobs(training, response, plan), "Sampling topics")
        ensemble, label_topic = assemble(results, response, plan)
        if plan.combine == "weighted":
            ensemble = replace(ensemble, weights=_weights(ensemble, training, response))
    return estimator._finish(ensemble, label_topic, response, plan, correction)


def _target_matrix(estimator: SLDARegressor | SLDAClassifier, values: Any) -> Array:
    if isinstance(estimator, SLDARegressor):
        return np.asarray(values[:, None])
    labels = estimator._check_labels(values, len(values))
    return np.where(labels.labelled[:, None], labels.indicator, np.float32(np.nan))


def _shard_jobs(training: _TrainingRows, response: Response, plan: Plan) -> list[Job]:
    counted, rows = training.counted, training.rows
    # Identities stand in for the counts, so that a job's key follows from its shard's content.
    dealing = (_as_column(counted.identities[rows]), training.targets, response, plan)
    shards = [counted.together(rows[own]) for own in deal_shards(*dealing)]
    return [
        replace(
            job,
            arguments=(shards[number // plan.n_chains], *job.arguments[1:]),
            key=fingerprint([job.key, counted.n_words]),
        )
        for number, job in enumerate(shard_jobs(*dealing))
    ]


def _weights(ensemble: Ensemble, training: _TrainingRows, response: Response) -> Array:
    usable = np.flatnonzero(is_labelled(training.targets) & (training.counts.getnnz(axis=1) > 0))
    shared, counted = Remote.shared(ensemble), training.counted
    jobs = [
        Job(
            "weighing the shards",
            _weigh,
            (shared, counted.together(training.rows[block]), training.targets[block], response),
        )
        for block in np.split(
            usable, range(ROWS_WEIGHED_AT_ONCE, len(usable), ROWS_WEIGHED_AT_ONCE)
        )
    ]
    results = counted.workers.stream(jobs, "Weighing the shards")
    return weights_from_errors([part for result in results for part in result["parts"]], response)


def _weigh(
    ensemble: Ensemble, counts: Counts, targets: Array, response: Response, monitor: Monitor
) -> dict[str, Any]:
    return {"parts": [job.run(monitor) for job in ensemble.error_jobs(counts, targets, response)]}


def _as_column(values: Array) -> Counts:
    return sparse.csr_matrix(values[:, None], dtype=np.float64)
