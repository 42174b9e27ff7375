"""The vocabulary, and counts that stay on the workers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from supertopics.core.arrays import Array, Counts
from supertopics.core.splits import row_identities
from supertopics.jobs.cluster.pieces import Piece
from supertopics.models.running.executor import Job, Monitor
from supertopics.models.running.workers import Remote, Workers
from supertopics.text import TermStatistics, Vectorizer


def learn_vocabulary(
    prepared: Vectorizer, pieces: Sequence[Piece], training_rows: Array, workers: Workers
) -> Vectorizer:
    """Fit a vectorizer, whose language is settled, to the merged statistics of the rows."""
    shared = Remote.shared(prepared)
    jobs = [
        Job(f"the terms of {piece.name}", _gather, (shared, piece, own))
        for piece in pieces
        if prepared.vocabulary is None and len(own := piece.own(training_rows))
    ]
    parts = (result["statistics"] for result in workers.stream(jobs, "Choosing the words"))
    return prepared.fit_statistics(TermStatistics.merge(parts))


def remote_counts(vectorizer: Vectorizer, pieces: Sequence[Piece], *, keep: bool) -> list[Remote]:
    shared = Remote.shared(vectorizer)
    return [Remote(_count, (shared, piece), keep) for piece in pieces]


@dataclass(frozen=True)
class CountedRows:
    """Each piece is counted once, and any set of rows is then cut from those counts.

    Attributes
    ----------
    lengths : (rows,) known words
    identities : (rows,) equal for rows with equal counts, and 0 for empty ones
    """

    pieces: Sequence[Piece]
    parts: Sequence[Remote]
    workers: Workers
    n_words: int
    lengths: Array
    identities: Array

    @classmethod
    def of(cls, vectorizer: Vectorizer, pieces: Sequence[Piece], workers: Workers) -> "CountedRows":
        parts = remote_counts(vectorizer, pieces, keep=True)
        jobs = [
            Job(f"counting {piece.name}", _measure, (part,))
            for piece, part in zip(pieces, parts, strict=True)
        ]
        found = list(workers.stream(jobs, "Counting"))
        measures = (np.concatenate([f[name] for f in found]) for name in ("lengths", "identities"))
        return cls(pieces, parts, workers, len(vectorizer.vocabulary_), *measures)

    def cuts(self, rows: Array) -> list[Remote]:
        """The counts of sorted `rows`, piece by piece."""
        return [
            Remote(_cut, (part, own.astype(np.int32)))
            for piece, part in zip(self.pieces, self.parts, strict=True)
            if len(own := piece.own(rows))
        ]

    def together(self, rows: Array) -> Remote:
        """The counts of sorted `rows` on one worker, as an estimator's checks would leave them."""
        return Remote(_stack, tuple(self.cuts(rows)))

    def fetch(self, rows: Array) -> Counts:
        """Bring the counts of a few distinct `rows` here, in the order given."""
        order = np.argsort(rows)
        job = Job("fetching a sample", _hand_over, (self.together(rows[order]),))
        (result,) = self.workers.stream([job], "Fetching a sample")
        return result["counts"][np.argsort(order)]


def _gather(vectorizer: Vectorizer, piece: Piece, rows: Array, monitor: Monitor) -> dict[str, Any]:
    return {"statistics": vectorizer.gather(piece.texts(rows))}


def _count(vectorizer: Vectorizer, piece: Piece) -> Counts:
    return vectorizer.transform(piece.texts()).sorted_indices()


def _measure(counts: Counts, monitor: Monitor) -> dict[str, Array]:
    lengths = np.asarray(counts.sum(axis=1), dtype=np.int32).ravel()
    return {"lengths": lengths, "identities": row_identities(counts)}


def _cut(counts: Counts, rows: Array) -> Counts:
    return counts[rows]


def _stack(*cuts: Counts) -> Counts:
    return sparse.vstack(cuts, format="csr", dtype=np.float64)


def _hand_over(counts: Counts, monitor: Monitor) -> dict[str, Any]:
    return {"counts": counts}
