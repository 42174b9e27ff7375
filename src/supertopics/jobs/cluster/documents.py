"""An analysis whose documents table is made by the workers when it is wanted."""

from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import pandas as pd

from supertopics.core.arrays import Array, Counts
from supertopics.jobs.cluster.counting import remote_counts
from supertopics.jobs.cluster.measures import shared_estimator
from supertopics.jobs.cluster.pieces import Piece
from supertopics.jobs.findings import add_split_and_target
from supertopics.jobs.results import Analysis
from supertopics.models.base import TopicModel
from supertopics.models.predictions import documents_table, predict_rows
from supertopics.models.running.executor import Job, Monitor
from supertopics.models.running.workers import Workers, open_workers
from supertopics.models.text_model import TextModel
from supertopics.tables import write_table_batches


@dataclass(frozen=True)
class UnscoredRows:
    """Where the rows are, and the columns that the client already has for each."""

    scheduler: Any
    pieces: list[Piece]
    ids: list[str] | None
    splits: Array
    targets: Array

    def tables(self, model: TextModel, workers: Workers) -> Iterator[pd.DataFrame]:
        """In input order, a piece at a time."""
        estimator = shared_estimator(model.estimator)
        parts = remote_counts(model.vectorizer, self.pieces, keep=False)
        jobs = [
            Job(f"scoring {piece.name}", _score, (estimator, part))
            for piece, part in zip(self.pieces, parts, strict=True)
        ]
        for result, piece in zip(workers.stream(jobs, "Scoring rows"), self.pieces, strict=True):
            table, rows = result["table"], piece.rows
            table["row"] += rows.start
            if self.ids is not None:
                table.insert(1, "id", self.ids[rows])
            yield add_split_and_target(table, self.splits[rows], self.targets[rows])


class StreamedAnalysis(Analysis):
    """`save` and the first use of `documents` need the cluster and the files again."""

    def __init__(self, of_sample: Analysis, rows: UnscoredRows) -> None:
        for field in fields(Analysis):
            if field.name != "documents":
                setattr(self, field.name, getattr(of_sample, field.name))
        self._rows = rows
        self._documents: pd.DataFrame | None = None

    @property
    def documents(self) -> pd.DataFrame:
        """All the rows, in this machine's memory."""
        if self._documents is None:
            with closing(self._tables()) as tables:
                self._documents = pd.concat(tables, ignore_index=True)
        return self._documents

    @documents.setter
    def documents(self, table: pd.DataFrame) -> None:
        self._documents = table

    def _write_documents(self, path: Path) -> None:
        if self._documents is not None:
            super()._write_documents(path)
            return
        with closing(self._tables()) as tables:
            write_table_batches(tables, path)

    def _tables(self) -> Generator[pd.DataFrame, None, None]:
        with open_workers(self._rows.scheduler, self._rows.pieces[0].folder) as workers:
            yield from self._rows.tables(self.model, workers)


def _score(estimator: TopicModel, counts: Counts, monitor: Monitor) -> dict[str, Any]:
    return {"table": documents_table(estimator, counts, predict_rows(estimator, counts))}
