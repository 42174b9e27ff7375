"""Tables to files, in the format that the ending names."""

import codecs
import datetime as dt
import gzip
import io
import os
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from supertopics.core.atomic import check_replaceable, explaining_write_errors, replacing_file
from supertopics.core.errors import InputError
from supertopics.core.terminal import listed, printable, shown
from supertopics.tables.cells import COLLECTIONS, cell_text, escape_formula, is_missing
from supertopics.tables.columns.label_sets import join_labels

Frames = Iterable[pd.DataFrame]
Writer = Callable[[Frames, Any], None]
_BLOCK_ROWS, _BLOCK_CELLS = 20_000, 4_000_000
_SIGNIFICANT_DIGITS = 8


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


def _blocks(frames: Frames, spelled: Callable[[Any], Any]) -> Iterator[pd.DataFrame]:
    """Runs of rows, with floats rounded and every cell that is no number `spelled`."""

    def prepared(column: pd.Series) -> Any:
        if column.dtype.kind in "fiu":
            return _rounded(column) if column.dtype.kind == "f" else column.array
        return pd.Series([spelled(cell) for cell in column.tolist()], dtype=object)

    for block in _runs(frames):
        yield pd.DataFrame({spelled(str(name)): prepared(c) for name, c in block.items()})


def _runs(frames: Frames) -> Iterator[pd.DataFrame]:
    for frame in frames:
        n_rows = min(_BLOCK_ROWS, _BLOCK_CELLS // max(frame.shape[1], 1) + 1)
        for start in range(0, max(1, len(frame)), n_rows):
            yield frame.iloc[start : start + n_rows]


def _rounded(column: pd.Series) -> Any:
    """Shares and probabilities to eight digits, which halves a file. Larger numbers stay exact."""
    values = column.to_numpy(dtype=np.float64, na_value=np.nan)
    size = np.abs(values)
    small = (size < 1) & (size > 1e-14)  # Powers of ten are exact up to 1e22.
    scale = 10.0 ** (_SIGNIFICANT_DIGITS - 1 - np.floor(np.log10(np.where(small, size, 1))))
    return np.where(small, np.round(np.where(small, values, 0) * scale) / scale, values)


def _plain(cell: Any) -> Any:
    """The cell as a value that JSON has."""
    if isinstance(cell, COLLECTIONS):
        return [_plain(item) for item in cell]
    if isinstance(cell, int | float | np.number | np.bool_):
        return None if is_missing(cell) else cell
    text = cell_text(cell).encode("utf-8", "replace").decode()
    return text if text or isinstance(cell, str) else None


def flat_cell(cell: Any) -> Any:
    return _plain(join_labels(cell) if isinstance(cell, COLLECTIONS) else cell)


def _texts(column: pd.Series) -> Any:
    """An Arrow array of the cells as a person would type them."""
    if pd.api.types.infer_dtype(column) == "string":
        with suppress(UnicodeError, pa.ArrowException):
            cells = pa.array(column, pa.string(), from_pandas=True).fill_null("")
            return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    return pa.array([cell_text(flat_cell(cell)) for cell in column.tolist()], pa.string())


def _csv_cells(column: pd.Series, delimiter: str) -> Any:
    if column.dtype.kind in "fiu":
        numbers = _rounded(column) if column.dtype.kind == "f" else column.array
        return pa.array(numbers, from_pandas=True).cast(pa.string()).fill_null("")
    cells = _texts(column)
    unsure = pc.match_substring_regex(cells, r"^[^\pL\pN]")  # No formula starts with a letter.
    escaped = pa.array(map(escape_formula, cells.filter(unsure).to_pylist()), pa.string())
    cells = pc.replace_with_mask(cells, unsure, escaped)
    # Other separators are quoted too, since a spreadsheet may split on them and bare a formula.
    needs_quotes = pc.match_substring_regex(cells, f"""^'|[{delimiter};\t"\r\n]""")
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")
    return pc.if_else(needs_quotes, quoted, cells)


def _csv_blocks(frames: Frames, delimiter: str = ",") -> Iterator[bytes]:
    """Arrow's own writer would quote every text, and pandas' takes three times as long."""
    for number, block in enumerate(_runs(frames)):
        lines = []
        if not number:
            names = pd.Series(list(map(str, block.columns)), dtype=object)
            lines.append(delimiter.join(_csv_cells(names, delimiter).to_pylist()))
        if not block.empty:
            cells = (_csv_cells(column, delimiter) for _, column in block.items())
            lines += pc.binary_join_element_wise(*cells, delimiter).to_pylist()
        yield "".join((line or '""') + "\n" for line in lines).encode()


def _write_csv(frames: Frames, file: Any, delimiter: str = ",") -> None:
    file.writelines(_csv_blocks(frames, delimiter))


def _write_marked(write: Writer, frames: Frames, file: Any) -> None:
    """Without the byte-order mark, Excel reads UTF-8 in a legacy encoding."""
    file.write(codecs.BOM_UTF8)
    write(frames, file)


def _write_standard_output(frames: Frames) -> None:
    with explaining_write_errors(Path("standard output")):
        sys.stdout.flush()
        for block in _csv_blocks(frames):
            if sys.stdout.isatty() or not hasattr(sys.stdout, "buffer"):
                sys.stdout.write(printable(block.decode()))
            else:
                sys.stdout.buffer.write(block)
        sys.stdout.flush()


def _write_json_lines(frames: Frames, file: Any) -> None:
    for block in filter(len, _blocks(frames, _plain)):
        lines = block.to_json(orient="records", lines=True, force_ascii=False, double_precision=15)
        file.write(lines.encode())


def _write_json(frames: Frames, file: Any) -> None:
    file.write(b"[")
    for number, block in enumerate(filter(len, _blocks(frames, _plain))):
        records = block.to_json(orient="records", force_ascii=False, double_precision=15)
        file.write(f"{',' if number else ''}{records[1:-1]}".encode())
    file.write(b"]\n")


def _write_gzipped(write: Writer, frames: Frames, file: Any) -> None:
    # No name and no time in the header, so that a rerun gives the same bytes.
    with gzip.GzipFile("", "wb", compresslevel=3, fileobj=file, mtime=0) as packed:
        write(frames, packed)


def _write_parquet(frames: Frames, file: Any) -> None:
    def typed(column: pd.Series) -> Any:
        try:
            array = pa.array(column if column.dtype.kind in "fiubM" else [*map(_plain, column)])
        except (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError):
            return pa.array([cell_text(cell) or None for cell in column])
        # A first batch of nothing but gaps must leave room for what later ones hold.
        open_types = {pa.null(): pa.string(), pa.list_(pa.null()): pa.list_(pa.string())}
        return array.cast(open_types.get(array.type, array.type))

    tables = (pa.table({str(name): typed(c) for name, c in frame.items()}) for frame in frames)
    first = next(tables, pa.table({}))
    with pq.ParquetWriter(file, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(first.schema))


@contextmanager
def new_workbook(file: Any) -> Iterator[Any]:
    """An XlsxWriter workbook, whose rows must be written in order. Add sheets with `add_sheet`."""
    import xlsxwriter

    # Rows wait in files beside the draft, where they are swept up after a kill.
    settings = {"constant_memory": True, "tmpdir": str(Path(file.name).parent), "use_zip64": True}
    packed = io.BytesIO()  # The library leaves its archive open if writing to it fails.
    workbook = xlsxwriter.Workbook(packed, settings)
    workbook.set_properties({"created": dt.datetime(2000, 1, 1)})
    try:
        yield workbook
        workbook.close()
    except xlsxwriter.exceptions.FileCreateError as error:
        traceback.clear_frames(error.args[0].__traceback__)  # Closes that archive while it can be.
        raise error.args[0] from None
    finally:
        for sheet in workbook.worksheets():
            for waiting in (sheet.row_data_fh, sheet.fh):
                with suppress(OSError):
                    waiting.close()
    file.write(packed.getbuffer())


def add_sheet(workbook: Any, name: str | None = None) -> Any:
    """One whose `write` never takes a text for a formula, a link or a number."""
    sheet = workbook.add_worksheet(name)
    sheet.add_write_handler(str, _write_as_text)
    sheet.add_write_handler(int, _write_long_as_text)
    return sheet


def write_sheet_row(sheet: Any, number: int, cells: Any, style: Any = None) -> None:
    if sheet.write_row(number, 0, cells, style):
        raise InputError(
            "XLSX holds at most 1,048,576 rows, 16,384 columns and 32,767 characters in a "
            "cell. Write .csv instead."
        )


def _write_workbook(frames: Frames, file: Any) -> None:
    """pandas' `to_excel` would hold the whole sheet, and cut long texts short."""
    with new_workbook(file) as workbook:
        sheet = add_sheet(workbook)
        sheet.freeze_panes(1, 0)
        for number, row in enumerate(_sheet_rows(frames)):
            write_sheet_row(sheet, number, row)


def _sheet_rows(frames: Frames) -> Iterator[Any]:
    for number, block in enumerate(_blocks(frames, flat_cell)):
        yield from [] if number else [block.columns]
        finite = block.replace([np.inf, -np.inf], np.nan)
        yield from block.astype(object).where(finite.notna(), None).to_numpy().tolist()


def _write_as_text(sheet: Any, row: int, column: int, text: str, style: Any = None) -> Any:
    """A cell stored as a string is never run. The library would copy <r>...</r> in as markup."""
    if text.startswith("<r>") and text.endswith("</r>"):
        return sheet.write_rich_string(
            row, column, text[:1], text[1:2], text[2:], *filter(None, [style])
        )
    return sheet.write_string(row, column, text, style)


def _write_long_as_text(sheet: Any, row: int, column: int, number: int, style: Any = None) -> Any:
    """A sheet keeps 15 digits of a number. None leaves the others to the library."""
    return sheet.write_string(row, column, str(number), style) if abs(number) >= 10**15 else None


_WRITERS: dict[str, Writer] = {
    ".csv": _write_csv,
    ".tsv": partial(_write_csv, delimiter="\t"),
    ".jsonl": _write_json_lines,
    ".json": _write_json,
    ".parquet": _write_parquet,
    ".xlsx": _write_workbook,
}
_WRITERS |= {f"{e}.gz": partial(_write_gzipped, _WRITERS[e]) for e in (".csv", ".tsv", ".jsonl")}
_WRITERS |= {e: partial(_write_marked, _WRITERS[e]) for e in (".csv", ".tsv")}
