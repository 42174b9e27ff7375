"""Rows that stay on the workers: a first pass over them, their texts, and a sample held here."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from supertopics.core import progress
from supertopics.core.arrays import Array, Counts
from supertopics.core.corpus import Corpus, StoredTexts
from supertopics.core.errors import InputError
from supertopics.core.notes import notice
from supertopics.core.options import ReadOptions
from supertopics.jobs.reading import column_keys, end_quoted_mail, read_columns
from supertopics.jobs.settings import Settings
from supertopics.models.running.cluster import ClusterExecutor
from supertopics.models.running.executor import Job, Monitor
from supertopics.models.running.remote_counts import RemoteCounts
from supertopics.tables import Table, parquet_parts, read_corpus
from supertopics.tables.columns.texts import only_text_column
from supertopics.tables.formats.documents import names_files
from supertopics.tables.pieces import Piece, cut_into_pieces, digest_of
from supertopics.tables.sources import read_tables
from supertopics.tables.table import Request, joined_frames
from supertopics.text import TermStatistics, Vectorizer
from supertopics.text.cleaning.personal import mask_personal
from supertopics.text.tokens.ngrams import count_ngrams


@dataclass(frozen=True, eq=False)
class RemoteTexts(StoredTexts):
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

    def __len__(self) -> int:
        return len(self.rows)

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
        shared = self.executor.share(argument)
        jobs = [Job(f"reading {p.name}", _apply, (function, p, shared)) for p in self.pieces]
        return [part["result"] for part in self.executor.stream(jobs, description)]

    def fit_and_count(self, vectorizer: Vectorizer, trains: Array, sample: Array) -> RemoteCounts:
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


# The first pass: which rows have text, and the short columns that describe it.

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
        wording = "The texts are in files that the table names, so this machine reads them all."
        progress.say(notice("read_here", wording))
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
    ends = None
    if len(columns["text"]) > 1:
        ends = np.concatenate([part["column_ends"] for part in found])
        if not settings.counting.keep_boilerplate:
            pieces = [_JoinedPiece(**vars(piece), column_ends=ends[piece.rows]) for piece in pieces]
    n_characters = sum(part["n_characters"] for part in found)
    return replace(
        corpus,
        texts=RemoteTexts(executor, pieces, corpus.positions, n_characters),
        has_text=has_text,
        column_ends=ends,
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
        "column_ends": _column_ends(piece) if len(piece.text_columns) > 1 else None,
        "frames": piece.frames(short_columns) if short_columns else [],
    }


def _column_ends(piece: Piece) -> Array | None:
    cells, options = joined_frames(piece.frames(piece.text_columns)), ReadOptions(text_files=False)
    return read_corpus(cells, text=piece.text_columns, options=options).column_ends


@dataclass(frozen=True, eq=False)
class _JoinedPiece(Piece):
    """Texts of several columns, which the workers read as `screen_texts` does here."""

    column_ends: Array | None = None

    def texts(self, rows: Array | None = None) -> list[str]:
        corpus = Corpus(super().texts(), column_ends=self.column_ends)
        return list(end_quoted_mail(corpus if rows is None else corpus.take(rows)).given_texts)


def _joined(frames: list[pd.DataFrame], n_rows: int) -> pd.DataFrame:
    if not frames:
        return pd.DataFrame(index=range(n_rows))
    return joined_frames(frames)


# The rows that this machine holds and evaluates.


def fetch_sample(corpus: Corpus, rows: Array, vectorizer: Vectorizer) -> Corpus:
    """These rows of a counted corpus, in memory. One that is here already stays whole."""
    if not corpus.stored:
        return corpus
    held = corpus.take(rows).in_memory()
    ngrams = count_ngrams(held.given_texts, vectorizer.rules())
    return replace(held, counts=held.counts.astype(np.int32), ngrams=ngrams)
