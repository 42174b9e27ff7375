"""Score a file of any size with a saved model, a batch at a time."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd

from supertopics.core import progress
from supertopics.core.errors import InputError
from supertopics.jobs.settings import Settings
from supertopics.models.coverage import Coverage
from supertopics.models.storage import load
from supertopics.models.text_model import TextModel
from supertopics.tables import check_writable, read_corpus_batches, write_table_batches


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
    text, id, options = settings.text, settings.id, settings.reading
    if not text:
        remembered = {
            k: v for k, v in model.record().reading.items() if getattr(options, k) is None
        }
        options = replace(options, **remembered)
        if "header" in remembered:
            progress.say("As in the fit, the first line is taken as data. If not, give --header 1.")
    coverage, n_rows = Coverage(), 0
    notes: list[str] = []

    def tables(advance: progress.Advance) -> Iterator[pd.DataFrame]:
        nonlocal n_rows, notes
        for corpus in read_corpus_batches(
            data,
            text=text or model.text_columns,
            id=id or model.id_column,
            options=options,
            id_optional=id is None,
        ):
            rows = model.read(replace(corpus, positions=corpus.positions + n_rows), coverage)
            n_rows, notes = n_rows + len(rows), corpus.notes
            yield model.passages_of(rows) if passages else model.table_of(rows, model.infer(rows))
            advance(len(rows))

    with progress.task("Scoring rows") as advance, progress.reporting_to(None):
        write_table_batches(tables(advance), out)
    if notes := notes + coverage.notes():
        progress.say("\n".join(notes))
    coverage.warn_if_poor()
    return n_rows
