"""Texts that the workers read from the files themselves."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from supertopics.core.arrays import Array, Counts, Stored
from supertopics.models.running.cluster import ClusterExecutor
from supertopics.models.running.executor import Job, Monitor
from supertopics.models.running.remote_counts import RemoteCounts
from supertopics.tables.pieces import Piece
from supertopics.text import TermStatistics, Vectorizer
from supertopics.text.cleaning.personal import mask_personal


@dataclass(frozen=True, eq=False)
class RemoteTexts(Stored):
    """
    Attributes
    ----------
    rows : those of the whole table that are meant
    n_characters : of the whole table
    fetched : the texts that have been brought here, by row
    """

    executor: ClusterExecutor
    pieces: Sequence[Piece]
    rows: Array
    n_characters: int
    fetched: dict[int, str] = field(default_factory=dict)

    def take(self, rows: Array) -> Self:
        return replace(self, rows=self.rows[rows])

    def fetch(self) -> list[str]:
        missing = np.setdiff1d(self.rows, list(self.fetched))
        jobs = [
            Job(f"reading {piece.name}", _read, (piece, own))
            for piece in self.pieces
            if len(own := piece.own(missing))
        ]
        parts = self.executor.stream(jobs, "Reading a sample")
        texts = (mask_personal(text) for part in parts for text in part["texts"])
        self.fetched.update(zip(missing.tolist(), texts, strict=True))
        return [self.fetched[row] for row in self.rows.tolist()]

    def map_blocks(
        self, function: Callable[..., Any], argument: Any, description: str
    ) -> list[Any]:
        """`function(texts, argument)` for each piece of the whole table, in order."""
        shared = self.executor.share(argument)
        jobs = [Job(f"reading {p.name}", _apply, (function, p, shared)) for p in self.pieces]
        return [part["result"] for part in self.executor.stream(jobs, description)]

    def fit_and_count(self, vectorizer: Vectorizer, trains: Array, sample: Array) -> RemoteCounts:
        """Fit to the rows that train, and count all. The `sample` rows settle the text rules."""
        vectorizer.prepare(self.take(sample).fetch())
        shared, rows = self.executor.share(vectorizer), np.flatnonzero(trains)
        jobs = [
            Job(f"the terms of {piece.name}", _gather, (shared, piece, own))
            for piece in self.pieces
            if vectorizer.vocabulary is None and len(own := piece.own(rows))
        ]
        parts = (part["statistics"] for part in self.executor.stream(jobs, "Choosing the words"))
        shared = self.executor.share(vectorizer.fit_statistics(TermStatistics.merge(parts)))
        blocks = [self.executor.submit(_count, shared, piece) for piece in self.pieces]
        return RemoteCounts.of(self.executor, blocks, len(vectorizer.vocabulary_))


def _read(piece: Piece, rows: Array, monitor: Monitor) -> dict[str, Any]:
    return {"texts": piece.texts(rows)}


def _apply(
    function: Callable[..., Any], piece: Piece, argument: Any, monitor: Monitor
) -> dict[str, Any]:
    return {"result": function(piece.texts(), argument)}


def _gather(vectorizer: Vectorizer, piece: Piece, rows: Array, monitor: Monitor) -> dict[str, Any]:
    return {"statistics": vectorizer.gather(piece.texts(rows))}


def _count(vectorizer: Vectorizer, piece: Piece) -> Counts:
    return vectorizer.transform(piece.texts()).sorted_indices()
