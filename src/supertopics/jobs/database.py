"""project.sqlite: the texts, passages, mentions and log of edits, and the rest as saved state."""

import errno
import hashlib
import io
import json
import os
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

import numpy as np
from scipy import sparse

from supertopics.core.arrays import Array, runs
from supertopics.core.corpus import Corpus
from supertopics.core.errors import InputError
from supertopics.core.options import DETECT, ReadOptions
from supertopics.core.predictions import NO_TOPIC, SENTIMENTS, AssignedPassages
from supertopics.core.state import MismatchError, SavedState, State, from_json, to_json
from supertopics.core.themes import Themes
from supertopics.evaluation.themes.evidence import Rows
from supertopics.jobs.coding import Coding
from supertopics.jobs.log import EDITS, Edit, Log, Orphan, Step, replay
from supertopics.models.storage.archive import parse_archive, write_archive

# `row` counts from 1 in the input, as in documents.csv. `state` has the layout of model.zip.
# `passages` and `mentions` are the coder's, and the checks in `log` overrule them. Only `log` is
# added to in place: its steps from `applied` on have yet to reach the folder's other files.
_SCHEMA = """
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
CREATE TABLE texts (row INTEGER PRIMARY KEY, id TEXT, text TEXT);
CREATE TABLE passages (
    passage INTEGER PRIMARY KEY, row INTEGER NOT NULL REFERENCES texts, start INTEGER NOT NULL,
    end INTEGER NOT NULL, topic INTEGER, probability REAL, contribution REAL, sentiment TEXT,
    non_answer INTEGER
);
CREATE TABLE mentions (
    passage INTEGER REFERENCES passages, topic INTEGER, confidence REAL NOT NULL,
    PRIMARY KEY (passage, topic)
) WITHOUT ROWID;
CREATE TABLE log (
    number INTEGER PRIMARY KEY, step INTEGER NOT NULL, summary TEXT NOT NULL,
    by_user INTEGER NOT NULL, kind TEXT NOT NULL, details TEXT NOT NULL
);
CREATE TABLE fit (themes TEXT NOT NULL, applied INTEGER NOT NULL);
CREATE TABLE state (archive BLOB NOT NULL);
"""
_ROWS_AT_ONCE = 20_000
# A path may hold bytes that are no text.
_BYTES = "surrogateescape"
_DIALECT = ("encoding", "delimiter", "quote", "header", "sheet", "decimal", "zip_encoding")


@dataclass(frozen=True)
class Source:
    """The file that was fitted, and the options that the user gave to open it."""

    path: Path | None = None
    reading: ReadOptions = DETECT

    def export_state(self) -> State:
        path = self.path and quote(str(self.path), errors=_BYTES)
        return {"path": path, **{name: vars(self.reading)[name] for name in _DIALECT}}

    @classmethod
    def from_state(cls, state: SavedState) -> "Source":
        path = Path(unquote(state.value("path", str), errors=_BYTES)) if state.has("path") else None
        given: dict[str, Any] = {n: state.value(n, (str, int)) for n in _DIALECT if state.has(n)}
        return cls(path, ReadOptions(**given))


@dataclass(frozen=True)
class Database:
    """The part of a `Project` that no other file of its folder holds.

    Attributes
    ----------
    all_mentions : those of every row of documents.csv, where `coding` may have only a sample
    fit : a digest of what report_data.json says of the fit, which no edit changes
    digests : of the tables as they were last written, by file name
    n_pending : the steps at the end of the `log` that nothing else has taken in yet
    """

    fitted: Themes
    log: Log
    coding: Coding
    all_mentions: Array
    fit: str = ""
    digests: Mapping[str, str] = field(default_factory=dict)
    orphans: tuple[Orphan, ...] = ()
    n_pending: int = 0
    source: Source = field(default_factory=Source)


class Head(NamedTuple):
    """Where a log ends. A step knows topics and steps by number, so it holds only at its head."""

    fitted: str
    n_steps: int

    @classmethod
    def of(cls, fitted: Themes, log: Log) -> "Head":
        return cls(hashlib.sha256(json.dumps(to_json(fitted)).encode()).hexdigest(), len(log))


def write_database(path: Path, kept: Database) -> None:
    """To a new file. The same content always gives the same bytes."""
    write_archive(archive := io.BytesIO(), _state(kept))
    with _writing(path, "rwc") as database:
        database.executescript(_SCHEMA)
        database.execute("INSERT INTO state VALUES (?)", [archive.getbuffer()])
        database.execute("INSERT INTO fit VALUES (?, ?)", Head.of(kept.fitted, kept.log))
        _write_log(database, kept.log, 0)
        if (corpus := kept.coding.corpus) is not None:
            _write_texts(database, corpus)
            if kept.coding.passages is not None:
                _write_passages(database, corpus, kept.coding.passages)


def append_steps(path: Path, steps: Log, first: int) -> None:
    """Whole or not at all. The caller has its turn at the folder."""
    with _writing(path, "rw") as database:
        _write_log(database, steps, first)


def read_head(path: Path) -> Head | None:
    """None if the file is missing or damaged."""
    query = "SELECT themes, (SELECT step + 1 FROM log ORDER BY number DESC LIMIT 1) FROM fit"
    with suppress(InputError), _reading(path) as database:
        return next((Head(fitted, n or 0) for fitted, n in database.execute(query)), None)
    return None


def read_steps(path: Path, first: int) -> Log:
    with _reading(path) as database:
        return _read_log(database, first)


def read_database(path: Path) -> Database:
    with _reading(path) as database:
        archives = [a for (a,) in database.execute("SELECT CAST(archive AS BLOB) FROM state")]
        archive = archives[0] if archives else b""
        state = SavedState(parse_archive(io.BytesIO(archive), len(archive), path))
        (applied,) = database.execute("SELECT CAST(total(applied) AS INTEGER) FROM fit").fetchone()
        rows = Rows.from_state(state.section("rows"))
        fitted, log = Themes.from_state(state, len(state.sections("topics"))), _read_log(database)
        try:
            n_topics, n_later = (len(replay(fitted, own)) for own in (log[:applied], log))
        except (IndexError, ValueError) as error:
            raise InputError("its log has an edit that can't be applied") from error
        if any(n >= n_later for step in log for edit in step.edits for n in edit.numbers()):
            raise InputError("its log has an edit of a topic that it lacks")
        mentions = state.array("mentions", (len(rows.answered), n_topics), np.uint8)
        corpus = _read_texts(database, state, rows)
        passages = None
        if corpus is not None and state.value("has_passages", bool):
            passages = _read_passages(database, corpus, n_topics)
        stability = state.array("stability", (n_topics,)) if state.has("stability") else None
        examples = state.strings("examples", n_topics)
        is_sample = state.has("all_mentions")
        learnt = {
            "digests": (len(mentions),),
            "unseen": (None, n_topics),
            "scores": (None, n_topics),
        }
        parts = [
            state.array(f"coding_{name}", shape, dtype) if state.has(f"coding_{name}") else None
            for (name, shape), dtype in zip(
                learnt.items(), (np.int64, np.uint8, float), strict=True
            )
        ]
        return Database(
            fitted,
            log,
            Coding(rows, mentions, stability, examples, corpus, passages, *parts),
            state.array("all_mentions", (None, n_topics), np.uint8) if is_sample else mentions,
            state.value("fit", str),
            state.value("digests", dict),
            tuple(from_json(list[Orphan], state.value("orphans", list))),
            len(log[applied:]),
            Source.from_state(state.section("source")),
        )


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    address = quote(os.fsencode(path.absolute().as_posix().removeprefix("/")))
    return sqlite3.connect(f"file:///{address}?mode={mode}", uri=True, timeout=60)


@contextmanager
def _reading(path: Path) -> Iterator[sqlite3.Connection]:
    """Open for writing where that is allowed, so that SQLite can undo a killed append."""
    try:
        with closing(_connect(path, "rw")) as database:
            yield database
    except (sqlite3.DatabaseError, InputError, json.JSONDecodeError, MismatchError) as error:
        cause = str(error).rstrip(".")
        raise InputError(f"{path} can't be used: {cause}. Run the fit again.") from error


@contextmanager
def _writing(path: Path, mode: str) -> Iterator[sqlite3.Connection]:
    try:
        with closing(_connect(path, mode)) as database, database:
            yield database
    except sqlite3.OperationalError as error:
        is_full = error.sqlite_errorname in ("SQLITE_FULL", "SQLITE_IOERR_WRITE")
        raise OSError(errno.ENOSPC if is_full else errno.EIO, str(error)) from error


def _state(kept: Database) -> State:
    coding, corpus = kept.coding, kept.coding.corpus
    is_sample = len(kept.all_mentions) != len(coding.mentions)
    return {
        **kept.fitted.export_state(),
        "rows": coding.rows.export_state(),
        "mentions": coding.mentions.astype(np.uint8, copy=False),
        "all_mentions": kept.all_mentions.astype(np.uint8) if is_sample else None,
        "stability": coding.stability,
        "examples": list(coding.examples),
        "text_columns": None if corpus is None else corpus.text_columns,
        "column_ends": None if corpus is None else corpus.column_ends,
        "has_passages": coding.passages is not None,
        **{
            f"coding_{name}": part if part is not None and part.size else None
            for name in ("digests", "unseen", "scores")
            for part in [getattr(coding, name)]
        },
        "orphans": to_json(kept.orphans),
        "fit": kept.fit,
        "source": kept.source.export_state(),
        "digests": dict(kept.digests),
    }


def _write_texts(database: sqlite3.Connection, corpus: Corpus) -> None:
    def encodable(cells: Any) -> Iterator[str | None]:
        """Half a surrogate pair turns into one question mark, so no offset moves."""
        for cell in [None] * len(corpus) if cells is None else cells:
            yield cell and cell.encode(errors="replace").decode()

    columns = (corpus.positions + 1).tolist(), encodable(corpus.ids), encodable(corpus.texts)
    database.executemany("INSERT INTO texts VALUES (?, ?, ?)", zip(*columns, strict=True))


def _read_texts(database: sqlite3.Connection, state: SavedState, rows: Rows) -> Corpus | None:
    if not state.has("text_columns"):
        return None
    query = "SELECT row, CAST(id AS TEXT), CAST(text AS TEXT) FROM texts ORDER BY row"
    if len(found := database.execute(query).fetchall()) != len(rows.answered):
        raise InputError("it has lost some of its texts")
    numbers, ids, texts = map(list, zip(*found, strict=True))
    columns, ends = state.strings("text_columns"), None
    if state.has("column_ends"):
        ends = state.array("column_ends", (len(found), len(columns)), np.int64)
    return Corpus(
        None if None in texts else texts,
        ids=None if None in ids else ids,
        has_text=rows.answered,
        positions=np.array(numbers) - 1,
        column_ends=ends,
        text_columns=columns,
    )


def _write_passages(
    database: sqlite3.Connection, corpus: Corpus, passages: AssignedPassages
) -> None:
    first = 0
    for rows in runs(len(corpus), _ROWS_AT_ONCE):
        own = passages.take(rows)
        columns = (
            first + np.arange(len(own.row)),
            corpus.positions[rows][own.row] + 1,
            *(own.start, own.end),
            np.where(own.topic == NO_TOPIC, None, own.topic),  # type: ignore[call-overload]
            *(own.probability, own.contribution),
            own.sentiment_names(),
            np.full(len(own.row), None) if own.non_answer is None else own.non_answer.astype(int),
        )
        cells = zip(*(column.tolist() for column in columns), strict=True)
        database.executemany("INSERT INTO passages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", cells)
        places, *others = own.entries()
        cells = zip(*(column.tolist() for column in (first + places, *others)), strict=True)
        database.executemany("INSERT INTO mentions VALUES (?, ?, ?)", cells)
        first += len(own.row)


def _read_passages(database: sqlite3.Connection, corpus: Corpus, n_topics: int) -> AssignedPassages:
    def columns(table: str, *selected: str) -> Array:
        casts = ", ".join(f"CAST({column} AS REAL)" for column in selected)
        found = database.execute(f"SELECT {casts} FROM {table} ORDER BY passage")
        blocks = (np.array(own, float) for own in iter(partial(found.fetchmany, _ROWS_AT_ONCE), []))
        return np.vstack([np.empty((0, len(selected))), *blocks]).T

    places = " ".join(f"WHEN '{name}' THEN {place}" for place, name in enumerate(SENTIMENTS))
    *whole, probability, contribution, sentiment, non_answer = columns(
        "passages",
        *("row", "start", "end", f"ifnull(topic, {NO_TOPIC})", "probability", "contribution"),
        f"CASE sentiment {places} END",
        "non_answer",
    )
    row, start, end, main = np.nan_to_num(whole).astype(int)
    passage, topic, confidence = columns("mentions", "passage", "topic", "confidence")
    if not (
        np.isin(row, corpus.positions + 1).all()
        and np.isin(passage, np.arange(len(row))).all()
        and np.isin(topic, np.arange(n_topics)).all()
        and np.isin(main, np.arange(NO_TOPIC, n_topics)).all()
    ):
        raise InputError("it has passages of texts or topics that it lacks")
    places_of_mentions = passage.astype(int), topic.astype(int)
    return AssignedPassages(
        np.asarray(np.searchsorted(corpus.positions + 1, row)),
        *(start, end, main, probability, contribution),
        sentiment=np.nan_to_num(sentiment).astype(int) if sentiment.any() else None,
        non_answer=None if np.isnan(non_answer).all() else non_answer == 1,
        confidences=sparse.csr_matrix((confidence, places_of_mentions), (len(row), n_topics)),
    )


def _write_log(database: sqlite3.Connection, steps: Log, first: int) -> None:
    names = {kind: name for name, kind in EDITS.items()}
    rows = (
        (number, step.summary, step.by_user, names[type(edit)], json.dumps(to_json(edit)))
        for number, step in enumerate(steps, first)
        for edit in step.edits
    )
    database.executemany("INSERT INTO log VALUES (NULL, ?, ?, ?, ?, ?)", rows)


def _read_log(database: sqlite3.Connection, first: int = 0) -> Log:
    query = (
        "SELECT step, CAST(summary AS TEXT), by_user, kind, CAST(details AS TEXT) FROM log "
        "WHERE step >= ? ORDER BY number"
    )
    steps: dict[tuple[int, str, bool], list[Edit]] = {}
    for step, summary, by_user, kind, details in database.execute(query, [first]).fetchall():
        if kind not in EDITS:
            raise InputError(f"its log has the edit {kind!r}, which can't be applied")
        edit = from_json(EDITS[kind], json.loads(details), f"the edit {kind!r} in its log")
        steps.setdefault((step, summary, bool(by_user)), []).append(edit)
    return tuple(Step(said, tuple(edits), own) for (_, said, own), edits in steps.items())
