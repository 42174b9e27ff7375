"""A folder of Parquet files, cut into runs of rows that a worker can hold."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from supertopics.core.arrays import Array
from supertopics.core.errors import InputError
from supertopics.core.terminal import listed
from supertopics.tables import ReadOptions, parquet_parts, read_corpus
from supertopics.tables.parquet import _partition_values
from supertopics.tables.streams import explaining_read_errors

PIECE_ROWS = 50_000
PIECE_BYTES = 32 * 2**20
_BATCH_ROWS = 1024


@dataclass(frozen=True)
class Span:
    """Rows `start` to `stop` of the file `name`, which has `file_rows` in all."""

    name: str
    file_rows: int
    start: int
    stop: int


@dataclass(frozen=True)
class Piece:
    """Consecutive rows of the whole table, from one file or several.

    Attributes
    ----------
    rows : its place in the whole table
    digest : of its texts at the first reading, which every later one must match
    """

    folder: Path
    spans: tuple[Span, ...]
    rows: slice
    text_columns: tuple[str, ...]
    digest: str | None = None

    @property
    def name(self) -> str:
        return " to ".join(dict.fromkeys([self.spans[0].name, self.spans[-1].name]))

    def frames(self, columns: Sequence[str]) -> list[pd.DataFrame]:
        return [_read_span(self.folder, span, list(columns)) for span in self.spans]

    def texts(self, rows: Array | None = None) -> list[str]:
        """All of them, or those at `rows`, counted from the piece's start."""
        texts: list[str] = []
        for span, frame in zip(self.spans, self.frames(self.text_columns), strict=True):
            try:
                options = ReadOptions(text_files=False)
                texts += read_corpus(frame, text=self.text_columns, options=options).texts
            except InputError as error:
                place = f"In {span.name}, counting from its row {span.start + 1:,}"
                raise InputError(f"{place}: {error}") from error
        if self.digest is not None and self.digest != digest_of(texts):
            raise _changed(self.name)
        return texts if rows is None else [texts[row] for row in rows]

    def own(self, rows: Array) -> Array:
        """Those of the table's sorted `rows` that lie here, counted from the piece's start."""
        first, last = np.searchsorted(rows, [self.rows.start, self.rows.stop])
        return np.asarray(rows[first:last] - self.rows.start)


def digest_of(texts: Sequence[str]) -> str:
    digest = hashlib.blake2b(digest_size=16)
    for text in texts:
        digest.update(text.encode(errors="surrogatepass") + b"\xff")
    return digest.hexdigest()


def cut_into_pieces(folder: Path, text_columns: Sequence[str]) -> list[Piece]:
    """From the files' footers alone. Large files are divided, and small ones go together."""
    groups: list[list[Span]] = []
    room = 0.0
    for span, fullness in _spans(folder):
        if fullness > room:
            groups.append([])
            room = 1.0
        groups[-1].append(span)
        room -= fullness
    pieces, first = [], 0
    for spans in groups:
        last = first + sum(span.stop - span.start for span in spans)
        pieces.append(Piece(folder, tuple(spans), slice(first, last), tuple(text_columns)))
        first = last
    return pieces


def _spans(folder: Path) -> Iterator[tuple[Span, float]]:
    """Each with the share of a piece that it fills."""
    first: tuple[str, set[str]] | None = None
    for path in parquet_parts(folder):
        name = path.relative_to(folder).as_posix()
        with _opened(folder, name) as file:
            columns = set(_as_frame(file.schema_arrow.empty_table(), name).columns)
            footer = file.metadata
        first = first or (name, columns)
        if different := columns ^ first[1]:
            raise InputError(
                f"{name} and {first[0]} differ in the columns {listed(sorted(different))}, so "
                "they are not parts of one table. Move one of them away."
            )
        if n_rows := footer.num_rows:
            size = sum(footer.row_group(n).total_byte_size for n in range(footer.num_row_groups))
            fullness = max(n_rows / PIECE_ROWS, size / PIECE_BYTES)
            step = math.ceil(n_rows / math.ceil(fullness))
            for start in range(0, n_rows, step):
                stop = min(start + step, n_rows)
                yield Span(name, n_rows, start, stop), fullness * (stop - start) / n_rows


def _read_span(folder: Path, span: Span, columns: list[str]) -> pd.DataFrame:
    with _opened(folder, span.name) as file:
        footer = file.metadata
        if footer.num_rows != span.file_rows:
            raise _changed(span.name)
        sizes = [footer.row_group(n).num_rows for n in range(footer.num_row_groups)]
        starts = np.cumsum([0, *sizes])
        groups = np.flatnonzero((starts[1:] > span.start) & (starts[:-1] < span.stop)).tolist()
        batches, place = [], int(starts[groups[0]])
        # One row group may hold the whole file, so rows outside the span are dropped as they come.
        for batch in file.iter_batches(_BATCH_ROWS, groups, columns, use_threads=False):
            if place + len(batch) > span.start:
                batches.append(batch[max(span.start - place, 0) : span.stop - place])
            place += len(batch)
            if place >= span.stop:
                break
        if place < span.stop:
            raise ValueError("it has fewer rows than its footer says")
        frame = _as_frame(pa.Table.from_batches(batches), span.name)
    if not set(columns) <= set(frame.columns):
        raise _changed(span.name)
    return frame[columns]


def _as_frame(rows: pa.Table, name: str) -> pd.DataFrame:
    """With the columns that reading the folder whole would give."""
    while any(pa.types.is_struct(column.type) for column in rows.schema):
        rows = rows.flatten()
    frame = rows.to_pandas(ignore_metadata=True, integer_object_nulls=True)
    frame = frame.drop(columns="__index_level_0__", errors="ignore")
    return frame.assign(**_partition_values(name, list(frame.columns)))


@contextmanager
def _opened(folder: Path, name: str) -> Iterator[pq.ParquetFile]:
    with explaining_read_errors(name), (folder / name).open("rb") as file:
        try:
            yield pq.ParquetFile(file, buffer_size=2**20, pre_buffer=False)
        except (InputError, MemoryError):
            raise
        except (pa.ArrowException, ValueError) as error:
            raise InputError(
                f"{name} is damaged or is not Parquet ({error}). Export it again."
            ) from error


def _changed(name: str) -> InputError:
    return InputError(
        f"The rows of {name} are not those that were first read. The files must be the same on "
        "every machine, and stay as they are until the results are saved. Run the fit again."
    )
