"""From whatever the user points at to the reader for its format."""

import difflib
import io
import os
import posixpath
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from supertopics.core.errors import InputError
from supertopics.core.notes import Note
from supertopics.core.options import DETECT, ReadOptions
from supertopics.core.terminal import listed, shown
from supertopics.tables.formats.arrow import as_pandas
from supertopics.tables.formats.delimited import read_delimited
from supertopics.tables.formats.documents import (
    FOLDER_COLUMNS,
    finder_in_folder,
    is_about_the_data,
    is_document,
    mailbox_members,
    read_document_folder,
)
from supertopics.tables.formats.parquet import (
    PARQUET_ENDINGS,
    PARQUET_START,
    logged_table,
    logged_table_around,
    parquet_members,
    read_delta,
    read_parquet,
    refusal,
)
from supertopics.tables.formats.records import (
    JSON_ENDINGS,
    looks_like_json,
    read_json,
    tables_of_records,
)
from supertopics.tables.formats.references import (
    REFERENCE_ENDINGS,
    looks_like_references,
    read_references,
)
from supertopics.tables.formats.statistics_files import (
    STATISTICS_ENDINGS,
    STATISTICS_STARTS,
    read_statistics_file,
)
from supertopics.tables.formats.streams import (
    Stream,
    TextFile,
    decompressed,
    folder_members,
    zip_members,
)
from supertopics.tables.formats.workbooks import read_workbook
from supertopics.tables.table import Request, Table, table_of_frame

_TABLE_ENDINGS = (
    ".csv", ".tsv", ".tab", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".mbox",
    *JSON_ENDINGS, *PARQUET_ENDINGS, *STATISTICS_ENDINGS, *REFERENCE_ENDINGS,
)  # fmt: skip
# Text that is no table. chardet names the binary formats.
_MARKUP = {b"{\\rtf": "an RTF document", b"<?xml ": "XML", b"<!doctype html": "a web page"}


def read_table(path: str | os.PathLike[str], options: ReadOptions = DETECT) -> Table:
    """Read a whole table, with the escaping that `write_table` applies undone."""
    (table,) = read_tables(path, Request(options))
    return replace(table, frame=table.frame.reset_index(drop=True))


def read_tables(source: Any, request: Request) -> Iterator[Table]:
    """The source as one table, or in batches where the request asks for them."""
    folder = Path()
    if isinstance(source, Table):
        tables: Iterable[Table] = source.in_batches(request)
    elif isinstance(source, str) and source == "-":
        tables = _read_stream(_standard_input(), request)
    elif isinstance(source, str | os.PathLike):
        path = _existing(source)
        if path.is_dir():
            tables = _read_folder(path, request)
        else:
            tables, folder = _read_stream(Stream.of_file(path), request), path.parent
    else:
        tables = _read_object(as_pandas(source), request)
    find_file = finder_in_folder(folder, request.options)
    for table in tables:
        yield replace(table, find_file=table.find_file or find_file)


def _standard_input() -> Stream:
    if sys.stdin is None or sys.stdin.isatty():
        raise InputError("'-' reads standard input, but nothing is piped in. Give a file instead.")
    return _stream_of_open_file(getattr(sys.stdin, "buffer", sys.stdin), "standard input")


def _stream_of_open_file(file: Any, name: str) -> Stream:
    data = file.read()
    return Stream.of_bytes(name, data.encode() if isinstance(data, str) else data)


def _existing(source: str | os.PathLike[str]) -> Path:
    name = os.fspath(source)
    if "://" in name:
        raise InputError(f"{shown(name)} is an address. Download the file, and give its path.")
    try:
        path = Path(name).expanduser()
        if name and path.exists():
            return path
        siblings = [sibling.name for sibling in path.parent.iterdir()]
        close = difflib.get_close_matches(path.name, siblings, n=1, cutoff=0.75)
    except PermissionError as error:
        raise InputError(f"Cannot read {shown(name, 200)}: {error.strerror}.") from error
    except (OSError, ValueError, RuntimeError):
        close = []
    hint = f" Did you mean {shown(close[0])}?" if close else ""
    raise InputError(f"There is no file or folder {shown(name, 200)}.{hint}")


def _read_object(source: Any, request: Request) -> Iterable[Table]:
    if isinstance(source, io.IOBase):
        return _read_stream(_stream_of_open_file(source, "an open file"), request)
    if isinstance(source, pd.Series):
        frame = source.to_frame(source.name if isinstance(source.name, str) else "text")
        return [table_of_frame(frame.reset_index(drop=True), "a Series", "in memory")]
    if hasattr(source, "to_pandas"):  # Such as a Hugging Face dataset.
        return _read_object(source.to_pandas(), request)
    if isinstance(source, Mapping):
        try:
            source = pd.DataFrame({key: list(cells) for key, cells in source.items()}, dtype=object)
        except (TypeError, ValueError) as error:
            raise InputError("A dict of columns must hold lists of one length.") from error
    if isinstance(source, pd.DataFrame):
        return [table_of_frame(source, "a DataFrame", "in memory")]
    if (
        getattr(source, "ndim", 1) != 1
        or isinstance(source, bytes | set)
        or not (isinstance(source, Iterable))
    ):
        raise InputError(
            "The data must be a path, a DataFrame, or a list of texts or of dicts, not "
            f"{type(source).__name__}."
        )
    return tables_of_records(enumerate(source, 1), "a list", "in memory", request, [])


def _read_folder(folder: Path, request: Request) -> Iterable[Table]:
    if (folder / "_delta_log").is_dir():
        return read_delta(folder, request)
    if kind := logged_table_around(folder):
        raise refusal(folder.resolve().name, kind)
    return _read_members(folder_members(folder), folder.resolve().name, request)


def _read_stream(packed: Stream, request: Request) -> Iterable[Table]:
    """The content decides the format, since endings are often wrong or absent."""
    stream = decompressed(packed)
    start = stream.read(16)
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")) and stream.ending != ".docx":
        return _read_zip(stream, request)
    if start.startswith(b"%PDF-") or stream.ending in (".pdf", ".docx", ".eml"):
        return read_document_folder({stream.name: stream}, stream.name, request)
    if stream.ending == ".mbox":
        return read_document_folder(mailbox_members(stream), stream.name, request)
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        return read_workbook(stream, {}, request)
    if start.startswith(PARQUET_START) or stream.ending in PARQUET_ENDINGS:
        return read_parquet({stream.name: stream}, stream.name, request)
    if start.startswith(STATISTICS_STARTS) or stream.ending in STATISTICS_ENDINGS:
        return read_statistics_file(stream, request)
    if markup := [kind for mark, kind in _MARKUP.items() if start.lower().startswith(mark)]:
        raise InputError(f"{stream.name} is {markup[0]}, not a table. Give CSV, XLSX or JSON.")
    file = TextFile.of(stream, request.options.encoding)
    if request.options.delimiter is None and looks_like_json(file):
        return read_json(file, request)
    if request.options.delimiter is None and looks_like_references(file):
        return read_references(file, request)
    return read_delimited(file, request)


def _read_zip(stream: Stream, request: Request) -> Iterator[Table]:
    notes: list[Note] = []
    members = zip_members(stream, request.options.zip_encoding, notes)
    if members.keys() & {"xl/workbook.xml", "xl/workbook.bin", "META-INF/manifest.xml"}:
        tables = read_workbook(stream, members, request)
    else:
        tables = _read_members(members, stream.name, request)
    return (replace(table, notes=notes + table.notes) for table in tables)


def _read_members(members: dict[str, Stream], source: str, request: Request) -> Iterator[Table]:
    if kind := logged_table(members):
        raise refusal(source, kind)
    parts = parquet_members(members)
    data = {name: stream for name, stream in members.items() if not is_about_the_data(name)}
    tables = [
        name for name, stream in data.items() if stream.ending in _TABLE_ENDINGS or name in parts
    ]
    texts = [name for name, stream in data.items() if is_document(stream) and name not in parts]
    # Beside text files, a table is the data if it outweighs them or the columns asked for are its.
    asks_for_table = bool(tables) and (
        not request.names <= set(FOLDER_COLUMNS)
        or ("file" in request.names and "text" not in request.names)
        or sum(data[name].size for name in tables) > sum(data[name].size for name in texts)
    )
    if len(texts) > 1 and not asks_for_table:
        yield from read_document_folder(members, source, request)
    elif parts and (len(parts) > 1 or list(parts) == tables):
        yield from read_parquet(parts, source, request)
    elif len(tables or texts) == 1:
        yield from _read_member((tables or texts)[0], members, source, request)
    elif tables:
        raise InputError(f"{source} holds several tables: {listed(tables)}. Give one of them.")
    else:
        found = f", only {listed(members)}" if members else ""
        raise InputError(f"{source} holds no table and no documents{found}.")


def _read_member(
    name: str, members: dict[str, Stream], source: str, request: Request
) -> Iterator[Table]:
    def find_file(cell: str) -> Stream | None:
        path = posixpath.join(posixpath.dirname(name), cell.replace("\\", "/"))
        return members.get(posixpath.normpath(path))

    for table in _read_stream(members[name], request):
        description = f"{table.source}: {table.description}"
        yield replace(table, source=source, description=description, find_file=find_file)
