"""Texts with their target, ids, groups, times and controls, from a file or from Python values."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from supertopics.core import progress
from supertopics.core.corpus import Corpus
from supertopics.core.errors import InputError
from supertopics.core.options.reading import DETECT, ReadOptions
from supertopics.core.targets import Target
from supertopics.core.terminal import counted, shown
from supertopics.tables.cells import cell_text, folded
from supertopics.tables.columns.metadata import parse_control, parse_groups, parse_ids
from supertopics.tables.columns.targets import parse_target, target_from_values
from supertopics.tables.columns.times import parse_times
from supertopics.tables.formats.headers import TEXT_NAMES
from supertopics.tables.formats.document_folders import names_files, read_named_files
from supertopics.tables.limits import MAX_CELL_CHARACTERS
from supertopics.tables.sources import read_tables
from supertopics.tables.table import Column, ColumnKey, Request, Table, table_of_frame


def read_corpus(
    source: Any,
    *,
    text: Sequence[ColumnKey] = (),
    target: Sequence[ColumnKey] = (),
    task: str = "auto",
    id: ColumnKey | None = None,
    group: ColumnKey | None = None,
    time: ColumnKey | None = None,
    controls: Sequence[ColumnKey] = (),
    options: ReadOptions = DETECT,
    id_optional: bool = False,
    default_target: bool = False,
) -> Corpus:
    """Read a file, folder, zip, standard input ("-"), DataFrame, or list of texts or dicts.

    A column is a name or, failing that, a 1-based position. `id_optional` turns a missing id
    column into a note, and `default_target` takes a folder's subfolders as the target.
    """
    text, target, controls = _keys(text), _keys(target), _keys(controls)
    named = [key for key in (*text, *target, id, group, time, *controls) if key is not None]
    with progress.task("Reading"):
        (table,) = read_tables(source, Request(options, named, only_columns=bool(text)))
        corpus = _texts_and_ids(table, text, id, id_optional, options)
        if default_target and not target and table.format == "documents":
            target = ["label"] if table.frame["label"].notna().any() else []
        targets = [table.column(key, "target") for key in target]
        given = [table.column(key, "control") for key in controls]
        _refuse_shared_columns(corpus.text_columns, targets, given)
        return _with_details(
            corpus,
            parse_target(targets, task, options, corpus.notes) if targets else None,
            None if group is None else table.column(group, "group"),
            None if time is None else table.column(time, "time"),
            given,
            options,
        )


def read_corpus_batches(
    source: Any,
    *,
    text: Sequence[ColumnKey] = (),
    id: ColumnKey | None = None,
    options: ReadOptions = DETECT,
    id_optional: bool = False,
    batch_rows: int = 10_000,
) -> Iterator[Corpus]:
    """The texts and ids of `read_corpus` a batch at a time. The last batch has all the notes."""
    text = _keys(text)
    request = Request(options, [*text, *([] if id is None else [id])], batch_rows, bool(text))
    about_id: list[str] = []
    for table in read_tables(source, request):
        corpus = _texts_and_ids(table, text, id, id_optional, options)
        yield replace(corpus, notes=corpus.notes + about_id)
        if id is not None and corpus.id_column is None:
            about_id = [_no_id_note(table, id)]
        text, id = corpus.text_columns, corpus.id_column


def corpus_from_values(
    texts: Sequence[str | None],
    *,
    target: Any = None,
    task: str = "auto",
    id: Any = None,
    group: Any = None,
    time: Any = None,
    controls: pd.DataFrame | None = None,
    options: ReadOptions = DETECT,
) -> Corpus:
    """Build a corpus from array-likes with one value per text, matched by position."""
    contents = _contents(Column.of_values(texts, "texts"))
    if not contents:
        raise InputError("There are no texts.")

    def check_length(name: str, length: int) -> None:
        if length != len(contents):
            raise InputError(
                f"There are {counted(len(contents), 'text')}, but {name} has "
                f"{counted(length, 'value')}. Give one value per text."
            )

    def column(values: Any, name: str) -> Column | None:
        if values is None:
            return None
        result = Column.of_values(values, name)
        check_length(name, len(result.cells))
        return result

    parsed, notes, given = None, list[str](), []
    if target is not None:
        parsed, notes = target_from_values(target, task=task, options=options)
        check_length("target", len(parsed.values))
    if controls is not None:
        table = table_of_frame(pd.DataFrame(controls).reset_index(drop=True), "controls", "")
        check_length("controls", len(table.frame))
        given = [table.column(name) for name in table.names]
    id_values = column(id, "id")
    ids = parse_ids(id_values, notes) if id_values else None
    corpus = Corpus(contents, ids=ids, notes=notes)
    return _with_details(
        corpus, parsed, column(group, "group"), column(time, "time"), given, options
    )


def _keys(keys: Sequence[ColumnKey] | ColumnKey | None) -> list[ColumnKey]:
    return [keys] if isinstance(keys, str | int) else list(dict.fromkeys(keys or ()))


def _texts_and_ids(
    table: Table,
    text: Sequence[ColumnKey],
    id: ColumnKey | None,
    id_optional: bool,
    options: ReadOptions,
) -> Corpus:
    if len(table.frame) == 0:
        raise InputError(f"{table.source} has no rows of data.")
    notes = list(table.notes)
    if table.format == "documents" and id_optional and any(table.find(key) is None for key in text):
        text = []  # Columns remembered from a table mean nothing in a folder.
    columns = [table.column(key, "text") for key in text or [_only_text_column(table)]]
    parts = [
        read_named_files(column, table, options, notes)
        if table.format != "documents" and names_files(column, options)
        else _contents(column)
        for column in columns
    ]
    texts = ["\n\n".join(filter(None, row)) for row in zip(*parts, strict=True)]
    if id is not None and id_optional and table.find(id) is None:
        notes.append(_no_id_note(table, id))
        id = None
    if id is None and table.format == "documents":
        id = "file"
    id_column = None if id is None else table.column(id, "id")
    return Corpus(
        texts=texts,
        ids=parse_ids(id_column, notes) if id_column else None,
        text_columns=[column.name for column in columns],
        id_column=id_column.name if id_column else None,
        source=table.source,
        description=table.description,
        has_header=table.has_header,
        notes=notes,
    )


def _no_id_note(table: Table, id: ColumnKey) -> str:
    return f"{table.source} has no id column {shown(id)}."


def _only_text_column(table: Table) -> str:
    if table.format == "documents" or len(table.names) == 1:
        return table.names[0]
    if not table.names:
        raise InputError(f"{table.source} has no columns.")
    if table.frame.iloc[:, 1:].isna().all(axis=None) and table.names[1] == "2":
        return table.names[0]  # A separator at the end of each line made the others.

    def likelihood(position: int) -> float:
        cells = table.frame.iloc[:1000, position]
        length = sum(len(cell) for cell in set(map(cell_text, cells)))
        return length * (3 if folded(table.names[position]) in TEXT_NAMES else 1)

    likeliest = table.names[max(range(len(table.names)), key=likelihood)]
    raise InputError(
        f"Say which column of {table.source} holds the texts, probably --text {shown(likeliest)}. "
        + table.overview()
    )


def _contents(column: Column) -> list[str]:
    texts = [cell_text(cell) for cell in column.cells]
    for row, text in enumerate(texts):
        if len(text) > MAX_CELL_CHARACTERS:
            raise InputError(
                f"The text in {column.place(row)} is longer than the limit of "
                f"{MAX_CELL_CHARACTERS:,} characters. Split it, or leave it out."
            )
        if "\r" in text:
            texts[row] = text.replace("\r\n", "\n").replace("\r", "\n")
    return ["" if text.isspace() else text for text in texts]


def _refuse_shared_columns(texts: list[str], targets: list[Column], controls: list[Column]) -> None:
    for target in targets:
        for flag, names in (("--text", texts), ("--control", [c.name for c in controls])):
            if target.name in names:
                raise InputError(
                    f"The column {shown(target.name)} is both --target and {flag}, which would "
                    "give the answer away. Choose different columns."
                )


def _with_details(
    corpus: Corpus,
    target: Target | None,
    group: Column | None,
    time: Column | None,
    controls: list[Column],
    options: ReadOptions,
) -> Corpus:
    notes = corpus.notes
    given = {column.name: parse_control(column, options, notes) for column in controls}
    return replace(
        corpus,
        target=target,
        groups=parse_groups(group, notes) if group else None,
        times=parse_times(time, options, notes) if time else None,
        controls=pd.DataFrame(given) if given else None,
    )
