"""SPSS and Stata files, with their value labels and declared missing values."""

import io
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from typing import Any

import pandas as pd
from joblib.externals.loky import ProcessPoolExecutor

from supertopics.core.errors import InputError, import_extra
from supertopics.tables import limits
from supertopics.tables.cells import Captioned
from supertopics.tables.formats.byte_streams import Stream
from supertopics.tables.table import Request, Table, row_numbers

STATISTICS_ENDINGS = (".sav", ".zsav", ".dta")
STATISTICS_STARTS = (b"$FL2", b"$FL3", b"<stata_dta>")


def read_statistics_file(stream: Stream, request: Request) -> Iterator[Table]:
    """A variable also answers to its label, and a declared missing value is blank."""
    pyreadstat = import_extra("pyreadstat", extra="formats", needed_for=f"Reading {stream.name}")
    limits.check_file_size(stream.name, stream.size)
    # Some damaged files crash the library's C code, which must not take the user's session along.
    with ProcessPoolExecutor(max_workers=1, env={"PYTHONFAULTHANDLER": ""}) as process:
        return _table(stream, request, pyreadstat, process).in_batches(request)


def _table(stream: Stream, request: Request, pyreadstat: Any, process: Any) -> Table:
    name, data = stream.name, stream.read()
    is_stata = data.startswith(b"<stata") or (stream.ending == ".dta" and data[:1] != b"$")
    program, reader = ("Stata", pyreadstat.read_dta) if is_stata else ("SPSS", pyreadstat.read_sav)

    def read(**what: Any) -> Any:
        try:
            encoding = request.options.encoding
            return process.submit(reader, io.BytesIO(data), encoding=encoding, **what).result()
        except MemoryError:
            raise
        except Exception as error:  # pyreadstat's errors share no narrower base.
            cause = "it crashed the reader" if isinstance(error, BrokenExecutor) else error
            raise InputError(
                f"{name} is empty or damaged, has a password, or is not from {program} ({cause}). "
                "Save it again, without a password."
            ) from error

    _, about = read(metadataonly=True)
    if (about.number_rows or 0) * about.number_columns > limits.MAX_CELLS:
        raise InputError(
            f"{name} has more than the limit of {limits.MAX_CELLS:,} cells. Save only the "
            "variables that you need."
        )
    names, labels = about.column_names, [label or "" for label in about.column_labels]
    empty = Table(pd.DataFrame(columns=names), name, "statistics", program, aliases=labels)
    frame, _ = read(usecols=sorted(empty.needed(request)) or names[:1])
    for variable in frame.columns.intersection(list(about.variable_value_labels)):
        captions = {
            code: Captioned.of(caption, code) if not isinstance(code, str) else caption
            for code, caption in about.variable_value_labels[variable].items()
            if caption.strip()
        }
        cells = [captions.get(cell, cell) for cell in frame[variable].tolist()]
        frame[variable] = pd.Series(cells, dtype=object)
    frame = frame.reindex(columns=names).set_axis(row_numbers(len(frame)))
    return Table(frame, name, "statistics", program, aliases=labels)
