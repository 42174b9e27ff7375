"""The first pass: which rows have text, and the short columns that describe it."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from supertopics.core import progress
from supertopics.core.corpus import Corpus
from supertopics.core.errors import InputError
from supertopics.jobs.columns import column_keys, read_columns
from supertopics.jobs.remote.texts import RemoteTexts
from supertopics.jobs.settings import Settings
from supertopics.models.running.cluster import ClusterExecutor
from supertopics.models.running.executor import Job, Monitor
from supertopics.tables import Table, parquet_parts
from supertopics.tables.columns.texts import only_text_column
from supertopics.tables.formats.documents import names_files
from supertopics.tables.pieces import Piece, cut_into_pieces, digest_of
from supertopics.tables.sources import read_tables
from supertopics.tables.table import Request, joined_frames

_OPENING_ROWS = 100


@dataclass(frozen=True)
class Folder:
    """`columns` gives, for each option that names any, their names as the files spell them."""

    path: Path
    source: str
    description: str
    columns: dict[str, list[str]]


def find_folder(data: Any, settings: Settings) -> Folder | None:
    """None unless `data` is a folder of Parquet files that hold the texts."""
    if not isinstance(data, str | os.PathLike) or not os.fspath(data):
        return None
    # Links are left unresolved, because they may lead elsewhere on a worker.
    path = Path(os.path.expanduser(data)).absolute()  # noqa: PTH111 (it never raises)
    if not os.path.isdir(path) or not parquet_parts(path):  # noqa: PTH112
        return None
    keys = column_keys(settings)
    named = [key for some in keys.values() for key in some]
    request = Request(settings.reading, named, _OPENING_ROWS, only_columns=bool(keys["text"]))
    opening = _opening_rows(path, request)
    if opening.format != "parquet":
        return None
    keys["text"] = keys["text"] or [only_text_column(opening)]
    found = {
        option: [opening.column(key, option) for key in dict.fromkeys(some)]
        for option, some in keys.items()
    }
    if any(names_files(column, settings.reading) for column in found["text"]):
        progress.say("The texts are in files that the table names, so this machine reads them all.")
        return None
    names = {option: [column.name for column in some] for option, some in found.items()}
    return Folder(path, opening.source, opening.description, names)


def take_survey(folder: Folder, settings: Settings, executor: ClusterExecutor) -> Corpus:
    """Cells are parsed here and together, so that no file's own values decide what they mean."""
    check_folder_is_shared(executor, folder.path)
    columns = folder.columns
    short = list(dict.fromkeys(n for o, names in columns.items() if o != "text" for n in names))
    pieces = cut_into_pieces(folder.path, columns["text"])
    jobs = [Job(f"reading {piece.name}", _survey_piece, (piece, short)) for piece in pieces]
    found = list(executor.stream(jobs, "Reading"))
    has_text = np.concatenate([part["has_text"] for part in found])

    cells = _joined([frame for part in found for frame in part.pop("frames")], len(has_text))
    cells = cells.assign(**{name: None for name in columns["text"] if name not in short})
    reading = replace(settings.reading, text_files=False)
    corpus = read_columns(cells, columns, replace(settings, reading=reading))
    pieces = [replace(p, digest=part["digest"]) for p, part in zip(pieces, found, strict=True)]
    n_characters = sum(part["n_characters"] for part in found)
    return replace(
        corpus,
        texts=RemoteTexts(executor, pieces, corpus.positions, n_characters),
        has_text=has_text,
        source=folder.source,
        description=folder.description,
    )


def check_folder_is_shared(executor: ClusterExecutor, folder: Path) -> None:
    for address, obstacle in executor.ask_workers(_obstacle_to, folder).items():
        if obstacle:
            raise InputError(
                f"The worker {address} cannot see {folder} ({obstacle}). Workers read the files "
                "themselves, so mount or copy the folder to that path on each."
            )


def _obstacle_to(folder: Path) -> str | None:
    try:
        return None if any(folder.iterdir()) else "it is empty there"
    except OSError as error:
        return error.strerror or str(error)


def _opening_rows(path: Path, request: Request) -> Table:
    for table in read_tables(path, request):
        if len(table.frame):
            return table
    raise InputError(f"{path.name} has no rows of data.")


def _survey_piece(piece: Piece, short_columns: list[str], monitor: Monitor) -> dict[str, Any]:
    texts = piece.texts()
    return {
        "has_text": np.array([bool(text) for text in texts]),
        "n_characters": sum(map(len, texts)),
        "digest": digest_of(texts),
        "frames": piece.frames(short_columns) if short_columns else [],
    }


def _joined(frames: list[pd.DataFrame], n_rows: int) -> pd.DataFrame:
    if not frames:
        return pd.DataFrame(index=range(n_rows))
    return joined_frames(frames)
