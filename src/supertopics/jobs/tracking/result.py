"""The result of tracking a wave, and its output folder."""

import os
import pickle
import tempfile
import weakref
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from supertopics.core import progress
from supertopics.core.errors import InputError
from supertopics.core.internal import internal
from supertopics.jobs import folder as files
from supertopics.models.storage import MODEL_FILE
from supertopics.report import render_tracking, tracking_finding
from supertopics.tables import replacing_files, write_table, write_table_batches

TRACK_FILES = (files.METRICS, files.REPORT, files.DOCUMENTS, files.GAPS, files.NEW_TOPICS)
# About 50,000 rows. More wait on disk, in a file that has no name and goes with the result.
_BYTES_IN_MEMORY = 16_000_000


def check_track_folder(path: str | os.PathLike[str], source: Any = None) -> Path:
    """Refuse what `fit` would, and a fit's own folder, whose report and tables would be lost."""
    if any((Path(path).expanduser() / name).exists() for name in (MODEL_FILE, files.REPORT_DATA)):
        raise InputError(
            f"{path} holds the results of a fit, and those of the new wave would replace them. "
            "Choose another folder."
        )
    return files.check_folder(path, TRACK_FILES, source)


class CodedBatches:
    """The tables of documents.csv, kept until they are written or asked for. They hold no text."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115
        self._n_tables = 0
        weakref.finalize(self, self._file.close)

    def add(self, table: pd.DataFrame) -> None:
        """Keep the next batch."""
        pickle.dump(table, self._file)
        self._n_tables += 1

    def __iter__(self) -> Iterator[pd.DataFrame]:
        self._file.seek(0)
        return (pickle.load(self._file) for _ in range(self._n_tables))


@dataclass(repr=False, eq=False)
class Tracking:
    """What `TextModel.track` returns.

    Attributes
    ----------
    gaps, new_topics : the tables of gaps.csv and new_topics.csv
    metrics : the content of metrics.json. Its `trusted` is False if its `cautions` has any
    """

    gaps: pd.DataFrame
    new_topics: pd.DataFrame
    metrics: dict[str, Any]
    _batches: CodedBatches
    # The input's path, which `save` must not replace.
    _source: Path | None = None

    @cached_property
    def documents(self) -> pd.DataFrame:
        """The table of documents.csv. `save` writes it without holding it whole."""
        return pd.concat(self._batches)

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write the report and the tables into `folder`, all or none, and return it."""
        place = check_track_folder(folder, self._source)
        with progress.task("Writing"), replacing_files(place) as staging:
            write_table_batches(iter(self._batches), staging / files.DOCUMENTS)
            write_table(self.gaps, staging / files.GAPS)
            write_table(self.new_topics, staging / files.NEW_TOPICS)
            files.write_json(staging / files.METRICS, self.metrics)
            files.write_text(staging / files.REPORT, render_tracking(self.metrics))
        return place

    @internal
    def finding(self) -> list[str]:
        """The report's opening sentences."""
        return tracking_finding(self.metrics)

    def __str__(self) -> str:
        return "\n".join(self.finding())

    def __repr__(self) -> str:
        n_rows, n_new = self.metrics["read"]["rows"], len(self.new_topics)
        return f"<Tracking: {n_rows:,} documents, {n_new} new or rising subjects>"
