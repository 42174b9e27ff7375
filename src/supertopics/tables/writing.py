"""Tables to files, in the format that the ending names."""

import datetime as dt
import gzip
import io
import json
import math
import os
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from supertopics.core.arrays import Array
from supertopics.core.atomic import check_replaceable, explaining_write_errors, replacing_file
from supertopics.core.errors import InputError
from supertopics.core.terminal import listed, printable, shown
from supertopics.tables.cells import COLLECTIONS, cell_text, escape_formula
from supertopics.tables.columns.label_sets import join_labels

Frames = Iterable[pd.DataFrame]
Writer = Callable[[Frames, Any], None]
_BLOCK_ROWS = 20_000
_SIGNIFICANT_DIGITS = 8
_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CELL = 1_048_576, 16_384, 32_767


def write_table(frame: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write `frame` without its index, whole or not at all. "-" is CSV on standard output."""
    write_table_batches([frame], path)


def write_table_batches(frames: Frames, path: str | os.PathLike[str]) -> None:
    """Write frames with the same columns as one table, holding one of them at a time."""
    if os.fspath(path) == "-":
        _write_standard_output(frames)
        return
    check_writable(path)
    with replacing_file(Path(path).expanduser()) as draft, draft.open("wb") as file:
        _writer(Path(path))(frames, file)


def check_writable(path: str | os.PathLike[str]) -> None:
    """Refuse an unknown ending or an impossible place before any long work is done."""
    if os.fspath(path) != "-":
        with explaining_write_errors(Path(path)):
            check_replaceable(Path(path).expanduser())
        _writer(Path(path))


def _writer(path: Path) -> Writer:
    for ending, writer in _WRITERS.items():
        if path.name.lower().endswith(ending):
            return writer
    raise InputError(
        f"The ending of {shown(path.name)} names no format. Use "
        f"{listed(_WRITERS, 20, quoted=False)}, or - for CSV on standard output."
    )


def _blocks(frames: Frames) -> Iterator[pd.DataFrame]:
    """Runs of rows, rounded, for the formats that spell numbers out."""
    for frame in frames:
        for start in range(0, max(1, len(frame)), _BLOCK_ROWS):
            block = frame.iloc[start : start + _BLOCK_ROWS]
            columns = [_rounded(c) if c.dtype.kind == "f" else c.array for _, c in block.items()]
            yield pd.DataFrame(dict(enumerate(columns))).set_axis(block.columns, axis=1)


def _rounded(column: pd.Series) -> Array:
    """Shares and probabilities to eight digits, which halves a file. Larger numbers stay exact."""
    values = column.to_numpy(dtype=np.float64, na_value=np.nan)
    size = np.abs(values)
    small = (size < 1) & (size > 1e-14)  # Powers of ten are exact up to 1e22.
    scale = 10.0 ** (_SIGNIFICANT_DIGITS - 1 - np.floor(np.log10(np.where(small, size, 1))))
    return np.asarray(np.where(small, np.round(np.where(small, values, 0) * scale) / scale, values))


def _plain(cell: Any) -> Any:
    """The cell as a value that JSON has."""
    if type(cell) is float:
        return cell if math.isfinite(cell) else None
    if isinstance(cell, COLLECTIONS):
        return [_plain(item) for item in cell]
    if isinstance(cell, np.bool_ | np.integer | np.floating):
        return _plain(cell.item())
    if isinstance(cell, int):
        return cell
    text = cell_text(cell).encode("utf-8", "replace").decode()
    return text if text or isinstance(cell, str) else None


def _plain_rows(frame: pd.DataFrame) -> Iterator[tuple[Any, ...]]:
    return zip(*(map(_plain, column.tolist()) for _, column in frame.items()), strict=True)


def _delimited_cell(cell: Any, delimiter: str) -> str:
    text = join_labels(cell) if isinstance(cell, COLLECTIONS) else cell_text(cell)
    text = escape_formula(text).encode("utf-8", "replace").decode()
    # Other separators are quoted too, since a spreadsheet may split on them and bare a formula.
    if text[:1] == "'" or any(mark in text for mark in f'{delimiter};\t"\r\n'):
        return '"' + text.replace('"', '""') + '"'
    return text


def _delimited_blocks(frames: Frames, delimiter: str) -> Iterator[str]:
    # Arrow formats floats many times faster than pandas, but its own writer quotes every text.
    def spelled(column: pd.Series) -> Any:
        if column.dtype.kind in "fiu":
            return pa.array(column, from_pandas=True).cast(pa.string()).fill_null("")
        return pa.array([_delimited_cell(c, delimiter) for c in column.tolist()], pa.string())

    for number, block in enumerate(_blocks(frames)):
        if number == 0:
            yield delimiter.join(_delimited_cell(name, delimiter) for name in block.columns) + "\n"
        if not block.empty:
            cells = [spelled(column) for _, column in block.items()]
            lines = pc.binary_join_element_wise(*cells, delimiter).to_pylist()
            yield "".join((line or '""') + "\n" for line in lines)


def _write_delimited(frames: Frames, file: IO[bytes], delimiter: str = ",") -> None:
    file.writelines(text.encode() for text in _delimited_blocks(frames, delimiter))


def _write_standard_output(frames: Frames) -> None:
    with explaining_write_errors(Path("standard output")):
        sys.stdout.flush()
        for text in _delimited_blocks(frames, ","):
            if sys.stdout.isatty():
                sys.stdout.write(printable(text))
            elif hasattr(sys.stdout, "buffer"):
                sys.stdout.buffer.write(text.encode())
            else:
                sys.stdout.write(text)
        sys.stdout.flush()


def _write_json(frames: Frames, file: IO[bytes], *, as_lines: bool) -> None:
    encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
    file.write(b"" if as_lines else b"[")
    before = "\n"
    for block in _blocks(frames):
        names = [_plain(str(name)) for name in block.columns]
        for row in _plain_rows(block):
            record = encode(dict(zip(names, row, strict=True)))
            file.write((record + "\n" if as_lines else before + record).encode())
            before = ",\n"
    file.write(b"" if as_lines else b"\n]\n")


def _write_gzipped(write: Writer, frames: Frames, file: IO[bytes]) -> None:
    # No name and no time in the header, so that a rerun gives the same bytes.
    with gzip.GzipFile("", "wb", compresslevel=3, fileobj=file, mtime=0) as packed:
        write(frames, packed)


def _write_parquet(frames: Frames, file: IO[bytes]) -> None:
    def typed(column: pd.Series) -> Any:
        if column.dtype.kind in "fiubM":
            return pa.array(column, from_pandas=True)
        cells = [_plain(cell) for cell in column.tolist()]
        try:
            array = pa.array(cells)
        except (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError):
            return pa.array([None if cell is None else cell_text(cell) for cell in cells])
        # A first batch of nothing but gaps must leave room for what later ones hold.
        open_types = {pa.null(): pa.string(), pa.list_(pa.null()): pa.list_(pa.string())}
        return array.cast(open_types.get(array.type, array.type))

    tables = (
        pa.table([typed(column) for _, column in frame.items()], list(map(str, frame.columns)))
        for frame in frames
    )
    first = next(tables, pa.table({}))
    with pq.ParquetWriter(file, first.schema) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table.cast(first.schema))


def _write_workbook(frames: Frames, file: IO[bytes]) -> None:
    import xlsxwriter

    # Rows wait in files beside the draft, where they are swept up after a kill.
    settings = {"constant_memory": True, "tmpdir": str(Path(file.name).parent), "use_zip64": True}
    packed = io.BytesIO()  # The library leaves its archive open if writing to it fails.
    workbook = xlsxwriter.Workbook(packed, settings)
    workbook.set_properties({"created": dt.datetime(2000, 1, 1)})
    sheet = workbook.add_worksheet()
    try:
        _fill_sheet(sheet, frames)
        workbook.close()
    except xlsxwriter.exceptions.FileCreateError as error:
        traceback.clear_frames(error.args[0].__traceback__)  # Closes that archive while it can be.
        raise error.args[0] from None
    finally:
        for waiting in (sheet.row_data_fh, sheet.fh):
            with suppress(OSError):
                waiting.close()
    file.write(packed.getbuffer())


def _fill_sheet(sheet: Any, frames: Frames) -> None:
    sheet.freeze_panes(1, 0)
    written = 0
    for block in _blocks(frames):
        rows = [*([] if written else [tuple(map(str, block.columns))]), *_plain_rows(block)]
        if written + len(rows) > _SHEET_ROWS or block.shape[1] > _SHEET_COLUMNS:
            raise _too_large_for_a_sheet(f"{_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns")
        for number, row in enumerate(rows, written):
            for column, cell in enumerate(row):
                _write_sheet_cell(sheet, number, column, cell)
        written += len(rows)


def _write_sheet_cell(sheet: Any, row: int, column: int, cell: Any) -> None:
    if isinstance(cell, bool):
        sheet.write_boolean(row, column, cell)
    elif isinstance(cell, float) or (isinstance(cell, int) and abs(cell) < 10**15):
        sheet.write_number(row, column, cell)
    elif cell is not None:
        # A cell stored as a string is never run, so it needs no apostrophe.
        text = join_labels(cell) if isinstance(cell, list) else str(cell)
        if len(text) > _SHEET_CELL:
            raise _too_large_for_a_sheet(f"{_SHEET_CELL:,} characters in a cell")
        if text.startswith("<r>") and text.endswith("</r>"):
            # The library would copy such a string into the file as markup.
            sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:])
        else:
            sheet.write_string(row, column, text)


def _too_large_for_a_sheet(limit: str) -> InputError:
    return InputError(f"XLSX holds at most {limit}. Write .csv or .parquet instead.")


_WRITERS: dict[str, Writer] = {
    ".csv": _write_delimited,
    ".tsv": partial(_write_delimited, delimiter="\t"),
    ".jsonl": partial(_write_json, as_lines=True),
    ".json": partial(_write_json, as_lines=False),
    ".parquet": _write_parquet,
    ".xlsx": _write_workbook,
}
_WRITERS |= {
    f"{ending}.gz": partial(_write_gzipped, _WRITERS[ending])
    for ending in (".csv", ".tsv", ".jsonl")
}
