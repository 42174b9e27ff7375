"""Parquet: one file, a folder of parts, or a table whose log says which of its parts count."""

import io
import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
from pyarrow import fs

from supertopics.core.errors import InputError, import_extra
from supertopics.core.terminal import counted, listed
from supertopics.tables.formats.arrow import ArrowRows, tables_of_parts
from supertopics.tables.formats.documents import DOCUMENT_ENDINGS
from supertopics.tables.formats.streams import Stream, folder_members
from supertopics.tables.table import Request, Table

PARQUET_ENDINGS = (".parquet", ".parq", ".pq")
PARQUET_START = b"PAR1\x15"
_LOGS = {
    "Delta": re.compile(r"(?:^|/)_delta_log/"),
    "Iceberg": re.compile(r"(?:^|/)metadata/[^/]*\.metadata\.json(\.gz)?$"),
    "Hudi": re.compile(r"(?:^|/)\.hoodie/"),
}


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
    """The columns in the parts' footers, which must agree."""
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


def logged_table(names: Collection[str]) -> str | None:
    """The kind of table whose log is among these files."""
    return next((kind for kind, log in _LOGS.items() if any(map(log.search, names))), None)


def logged_table_around(folder: Path) -> str | None:
    """The same for a table of which `folder` is a partition, or the folder of data."""
    chain = (folder.resolve(), *folder.resolve().parents)
    inner = list(takewhile(lambda path: "=" in path.name or path.name == "data", chain))
    logs = ("_delta_log/*", "metadata/*.metadata.json*", ".hoodie/*")
    found = (p for path in inner for log in logs for p in path.parent.glob(log))
    return logged_table(["/".join(path.parts[-2:]) for path in found])


def refusal(source: str, kind: str) -> InputError:
    """Why the Parquet files of such a table are not simply read."""
    mend = "Give the unpacked folder that has _delta_log in it."
    return InputError(
        f"{source} holds files of a table in the {kind} format, among which are deleted rows and "
        f"old versions. {mend if kind == 'Delta' else 'Export the table to plain Parquet first.'}"
    )


def read_delta(folder: Path, request: Request) -> Iterator[Table]:
    """The latest version. DataFusion would read deletion vectors too, but in no fixed order."""
    name = folder.resolve().name
    deltalake = import_extra("deltalake", extra="formats", needed_for=f"The Delta table {name}")
    try:
        table = deltalake.DeltaTable(str(folder.resolve()))
        files = fs.SubTreeFileSystem(str(folder.resolve()), fs.LocalFileSystem())
        dataset: Any = table.to_pyarrow_dataset(filesystem=files)
        fragments = sorted(dataset.get_fragments(), key=lambda fragment: fragment.path)
        parts = [ArrowRows.of(fragment, dataset.schema).frames for fragment in fragments]
        names = list(ArrowRows.of(None, dataset.schema).fields)
        description = f"Delta table, version {table.version()}"
        yield from tables_of_parts(parts, names, name, "delta", description, request)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # deltalake raises a bare one for a damaged log.
        cause = re.split(r"\. | but ", str(error).strip())[0]  # The rest is advice for its callers.
        raise InputError(
            f"The Delta table {name} is damaged, or uses a feature that cannot be read "
            f"({cause}). Export it to plain Parquet."
        ) from error
