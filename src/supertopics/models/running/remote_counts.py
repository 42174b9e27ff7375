"""Word counts that are made on a cluster's workers and stay there."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from supertopics.core.arrays import Array, Counts, StoredCounts
from supertopics.core.splits import row_identities
from supertopics.models.running.cluster import ClusterExecutor, OnWorkers
from supertopics.models.running.executor import Job, Monitor


@dataclass(frozen=True, eq=False)
class RemoteCounts(StoredCounts, OnWorkers):
    """Some rows of a table whose blocks were each counted once.

    Attributes
    ----------
    blocks : futures of consecutive rows' counts
    starts : (blocks + 1,) the first row of each block, and the end of the last
    rows : those of the table that are meant
    """

    executor: ClusterExecutor
    blocks: Sequence[Any]
    starts: Array
    rows: Array
    shape: tuple[int, int]
    lengths: Array
    n_distinct: Array
    identities: Array

    @classmethod
    def of(cls, executor: ClusterExecutor, blocks: Sequence[Any], n_words: int) -> Self:
        """All the rows of `blocks`."""
        jobs = [Job("counting", _measure, (block,)) for block in blocks]
        found = list(executor.stream(jobs, "Counting"))
        starts = np.cumsum([0, *(len(block["lengths"]) for block in found)])
        measures = {name: np.concatenate([block[name] for block in found]) for name in found[0]}
        shape = (int(starts[-1]), n_words)
        return cls(executor, blocks, starts, np.arange(starts[-1]), shape, **measures)

    def take(self, rows: Array) -> Self:
        """Those rows, which stay where they are."""
        names = ("rows", "lengths", "n_distinct", "identities")
        taken = {name: getattr(self, name)[rows] for name in names}
        return replace(self, shape=(len(taken["rows"]), self.shape[1]), **taken)

    def fetch(self) -> Counts:
        """Bring the rows to this machine."""
        (result,) = self.executor.stream([Job("fetching", _hand_over, (self,))], "Fetching rows")
        return result["counts"]

    def future(self) -> Any:
        """The rows on one worker, as an estimator's checks would leave them."""
        order = np.argsort(self.rows, kind="stable")
        cuts = [self.executor.submit(_cut, *cut) for cut in self._cuts(self.rows[order])]
        return self.executor.submit(_stack, np.argsort(order).astype(np.int32), *cuts)

    def _cuts(self, sorted_rows: Array) -> Iterator[tuple[Any, Array]]:
        parts = np.split(sorted_rows, np.searchsorted(sorted_rows, self.starts[1:-1]))
        for block, start, rows in zip(self.blocks, self.starts, parts, strict=False):
            if len(rows):
                yield block, (rows - start).astype(np.int32)


def _measure(counts: Counts, monitor: Monitor) -> dict[str, Array]:
    return {
        "lengths": np.asarray(counts.sum(axis=1), dtype=np.int32).ravel(),
        "n_distinct": counts.getnnz(axis=1),
        "identities": row_identities(counts),
    }


def _cut(counts: Counts, rows: Array) -> Counts:
    return counts[rows]


def _stack(order: Array, *cuts: Counts) -> Counts:
    stacked = sparse.vstack(cuts, format="csr", dtype=np.float64)
    return stacked if (np.diff(order) > 0).all() else stacked[order]


def _hand_over(counts: Counts, monitor: Monitor) -> dict[str, Any]:
    return {"counts": counts}
