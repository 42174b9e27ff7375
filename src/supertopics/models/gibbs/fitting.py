"""The steps of a fit: settle the plan, run the chains, and make one model of them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from supertopics.core.arrays import Array, Counts
from supertopics.models.gibbs.assembly import assemble
from supertopics.models.gibbs.ensemble import Ensemble
from supertopics.models.gibbs.plan import CorpusSize, Plan
from supertopics.models.gibbs.response import Correction, Response
from supertopics.models.gibbs.shards import shard_jobs
from supertopics.models.gibbs.validation import Sample, cross_validate
from supertopics.models.gibbs.weighing import weigh_members
from supertopics.models.running.cluster import open_executor
from supertopics.models.running.executor import one_blas_thread
from supertopics.models.running.remote_counts import RemoteCounts
from supertopics.models.words.out_of_fold import OutOfFold


class Fitted(NamedTuple):
    """The ensemble's scores still lack their `correction`."""

    plan: Plan
    ensemble: Ensemble
    label_topic: Array
    correction: Correction
    out_of_fold: OutOfFold


def fit_ensemble(
    parameters: Mapping[str, Any],
    counts: Counts,
    targets: Array,
    groups: Array | None,
    response: Response,
    seed: int,
) -> Fitted:
    """`parameters` are the estimator's, checked, with each theme's `seed_words`."""
    size, sample = CorpusSize.of(counts, targets), Sample(counts, targets, groups)
    remote = isinstance(counts, RemoteCounts)
    scheduler = counts.executor.client if remote else parameters["scheduler"]
    with (
        one_blas_thread(),
        open_executor(parameters["n_jobs"], scheduler, parameters["checkpoint_dir"]) as executor,
    ):
        plan, correction, out_of_fold = cross_validate(
            parameters, size, response, sample, seed, executor
        )
        results = executor.map(shard_jobs(counts, targets, response, plan), "Sampling topics")
        ensemble, label_topic = assemble(results, response, plan)
        if plan.combine == "weighted":
            ensemble = weigh_members(ensemble, counts, targets, response, executor)
    return Fitted(plan, ensemble, label_topic, correction, out_of_fold)
