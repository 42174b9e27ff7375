"""Parquet, as one file or a folder of parts."""

import io
import os
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

import pandas as pd

from supertopics.core.errors import InputError
from supertopics.core.terminal import counted, listed
from supertopics.tables.folders import folder_members
from supertopics.tables.streams import Stream
from supertopics.tables.table import Request, Table, table_of_frame

PARQUET_ENDINGS = (".parquet", ".parq", ".pq")


def parquet_parts(folder: str | os.PathLike[str]) -> list[Path]:
    """The Parquet files under `folder` in reading order, part 2 before part 10."""
    return [Path(folder, name) for name in parquet_members(folder_members(Path(folder)))]


def parquet_members(members: Mapping[str, Stream]) -> dict[str, Stream]:
    """Spark and Hive keep logs and unfinished parts under names that start with "_"."""
    return {
        name: stream
        for name, stream in members.items()
        if stream.ending in PARQUET_ENDINGS
        and not any(part.startswith("_") for part in PurePosixPath(name).parts)
    }


def read_parquet(parts: Mapping[str, Stream], source: str, request: Request) -> Iterator[Table]:
    description = "Parquet" + (f", {counted(len(parts), 'part')}" if len(parts) > 1 else "")
    frames = _aligned_frames(parts, request.batch_rows)
    if request.batch_rows is None:
        whole = list(frames)
        if any(not frame.dtypes.equals(whole[0].dtypes) for frame in whole):
            whole = [frame.astype(object) for frame in whole]  # Or big integers turn to floats.
        frames = iter([pd.concat(whole, ignore_index=True) if len(whole) > 1 else whole[0]])
    first = 1
    for frame in frames:
        if len(frame):  # Spark leaves empty parts among the others.
            yield table_of_frame(frame, source, description, first)
            first += len(frame)
    if first == 1:
        yield table_of_frame(frame, source, description, first)


def _aligned_frames(parts: Mapping[str, Stream], batch_rows: int | None) -> Iterator[pd.DataFrame]:
    columns: list[str] = []
    for name, stream in parts.items():
        for frame in _frames(stream, batch_rows):
            frame = frame.assign(**_partition_values(name, list(frame.columns)))
            columns = columns or list(frame.columns)
            if different := set(columns) ^ set(frame.columns):
                raise InputError(
                    f"{name} and {next(iter(parts))} differ in the columns "
                    f"{listed(sorted(different))}, so they are not parts of one table."
                )
            yield frame if list(frame.columns) == columns else frame[columns]


def _frames(stream: Stream, batch_rows: int | None) -> Iterator[pd.DataFrame]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    with stream.open() as file:
        try:
            # Seeking backwards in an archive's member unpacks it anew each time.
            source = file if isinstance(file, io.BufferedReader) else io.BytesIO(file.read())
            parquet = pq.ParquetFile(source)
            in_batches = batch_rows is not None and parquet.metadata.num_rows > 0
            for batch in parquet.iter_batches(batch_rows) if in_batches else [parquet.read()]:
                piece = pa.table(batch)
                while any(pa.types.is_struct(column.type) for column in piece.schema):
                    piece = piece.flatten()
                frame = piece.to_pandas(ignore_metadata=True, integer_object_nulls=True)
                yield frame.drop(columns="__index_level_0__", errors="ignore")
        except (pa.ArrowException, ValueError) as error:
            raise InputError(
                f"{stream.name} is damaged or is not Parquet ({error}). Export it again."
            ) from error


def _partition_values(name: str, present: list[str]) -> dict[str, str | None]:
    """A folder named "label=billing" stands for a column that its files leave out."""
    pairs = (part.split("=", 1) for part in PurePosixPath(name).parts[:-1] if "=" in part)
    return {
        key: None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for key, value in pairs
        if key not in present
    }
