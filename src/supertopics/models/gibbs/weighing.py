"""The weighted average's weights (Eq. 8 and 9)."""

from dataclasses import replace

import numpy as np

from supertopics.core.arrays import Array, Counts
from supertopics.models.gibbs.ensemble import Ensemble
from supertopics.models.gibbs.response import Response, is_labelled
from supertopics.models.running.executor import Executor, Job

# A fixed number, or the order of the sums, and so their last digits, would depend on the files.
ROWS_WEIGHED_AT_ONCE = 2_000


def weigh_members(
    ensemble: Ensemble, counts: Counts, targets: Array, response: Response, executor: Executor
) -> Ensemble:
    """In proportion to 1 / MSE, or to accuracy, on the whole training set."""
    usable = np.flatnonzero(is_labelled(targets) & (counts.getnnz(axis=1) > 0))
    blocks = np.split(usable, range(ROWS_WEIGHED_AT_ONCE, len(usable), ROWS_WEIGHED_AT_ONCE))
    shared = executor.share(ensemble)
    jobs = [
        Job("weighing", Ensemble.errors, (shared, counts[rows], targets[rows], response))
        for rows in blocks
    ]
    sums = [result["errors"] for result in executor.map(jobs, "Weighing the shards")]
    errors = np.sum(sums, axis=0) / len(usable)
    merits = response.merits(errors)
    return replace(ensemble, weights=merits / merits.sum())
