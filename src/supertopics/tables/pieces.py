"""A folder of Parquet files, cut into runs of rows that a worker can hold."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from supertopics.core.arrays import Array
from supertopics.core.errors import InputError
from supertopics.core.options import ReadOptions
from supertopics.tables.corpus import read_corpus
from supertopics.tables.formats.parquet import (
    column_names,
    opened_part,
    parquet_members,
)
from supertopics.tables.formats.streams import Stream, folder_members
from supertopics.tables.table import joined_frames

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
        """Its files, for a message."""
        return " to ".join(dict.fromkeys([self.spans[0].name, self.spans[-1].name]))

    def frames(self, columns: Sequence[str]) -> list[pd.DataFrame]:
        """These columns, a frame for each span."""
        return [_read_span(self.folder, span, list(columns)) for span in self.spans]

    def texts(self, rows: Array | None = None) -> list[str]:
        """All of them, or those at `rows`, counted from the piece's start."""
        texts: list[str] = []
        for span, frame in zip(self.spans, self.frames(self.text_columns), strict=True):
            try:
                options = ReadOptions(text_files=False)
                texts += read_corpus(frame, text=self.text_columns, options=options).texts or ()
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
    """A hash that shows whether the texts have changed."""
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
    parts = parquet_members(folder_members(folder))
    column_names(parts)
    for name, stream in parts.items():
        with opened_part(name, stream) as part:
            n_rows, groups = part.fragment.metadata.num_rows, part.fragment.row_groups
        if n_rows:
            size = sum(group.total_byte_size for group in groups)
            fullness = max(n_rows / PIECE_ROWS, size / PIECE_BYTES)
            step = math.ceil(n_rows / math.ceil(fullness))
            for start in range(0, n_rows, step):
                stop = min(start + step, n_rows)
                yield Span(name, n_rows, start, stop), fullness * (stop - start) / n_rows


def _read_span(folder: Path, span: Span, columns: list[str]) -> pd.DataFrame:
    with opened_part(span.name, Stream.of_file(folder / span.name)) as part:
        fragment = part.fragment
        if fragment.metadata.num_rows != span.file_rows or set(columns) - set(part.fields):
            raise _changed(span.name)
        starts = np.cumsum([0, *(group.num_rows for group in fragment.row_groups)])
        groups = np.flatnonzero((starts[1:] > span.start) & (starts[:-1] < span.stop)).tolist()
        batches, place = [], int(starts[groups[0]])
        # One row group may hold the whole file, so rows outside the span are dropped as they come.
        for batch in part.frames(columns, _BATCH_ROWS, groups, place):
            if place + len(batch) > span.start:
                batches.append(batch.iloc[max(span.start - place, 0) : span.stop - place])
            place += len(batch)
            if place >= span.stop:
                return joined_frames(batches)
        raise ValueError("it has fewer rows than its footer says")


def _changed(name: str) -> InputError:
    return InputError(
        f"The rows of {name} are not those that were first read. The files must be the same on "
        "every machine, and stay as they are until the results are saved. Run the fit again."
    )
