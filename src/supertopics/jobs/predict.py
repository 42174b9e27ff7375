"""Score a file of any size with a saved model, a batch at a time."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from supertopics.core import progress
from supertopics.core.corpus import Corpus
from supertopics.core.errors import InputError
from supertopics.core.notes import Note, notice
from supertopics.core.options import ReadOptions, spell
from supertopics.jobs.files import (
    DOCUMENTS,
    MENTIONS,
    NEW_TOPICS,
    PROJECT,
    holds_only,
    is_empty,
    predictions_header,
)
from supertopics.jobs.reading import column_keys
from supertopics.jobs.record import private_notes
from supertopics.jobs.settings import Settings
from supertopics.jobs.text_model import TextModel, load
from supertopics.models.predictions import Coverage
from supertopics.tables import (
    TargetCells,
    check_writable,
    read_corpus_batches,
    write_table_batches,
)

_PASSAGES_HEADER = (
    r"row\|(id\|)?start\|end\|text\|topic\|theme\|side\|probability\|contribution\|(sentiment\|)?"
)
_MENTIONS_HEADER = r"row\|id\|question\|start\|end\|text\|theme\|sentiment\|confidence\|checked\|"


def load_text_model(path: str | os.PathLike[str]) -> TextModel:
    model = load(path)
    if not isinstance(model, TextModel):
        raise InputError(
            f"{path} holds a bare {type(model).__name__}, which can't score raw texts. Save a "
            "TextModel, which is a vectorizer and an estimator together."
        )
    return model


def predict_file(
    model: TextModel,
    data: str,
    out: str,
    settings: Settings,
    *,
    per: Literal["text", "passage", "mention"] = "text",
) -> int:
    """Write the predictions to `out`, and return how many rows were read."""
    check_writable(out)
    paths = [Path(name).expanduser() for name in (data, out) if name != "-"]
    if len(paths) == 2 and all(path.exists() for path in paths) and paths[0].samefile(paths[1]):
        raise InputError(f"--out {out} is the input, which would be lost. Choose another file.")
    if out != "-" and paths[-1].exists() and not _holds_only_predictions(paths[-1]):
        raise InputError(
            f"--out {out} holds something other than earlier predictions, which would be lost. "
            "Choose another file, or delete that one."
        )
    coverage, n_rows, n_listed, notes = Coverage(), 0, 0, list[Note]()

    def table_of(rows: Corpus) -> pd.DataFrame:
        if per == "text":
            return model.table_of(rows, model.infer(rows))
        return model.passages_of(rows) if per == "passage" else model.mentions_of(rows)

    def tables(advance: progress.Advance) -> Iterator[pd.DataFrame]:
        nonlocal n_rows, n_listed, notes
        for rows in read_new_rows(model, data, settings, coverage):
            n_rows, notes = n_rows + len(rows), rows.notes
            table = table_of(rows)
            n_listed += table["row"].nunique()
            yield table
            advance(len(rows))

    with private_notes(quotes=model.record().quotes):
        with progress.task("Scoring rows") as advance, progress.reporting_to(None):
            write_table_batches(tables(advance), out)
        if n_listed < n_rows:
            lack = "mention no theme" if per == "mention" else "hold no words of the writer's"
            wording = f"No row for {{n:,}} of {{all:,}} texts, which are blank or {lack}."
            notes = [*notes, notice("unlisted", wording, n=n_rows - n_listed, all=n_rows)]
        progress.say(*notes, *coverage.notes())
        coverage.warn_if_poor()
    return n_rows


def _holds_only_predictions(path: Path) -> bool:
    """Whether it is empty, or has only the columns that `predict` writes, on one sheet."""
    if path.name == DOCUMENTS and path.with_name(NEW_TOPICS).exists():
        return False  # A tracked wave's, which may have the same columns.
    if path.name == MENTIONS and path.with_name(PROJECT).exists():
        return False  # Likewise a fit's.
    headers = f"{predictions_header()}|{_PASSAGES_HEADER}|{_MENTIONS_HEADER}"
    return is_empty(path) or holds_only(path, headers)


def read_new_rows(
    model: TextModel,
    data: Any,
    settings: Settings,
    coverage: Coverage,
    target: TargetCells | None = None,
    weight: str | int | None = None,
) -> Iterator[Corpus]:
    """Batches that are ready for the model's estimator. The last has all the notes."""
    options, n_rows = remembered_reading(model, settings), 0
    if options.header != settings.reading.header:
        wording = "As in the fit, the first line is taken as data. If not, give {option}."
        progress.say(notice("no_header", wording, option=spell("header", 1)))
    for corpus in read_corpus_batches(
        data,
        text=settings.text or model.text_columns,
        id=settings.id or model.id_column,
        options=options,
        id_optional=settings.id is None,
        target=target,
        weight=weight,
    ):
        yield model.read(replace(corpus, positions=corpus.positions + n_rows), coverage)
        n_rows += len(corpus)


def wave_weight(model: TextModel, settings: Settings) -> str | int | None:
    """The weight column of a later wave: the fit's, unless another is named, or "none"."""
    named = next(iter(column_keys(settings)["weight"]), model.record().weight_column)
    return None if named == "none" else named


def remembered_reading(model: TextModel, settings: Settings) -> ReadOptions:
    """The fit's options fill the gaps in those given. Other columns may lie in another layout."""
    options, remembered = settings.reading, dict(model.record().reading)
    for name in ("header", "text_files") if settings.text else ():
        remembered.pop(name, None)
    return replace(options, **{k: v for k, v in remembered.items() if getattr(options, k) is None})
