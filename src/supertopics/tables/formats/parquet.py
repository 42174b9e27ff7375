"""Parquet, as one file or a folder of parts, through PyArrow's datasets."""

import io
import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds

from supertopics.core.errors import InputError
from supertopics.core.terminal import counted, listed
from supertopics.tables.formats.byte_streams import Stream
from supertopics.tables.formats.folders import folder_members
from supertopics.tables.table import Request, Table, joined_frames, table_of_frame

PARQUET_ENDINGS = (".parquet", ".parq", ".pq")
_BATCH_ROWS = 50_000


def parquet_parts(folder: str | os.PathLike[str]) -> list[Path]:
    """The Parquet files under `folder` in reading order, part 2 before part 10."""
    return [Path(folder, name) for name in parquet_members(folder_members(Path(folder)))]


def parquet_members(members: Mapping[str, Stream]) -> dict[str, Stream]:
    """Spark and Hive keep logs and unfinished parts under names that start with "_"."""
    return {
        name: stream
        for name, stream in members.items()
        if stream.ending in PARQUET_ENDINGS and "/_" not in f"/{name}"
    }


def read_parquet(parts: Mapping[str, Stream], source: str, request: Request) -> Iterator[Table]:
    """Read the columns that the request needs. The others are there, but blank."""
    description = "Parquet" + (f", {counted(len(parts), 'part')}" if len(parts) > 1 else "")
    names = column_names(parts)
    empty = Table(pd.DataFrame(columns=names), source, "parquet", description)
    needed = empty.needed(request)

    def frames() -> Iterator[pd.DataFrame]:
        for name, stream in parts.items():
            with opened_part(name, stream) as (fragment, fields):
                columns = {n: fields[n] if n in needed else ds.scalar(None) for n in names}
                yield from map(as_frame, scanned(fragment, columns, request.batch_rows))

    first = 1
    for frame in frames() if request.batch_rows else [joined_frames([*frames()] or [empty.frame])]:
        yield table_of_frame(frame, source, description, first, "parquet")
        first += len(frame)
    if first == 1 and request.batch_rows:
        yield empty


def column_names(parts: Mapping[str, Stream]) -> list[str]:
    """From the footers, which must agree."""
    names: list[str] = []
    for name, stream in parts.items():
        with opened_part(name, stream) as (_, fields):
            names = names or list(fields)
        if different := set(names) ^ set(fields):
            raise InputError(
                f"{name} and {next(iter(parts))} differ in the columns {listed(sorted(different))}"
                ", so they are not parts of one table. Move one of them away."
            )
    return names


@contextmanager
def opened_part(name: str, stream: Stream) -> Iterator[tuple[Any, dict[str, Any]]]:
    """The file as a fragment, and the expression for each of its columns."""
    with stream.open() as file:
        try:
            # Seeking backwards in an archive's member unpacks it anew each time.
            source = file if isinstance(file, io.BufferedReader) else pa.py_buffer(file.read())
            fragment = ds.ParquetFileFormat().make_fragment(source)
            fields = dict(_flat_fields(fragment.physical_schema))
            # A folder named "label=billing" stands for a column that its files leave out.
            for key, _, value in (p.partition("=") for p in PurePosixPath(name).parent.parts):
                if value:
                    known = None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
                    fields.setdefault(key, ds.scalar(pa.scalar(known, pa.string())))
            yield fragment, fields
        except (InputError, MemoryError):
            raise
        except (pa.ArrowException, ValueError) as error:
            raise InputError(
                f"{name} is damaged or is not Parquet ({error}). Export it again."
            ) from error


def scanned(fragment: Any, columns: dict[str, Any], batch_rows: int | None) -> Iterator[Any]:
    """Batches that have rows, with little read ahead."""
    reading = ds.ParquetFragmentScanOptions(use_buffered_stream=True, pre_buffer=False)
    batches = fragment.to_batches(
        columns=columns,
        batch_size=batch_rows or _BATCH_ROWS,
        batch_readahead=1,
        fragment_scan_options=reading,
        use_threads=False,
    )
    return filter(len, batches)


def as_frame(rows: Any) -> pd.DataFrame:
    """Arrow's rows, with long integers exact beside gaps. A blank column takes no memory."""
    blank = {pa.null(): pd.ArrowDtype(pa.null())}
    return rows.to_pandas(ignore_metadata=True, integer_object_nulls=True, types_mapper=blank.get)


def _flat_fields(fields: Collection[Any], *path: str) -> Iterator[tuple[str, Any]]:
    for field in fields:
        if pa.types.is_struct(field.type):
            yield from _flat_fields(field.type, *path, field.name)
        elif field.name != "__index_level_0__":
            yield ".".join((*path, field.name)), ds.field((*path, field.name))
