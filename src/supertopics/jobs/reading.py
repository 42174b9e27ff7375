"""From whatever the user gave as data to a corpus."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from supertopics.core.arrays import Counts
from supertopics.core.corpus import Corpus
from supertopics.core.errors import InputError
from supertopics.jobs.choice import intended_model
from supertopics.jobs.columns import column_keys, read_columns
from supertopics.jobs.remote.survey import find_folder, take_survey
from supertopics.jobs.settings import Settings
from supertopics.models.running.cluster import open_cluster
from supertopics.tables import as_pandas, corpus_from_values


@contextmanager
def open_corpus(data: Any, settings: Settings) -> Iterator[Corpus]:
    """Given a scheduler, a folder of Parquet files stays on the workers. All else is read here."""
    fitting = settings.fitting
    may_stay = fitting.scheduler is not None and intended_model(settings).reads_on_workers
    if not may_stay or (folder := find_folder(data, settings)) is None:
        yield read_data(data, settings)
        return
    with open_cluster(fitting.scheduler, fitting.jobs) as executor:
        yield take_survey(folder, settings, executor)


def read_data(data: Any, settings: Settings) -> Corpus:
    """From a path, a table, texts, or counts with a vocabulary."""
    data = as_pandas(data)
    if (counts := _ready_counts(data, settings)) is not None:
        corpus = _from_values([""] * counts.shape[0], settings)
        has_text = counts.getnnz(axis=1) > 0
        return replace(corpus, texts=None, counts=counts, has_text=has_text, source="the counts")
    return _from_table(data, settings) if _is_table(data) else _from_values(data, settings)


def _from_values(texts: Any, settings: Settings) -> Corpus:
    values = {name: getattr(settings, name) for name in ("target", "id", "group", "time")}
    named = values | {name: getattr(settings, name) for name in ("control", "segment", "parent")}
    for option, value in named.items():
        if isinstance(value, str | int):
            raise InputError(
                f"{option}={value!r} names a column, but the data is not a table. "
                "Give one value per text instead."
            )
    return corpus_from_values(
        texts,
        **values,
        controls=settings.control,
        segments=settings.segment,
        parents=settings.parent,
        task=settings.task,
        options=settings.reading,
    )


def _from_table(data: Any, settings: Settings) -> Corpus:
    corpus = read_columns(data, column_keys(settings), settings)
    name = data.attrs.get("source") if isinstance(data, pd.DataFrame) else None
    return replace(corpus, source=name) if isinstance(name, str) else corpus


def _is_table(data: Any) -> bool:
    if isinstance(data, str | os.PathLike | pd.DataFrame):
        return True
    if not hasattr(data, "__len__") or isinstance(data, dict | bytes) or hasattr(data, "columns"):
        raise InputError(
            "The data must be a path, a data frame, a list of texts, or counts; "
            f"got a {type(data).__name__}."
        )
    return isinstance(data, list | tuple) and any(isinstance(row, dict) for row in data[:1])


def _ready_counts(data: Any, settings: Settings) -> Counts | None:
    dense = isinstance(data, np.ndarray) and data.ndim == 2 and data.dtype.kind in "biuf"
    if not (dense or sparse.issparse(data)):
        return None
    vocabulary = settings.counting.vocabulary
    if vocabulary is None or len(vocabulary) != data.shape[1]:
        raise InputError(
            f"Ready counts need a vocabulary with one word for each of their {data.shape[1]} "
            f"columns; got {'none' if vocabulary is None else len(vocabulary)}."
        )
    counts = sparse.csr_matrix(data, dtype=np.float64, copy=True)
    counts.sum_duplicates()
    counts.eliminate_zeros()
    if not (np.isfinite(counts.data) & (counts.data > 0)).all():
        raise InputError("Ready counts must be finite and not negative.")
    return counts
