"""Score a file of any size with a saved model, a batch at a time."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from supertopics.core import progress
from supertopics.core.corpus import Corpus
from supertopics.core.errors import InputError
from supertopics.core.options import ReadOptions, spell
from supertopics.jobs.settings import Settings
from supertopics.models.coverage import Coverage
from supertopics.models.storage import load
from supertopics.models.text_model import TextModel
from supertopics.tables import (
    TargetCells,
    check_writable,
    read_corpus_batches,
    write_table_batches,
)


def load_text_model(path: str | os.PathLike[str]) -> TextModel:
    model = load(path)
    if not isinstance(model, TextModel):
        raise InputError(
            f"{path} holds a bare {type(model).__name__}, which can't score raw texts. Save a "
            "TextModel, which is a vectorizer and an estimator together."
        )
    return model


def predict_file(
    model: TextModel, data: str, out: str, settings: Settings, *, passages: bool = False
) -> int:
    """Write the predictions to `out`, and return how many rows were read."""
    check_writable(out)
    paths = [Path(name).expanduser() for name in (data, out) if name != "-"]
    if len(paths) == 2 and all(path.exists() for path in paths) and paths[0].samefile(paths[1]):
        raise InputError(f"--out {out} is the input, which would be lost. Choose another file.")
    coverage, n_rows, n_listed, notes = Coverage(), 0, 0, list[str]()

    def tables(advance: progress.Advance) -> Iterator[pd.DataFrame]:
        nonlocal n_rows, n_listed, notes
        for rows in read_new_rows(model, data, settings, coverage):
            n_rows, notes = n_rows + len(rows), rows.notes
            table = model.passages_of(rows) if passages else model.table_of(rows, model.infer(rows))
            n_listed += table["row"].nunique()
            yield table
            advance(len(rows))

    with progress.task("Scoring rows") as advance, progress.reporting_to(None):
        write_table_batches(tables(advance), out)
    if n_listed < n_rows:
        unlisted = f"{n_rows - n_listed:,} of {n_rows:,} texts"
        notes = [
            *notes,
            f"No row for {unlisted}, which are blank or hold no words of the writer's.",
        ]
    if notes := notes + coverage.notes():
        progress.say("\n".join(notes))
    coverage.warn_if_poor()
    return n_rows


def read_new_rows(
    model: TextModel,
    data: Any,
    settings: Settings,
    coverage: Coverage,
    target: TargetCells | None = None,
) -> Iterator[Corpus]:
    """Batches that are ready for the model's estimator. The last has all the notes."""
    options, n_rows = remembered_reading(model, settings), 0
    if options.header != settings.reading.header:
        again = spell("header", 1)
        progress.say(f"As in the fit, the first line is taken as data. If not, give {again}.")
    for corpus in read_corpus_batches(
        data,
        text=settings.text or model.text_columns,
        id=settings.id or model.id_column,
        options=options,
        id_optional=settings.id is None,
        target=target,
    ):
        yield model.read(replace(corpus, positions=corpus.positions + n_rows), coverage)
        n_rows += len(corpus)


def remembered_reading(model: TextModel, settings: Settings) -> ReadOptions:
    """The fit's options fill the gaps in those given. Other columns may lie in another layout."""
    options, remembered = settings.reading, dict(model.record().reading)
    for name in ("header", "text_files") if settings.text else ():
        remembered.pop(name, None)
    return replace(options, **{k: v for k, v in remembered.items() if getattr(options, k) is None})
