"""Code a new wave with a model's themes, and set it beside the corpus that it was fitted on."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn import config_context

from supertopics.core import progress
from supertopics.core.errors import InputError, collecting_warnings, warn
from supertopics.jobs.settings import Settings
from supertopics.jobs.tracking.metrics import compare_waves, tracking_metrics
from supertopics.jobs.tracking.reading import WaveReader
from supertopics.jobs.tracking.result import CodedBatches, Tracking
from supertopics.jobs.tracking.spillover import without_spillover
from supertopics.jobs.tracking.subjects import NewSubjects, new_subjects
from supertopics.jobs.tracking.sums import WaveSums
from supertopics.models.text_model import TextModel


def track(model: TextModel, data: Any, settings: Settings) -> Tracking:
    """One pass over `data`: a path, a data frame or a list of texts."""
    reader, sums, documents = WaveReader(model, data, settings), WaveSums(model), CodedBatches()
    with config_context(transform_output="default"), collecting_warnings(silent=True) as doubts:
        for table in _code(model, reader, sums):
            documents.add(table)
    if not sums.n_texts:
        raise InputError(f"There is no usable text: every row of {reader.source} is blank.")

    with progress.task("Looking for new subjects"), progress.reporting_to(None):
        quotes = settings.quotes and model.record().quotes
        subjects = new_subjects(model, sums.texts.columns[0].tolist(), quotes=quotes)
    gaps = compare_waves(model.record(), sums, reader.source)
    spilt: list[str] = []
    if (earlier := model.record().wave) is not None and subjects.found:
        mentions = sums.texts.columns[1][subjects.rows]
        gaps, spilt = without_spillover(gaps, earlier, mentions, subjects.found)
    metrics = tracking_metrics(model, sums, gaps, subjects, reader.about(doubts))
    # They qualify the themes, and by themselves say nothing against the predictions.
    metrics["notes" if metrics["trusted"] else "cautions"] += spilt
    if cautions := metrics["cautions"]:
        warn(f"Don't rely on this model's predictions for this wave. {cautions[0]}")
    source = Path(data).expanduser().absolute() if isinstance(data, str | os.PathLike) else None
    return Tracking(gaps.table, _new_topics(subjects), metrics, documents, source)


def _code(model: TextModel, reader: WaveReader, sums: WaveSums) -> Iterator[pd.DataFrame]:
    """Each batch's part of documents.csv, while `sums` counts it."""
    with progress.task("Coding rows") as advance, progress.reporting_to(None):
        has_target = None
        for batch in reader.batches():
            said = model.infer(batch)
            sums.add(batch, said)
            table = model.table_of(batch, said)
            # All batches must have the same columns, so the first decides.
            if has_target := reader.has_target if has_target is None else has_target:
                values = batch.target and batch.target.values
                table.insert(table.columns.get_loc("prediction"), "target", values)
            yield table
            advance(len(batch))


def _new_topics(subjects: NewSubjects) -> pd.DataFrame:
    table = pd.DataFrame(subjects.records, columns=["name", "words", "share", "example"])
    return table.assign(words=[" ".join(words) for words in table["words"]])
