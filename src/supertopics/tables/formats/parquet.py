"""Parquet, as one file or a folder of parts, through PyArrow's datasets."""

import io
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds

from supertopics.core.errors import InputError
from supertopics.core.terminal import counted, listed
from supertopics.tables.formats.arrow import ArrowRows, tables_of_parts
from supertopics.tables.formats.byte_streams import Stream
from supertopics.tables.formats.documents import DOCUMENT_ENDINGS
from supertopics.tables.formats.folders import folder_members
from supertopics.tables.formats.lakehouse import logged_table, logged_table_around
from supertopics.tables.table import Request, Table

PARQUET_ENDINGS = (".parquet", ".parq", ".pq")
PARQUET_START = b"PAR1\x15"


def parquet_parts(folder: str | os.PathLike[str]) -> list[Path]:
    """The Parquet files under `folder`, part 2 before part 10; none if a log says which count."""
    members = folder_members(Path(folder))
    if logged_table(members) or logged_table_around(Path(folder)):
        return []
    return [Path(folder, name) for name in parquet_members(members)]


def parquet_members(members: Mapping[str, Stream]) -> dict[str, Stream]:
    """Hive's parts have no ending, and what starts with "_" is a log or an unfinished part."""

    def is_parquet(stream: Stream) -> bool:
        unknown = stream.ending not in DOCUMENT_ENDINGS
        return stream.ending in PARQUET_ENDINGS or (unknown and stream.read(5) == PARQUET_START)

    return {
        n: stream for n, stream in members.items() if "/_" not in f"/{n}" and is_parquet(stream)
    }


def read_parquet(parts: Mapping[str, Stream], source: str, request: Request) -> Iterator[Table]:
    """The parts as one table, with one of them open at a time."""
    description = "Parquet" + (f", {counted(len(parts), 'part')}" if len(parts) > 1 else "")
    readers = [partial(_part_frames, name, stream) for name, stream in parts.items()]
    return tables_of_parts(readers, column_names(parts), source, "parquet", description, request)


def _part_frames(
    name: str, stream: Stream, columns: list[str], batch_rows: int | None
) -> Iterator[pd.DataFrame]:
    with opened_part(name, stream) as part:
        yield from part.frames(columns, batch_rows)


def column_names(parts: Mapping[str, Stream]) -> list[str]:
    """From the footers, which must agree."""
    names: list[str] = []
    for name, stream in parts.items():
        with opened_part(name, stream) as part:
            names = names or list(part.fields)
        if different := set(names) ^ set(part.fields):
            raise InputError(
                f"{name} and {next(iter(parts))} differ in the columns {listed(sorted(different))}"
                ", so they are not parts of one table. Move one of them away."
            )
    return names


@contextmanager
def opened_part(name: str, stream: Stream) -> Iterator[ArrowRows]:
    """The file as a fragment. What goes wrong inside the block is blamed on it."""
    with stream.open() as file:
        try:
            # Seeking backwards in an archive's member unpacks it anew each time.
            source = file if isinstance(file, io.BufferedReader) else pa.py_buffer(file.read())
            fragment = ds.ParquetFileFormat().make_fragment(source)
            part = ArrowRows.of(fragment, fragment.physical_schema)
            # A folder named "label=billing" stands for a column that its files leave out.
            for key, _, value in (p.partition("=") for p in PurePosixPath(name).parent.parts):
                if value:
                    known = None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
                    part.fields.setdefault(key, ds.scalar(pa.scalar(known, pa.string())))
            yield part
        except (InputError, MemoryError):
            raise
        except (pa.ArrowException, ValueError) as error:
            raise InputError(
                f"{name} is damaged or is not Parquet ({error}). Export it again."
            ) from error
