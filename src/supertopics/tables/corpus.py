"""Texts with their target and what describes them, from a file or from Python values."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from supertopics.core import progress
from supertopics.core.corpus import Corpus
from supertopics.core.errors import InputError
from supertopics.core.notes import Note, notice
from supertopics.core.options import DETECT, ReadOptions, spell
from supertopics.core.terminal import counted, shown
from supertopics.tables.columns.metadata import (
    parse_control,
    parse_groups,
    parse_ids,
    parse_weights,
    weight_notes,
)
from supertopics.tables.columns.parents import parse_parents
from supertopics.tables.columns.targets import TargetCells, parse_target, target_columns_of
from supertopics.tables.columns.texts import only_text_column, parse_texts, read_texts
from supertopics.tables.columns.times import parse_times
from supertopics.tables.formats.arrow import as_pandas
from supertopics.tables.sources import read_tables
from supertopics.tables.table import Column, ColumnKey, Request, Table, columns_of_values

Keys = Sequence[ColumnKey]


def read_corpus(
    source: Any,
    *,
    text: Keys = (),
    target: Keys = (),
    task: str = "auto",
    id: ColumnKey | None = None,
    group: ColumnKey | None = None,
    time: ColumnKey | None = None,
    weight: ColumnKey | None = None,
    controls: Keys = (),
    segments: Keys = (),
    parents: Keys = (),
    options: ReadOptions = DETECT,
    id_optional: bool = False,
    default_target: bool = False,
) -> Corpus:
    """Read a file, folder, zip, standard input ("-"), data frame, or list of texts or dicts.

    A column is a name or, failing that, a 1-based position. `id_optional` turns a missing id
    column into a note, and `default_target` takes a folder's subfolders as the target.
    """
    text, target = _keys(text), _keys(target)
    given: dict[str, Keys | ColumnKey | None] = {"group": group, "time": time, "weight": weight}
    given |= {"control": controls, "segment": segments, "parent": parents}
    named = [key for keys in (text, target, id, *given.values()) for key in _keys(keys)]
    with progress.task("Reading"):
        (table,) = read_tables(source, Request(options, named, only_columns=bool(text)))
        corpus = _texts_and_ids(table, text, id, id_optional, options)
        if default_target and not target and table.format == "documents":
            target = ["label"] if table.frame["label"].notna().any() else []
        columns = {
            option: [table.column(key, option) for key in _keys(keys)]
            for option, keys in given.items()
        }
        columns["target"] = [table.target_column(key) for key in target]
        _refuse_shared_columns(corpus.text_columns, columns)
        targets = [column.name for column in columns["target"]]
        corpus = replace(corpus, index=_index_of(source), target_columns=targets)
        return _with_details(corpus, columns, task, options)


def read_corpus_batches(
    source: Any,
    *,
    text: Keys = (),
    id: ColumnKey | None = None,
    options: ReadOptions = DETECT,
    id_optional: bool = False,
    batch_rows: int = 10_000,
    target: TargetCells | None = None,
    weight: ColumnKey | None = None,
) -> Iterator[Corpus]:
    """The texts, ids and weights of `read_corpus` in batches. The last has all the notes.

    `target` is handed each batch's table before the batch is yielded.
    """
    text = _keys(text)
    target, weights = target or TargetCells(()), TargetCells(_keys(weight))
    request = Request(
        options,
        [*text, *_keys(id), *target.keys, *weights.keys],
        batch_rows,
        only_columns=bool(text),
    )
    about_id: list[Note] = []
    for table in read_tables(source, request):
        corpus = _texts_and_ids(table, text, id, id_optional, options)
        target.add(table)
        if weight is not None:
            corpus = _with_latest_weights(corpus, table, weights, options)
        # What is in pandas already comes as one batch.
        yield replace(corpus, index=_index_of(source), notes=corpus.notes + about_id)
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
    weight: Any = None,
    controls: Any = None,
    segments: Any = None,
    parents: Any = None,
    options: ReadOptions = DETECT,
) -> Corpus:
    """Build a corpus from array-likes with one value per text, matched by position.

    `controls`, `segments` and `parents` are each one array-like, a data frame or a dict of them.
    """
    contents = parse_texts(Column.of_values(as_pandas(texts), "texts"))
    if not contents:
        raise InputError("There are no texts.")
    columns = {"target": [] if target is None else target_columns_of(target, "target")}
    for option, values in (("id", id), ("group", group), ("time", time), ("weight", weight)):
        columns[option] = [] if values is None else [Column.of_values(as_pandas(values), option)]
    for option, values in (("control", controls), ("segment", segments), ("parent", parents)):
        columns[option] = [] if values is None else columns_of_values(as_pandas(values), option)
    for option, some in columns.items():
        if some and len(some[0].cells) != len(contents):
            raise InputError(
                f"There are {counted(len(contents), 'text')}, but {option} has "
                f"{counted(len(some[0].cells), 'value')}. Give one value per text."
            )
    notes: list[Note] = []
    ids = parse_ids(columns["id"][0], notes) if columns["id"] else None
    corpus = Corpus(contents, ids=ids, index=_index_of(texts), notes=notes)
    return _with_details(corpus, columns, task, options)


def _keys(keys: Keys | ColumnKey | None) -> list[ColumnKey]:
    return [keys] if isinstance(keys, str | int) else list(dict.fromkeys(keys or ()))


def _index_of(source: Any) -> pd.Index | None:
    return source.index if isinstance(source, pd.DataFrame | pd.Series) else None


def _texts_and_ids(
    table: Table, text: Keys, id: ColumnKey | None, id_optional: bool, options: ReadOptions
) -> Corpus:
    if len(table.frame) == 0:
        raise InputError(f"{table.source} has no rows of data.")
    notes, in_files = list(table.notes), table.format == "documents"
    if in_files and id_optional and not all(map(table.find, text)):
        text = []  # Columns remembered from a table mean nothing in a folder.
    names, texts, ends = read_texts(table, text or [only_text_column(table)], options, notes)
    if id is not None and id_optional and not table.find(id):
        notes.append(_no_id_note(table, id))
        id = None
    if id is None and in_files:
        id = "file"
    id_column = None if id is None else table.column(id, "id")
    return Corpus(
        texts=texts,
        ids=parse_ids(id_column, notes) if id_column else None,
        column_ends=ends,
        text_columns=names,
        id_column=id_column.name if id_column else None,
        source=table.source,
        description=table.description,
        has_header=table.has_header,
        notes=notes,
    )


def _with_latest_weights(
    batch: Corpus, table: Table, cells: TargetCells, options: ReadOptions
) -> Corpus:
    cells.add(table)
    if not cells.found:
        raise InputError(
            f"{table.source} has no weight column {shown(cells.keys[0])}. Name it with "
            f"{spell('weight')}, or give {spell('weight', 'none')} to count every row alike."
        )
    (column,), rows = cells.with_first()
    return replace(batch, weights=parse_weights(column, options)[rows], weight_column=column.name)


def _no_id_note(table: Table, id: ColumnKey) -> Note:
    return notice("no_id", "{source} has no id column {id:shown}.", source=table.source, id=id)


def _refuse_shared_columns(texts: list[str], columns: dict[str, list[Column]]) -> None:
    apart = ("control", "segment", "parent", "weight")
    others = {option: [column.name for column in columns[option]] for option in apart}
    for target in columns["target"]:
        for option, names in {"text": texts, **others}.items():
            if target.name in names:
                raise InputError(
                    f"The column {shown(target.name)} is both {spell('target')} and "
                    f"{spell(option)}, which would give the answer away. Choose different columns."
                )


def _with_details(
    corpus: Corpus, columns: dict[str, list[Column]], task: str, options: ReadOptions
) -> Corpus:
    notes, labels = corpus.notes, columns["target"]
    target = parse_target(labels, task, options, notes, corpus.texts) if labels else None
    controls = {c.name: parse_control(c, options, notes) for c in columns["control"]}
    segments = {c.name: parse_groups(c, notes) for c in columns["segment"]}
    for column in columns["weight"]:
        weights = parse_weights(column, options)
        notes += weight_notes(weights, column.name)
        corpus = replace(corpus, weights=weights, weight_column=column.name)
    return replace(
        corpus,
        target=target,
        groups=parse_groups(columns["group"][0], notes) if columns["group"] else None,
        times=parse_times(columns["time"][0], options, notes) if columns["time"] else None,
        time_column=next((column.name for column in columns["time"]), corpus.time_column),
        controls=pd.DataFrame(controls) if controls else None,
        segments=pd.DataFrame(segments, dtype=object) if segments else None,
        parents=parse_parents(target, labels, columns["parent"], options),
    )
