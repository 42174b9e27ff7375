"""SPSS and Stata files, with their value labels and declared missing values."""

import io
import re
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from typing import Any

import numpy as np
import pandas as pd
from joblib.externals.loky import ProcessPoolExecutor

from supertopics.core.errors import InputError, import_extra
from supertopics.tables import limits
from supertopics.tables.columns.scales import ValueLabel
from supertopics.tables.formats.streams import Stream
from supertopics.tables.table import Request, Table, row_numbers

STATISTICS_ENDINGS = (".sav", ".zsav", ".dta")
STATISTICS_STARTS = (b"$FL2", b"$FL3", b"<stata_dta>")
# The formats of dates that pyreadstat leaves as numbers. Stata's may go on, as in %tmCCYY-NN.
_DATE_FORMAT = re.compile(r"(QYR|MOYR|WKYR)\d*|%-?t?([dcCwmqhy]).*")
_MONTHS = {"m": 1, "q": 3, "h": 6}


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
    for variable in frame.columns:
        form = _DATE_FORMAT.fullmatch(about.original_variable_types.get(variable) or "")
        if form and pd.api.types.is_numeric_dtype(frame[variable]):
            frame[variable] = _dates(frame[variable], form[1] or form[2])
        elif captions := about.variable_value_labels.get(variable):
            frame[variable] = _labelled(frame[variable], captions)
    frame = frame.reindex(columns=names).set_axis(row_numbers(len(frame)))
    return Table(frame, name, "statistics", program, aliases=labels)


def _labelled(values: pd.Series, captions: dict[Any, str]) -> pd.Series:
    cells = {code: caption for code, caption in captions.items() if caption.strip()}
    labels = {code: caption for code, caption in cells.items() if not isinstance(code, str)}
    cells |= {code: ValueLabel.of(code, labels) for code in labels}
    return pd.Series([cells.get(cell, cell) for cell in values.tolist()], dtype=object)


def _dates(values: pd.Series, unit: str) -> pd.Series:
    """The start of each period. SPSS counts seconds from 1582, and Stata its unit from 1960."""
    counts = np.floor(values.fillna(0).to_numpy(float)).clip(-1e15, 1e15).astype(np.int64)
    dates: Any
    if unit in _MONTHS:
        dates = np.datetime64("1960-01") + counts * _MONTHS[unit]
    elif unit == "y":
        dates = np.datetime64("0000") + counts
    elif unit == "w":  # Every year has 52 weeks, the first from 1 January.
        dates = (np.datetime64("1960") + counts // 52).astype("datetime64[D]") + counts % 52 * 7
    elif unit in "dcC":
        dates = np.datetime64("1960-01-01", "D" if unit == "d" else "ms") + counts
    else:
        dates = np.datetime64("1582-10-14", "s") + counts
    real = (dates >= np.datetime64("0001")) & (dates < np.datetime64("10000"))
    if not real[values.notna()].all():
        return values
    return pd.Series(np.where(real, dates.astype("datetime64[s]"), np.datetime64("NaT"))).where(
        values.notna()
    )
