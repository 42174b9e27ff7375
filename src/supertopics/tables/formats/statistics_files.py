"""SPSS and Stata files, with their value labels and declared missing values; and SPSS files out."""

import io
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib.externals.loky import ProcessPoolExecutor

from supertopics.core.errors import InputError
from supertopics.tables import limits
from supertopics.tables.cells import cell_text
from supertopics.tables.columns.scales import ValueLabel
from supertopics.tables.formats.streams import Stream
from supertopics.tables.table import Request, Table, row_numbers
from supertopics.tables.writing import flat_cell

STATISTICS_ENDINGS = (".sav", ".zsav", ".dta")
STATISTICS_STARTS = (b"$FL2", b"$FL3", b"<stata_dta>")
# The formats of dates that pyreadstat leaves as numbers. Stata's may go on, as in %tmCCYY-NN.
_DATE_FORMAT = re.compile(r"(QYR|MOYR|WKYR)\d*|%-?t?([dcCwmqhy]).*")
_MONTHS = {"m": 1, "q": 3, "h": 6}
_RESERVED = ("all", "and", "by", "eq", "ge", "gt", "le", "lt", "ne", "not", "or", "to", "with")
# SPSS's limits, in bytes.
_NAME, _LABEL, _VALUE_LABEL = 64, 255, 120


@dataclass(frozen=True)
class Variable:
    """A column of a .sav file. The fields after `values` are those of SPSS's Variable View."""

    name: str
    values: pd.Series
    label: str | None = None
    value_labels: Mapping[Any, str] = field(default_factory=dict)
    format: str | None = None
    measure: str | None = None
    missing: Sequence[Any] | None = None
    display_width: int | None = None

    @classmethod
    def of(cls, name: str, cells: pd.Series, label: str = "") -> "Variable":
        """Numbers and moments stay so, Stata's labels go back to codes, and the rest is text."""
        own = next((cell for cell in cells if isinstance(cell, ValueLabel)), None)
        if own is not None:
            cells = pd.to_numeric(cells.map(lambda cell: getattr(cell, "code", cell)))
        if cells.dtype.kind in "iufb":
            cells = cells.astype(float).replace([np.inf, -np.inf], np.nan)
            whole = f"F{np.clip(len(f'{cells.abs().max():.0f}') + 1, 8, 40)}.0"
            labels = {} if own is None else own.labels
            return cls(name, cells, label or name, labels, None if (cells % 1).any() else whole)
        if pd.api.types.is_datetime64_dtype(cells):
            form = "DATETIME20" if (cells.dt.normalize() < cells).any() else "SDATE10"
            return cls(name, cells, label or name, format=form)
        return cls(name, cells.astype(object), label or name)


@dataclass(frozen=True)
class ResponseSet:
    """SPSS's multiple-response set: of the variables that have the value `counted`, if any."""

    name: str
    label: str
    variables: Sequence[str]
    counted: Any = 1


@dataclass(frozen=True)
class Dataset:
    """What a .sav file holds."""

    variables: Sequence[Variable]
    sets: Sequence[ResponseSet] = ()
    label: str = ""
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class SpssTable(Table):
    """`dataset` reads the file again as it is stored, with its codes and user-missing values."""

    dataset: Callable[[], Dataset] = field(kw_only=True)


def read_statistics_file(stream: Stream, request: Request) -> Iterator[Table]:
    """A variable also answers to its label, and a declared missing value is blank."""
    limits.check_file_size(stream.name, stream.size)
    name, data = stream.name, stream.read()
    is_stata = data.startswith(b"<stata") or (stream.ending == ".dta" and data[:1] != b"$")
    file = _File(name, data, "Stata" if is_stata else "SPSS", request.options.encoding)
    with _own_process() as process:
        table = _table(file, request, partial(file.read, process))
    return (table if is_stata else SpssTable(**vars(table), dataset=file.dataset)).in_batches(
        request
    )


def _own_process() -> Any:
    """Some damaged files crash the library's C code, which must not end the user's session."""
    return ProcessPoolExecutor(max_workers=1, env={"PYTHONFAULTHANDLER": ""})


@dataclass(frozen=True)
class _File:
    name: str
    data: bytes
    program: str
    encoding: str | None

    def read(self, process: Any, **what: Any) -> Any:
        import pyreadstat

        reader = pyreadstat.read_dta if self.program == "Stata" else pyreadstat.read_sav
        try:
            file = io.BytesIO(self.data)
            return process.submit(reader, file, encoding=self.encoding, **what).result()
        except MemoryError:
            raise
        except Exception as error:  # pyreadstat's errors share no narrower base.
            cause = "it crashed the reader" if isinstance(error, BrokenExecutor) else error
            raise InputError(
                f"{self.name} is empty or damaged, has a password, or is not from {self.program} "
                f"({cause}). Save it again, without a password."
            ) from error

    def dataset(self) -> Dataset:
        with _own_process() as process:
            frame, about = self.read(process, user_missing=True, disable_datetime_conversion=True)
        variables = [
            Variable(
                name,
                values,
                about.column_names_to_labels[name],
                about.variable_value_labels.get(name, {}),
                # That of a string is its width, which the library works out for itself.
                about.original_variable_types[name] if values.dtype.kind == "f" else None,
                about.variable_measure[name],
                about.missing_ranges.get(name),
                about.variable_display_width[name],
            )
            for name, values in frame.items()
        ]
        sets = [
            ResponseSet(name, own["label"], own["variable_list"], own["counted_value"])
            for name, own in about.mr_sets.items()
        ]
        return Dataset(variables, sets, about.file_label or "", about.notes or ())


def _table(file: _File, request: Request, read: Callable[..., Any]) -> Table:
    name, program = file.name, file.program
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


def variable_name(wanted: str, taken: set[str]) -> str:
    """The nearest name that SPSS allows and that is not `taken`, to which it is added."""
    kept = (
        c if c in "._" or unicodedata.category(c)[0] in "LM" or c.isdecimal() else " "
        for c in wanted
    )
    stem = "_".join("".join(kept).split())
    stem = stem if stem[:1].isalpha() and stem.lower() not in _RESERVED else f"v{stem}"
    endings = chain([""], (f"_{n}" for n in count(2)))
    names = (_cut(stem, _NAME - len(ending)).rstrip("._") + ending for ending in endings)
    name = next(n for n in names if n.casefold() not in taken and n.lower() not in _RESERVED)
    taken.add(name.casefold())
    return name


def write_sav(dataset: Dataset, path: Path) -> None:
    """Its names must be valid. The library can't write sets, which are for `set_syntax`."""
    import pyreadstat

    variables = [
        replace(
            variable,
            label=variable.label and _cut(" ".join(variable.label.split()), _LABEL),
            value_labels={n: _cut(text, _VALUE_LABEL) for n, text in variable.value_labels.items()},
        )
        for variable in dataset.variables
    ]

    def by_name(part: str) -> dict[str, Any]:
        return {v.name: getattr(v, part) for v in variables if getattr(v, part)}

    def stored(values: pd.Series) -> pd.Series:
        if values.dtype.kind in "fM":
            return values
        return values.map(lambda cell: cell_text(flat_cell(cell)).replace("\0", " "))

    try:
        pyreadstat.write_sav(
            pd.DataFrame({variable.name: stored(variable.values) for variable in variables}),
            path,
            file_label=_cut(dataset.label, _NAME),
            note=[_cut(line, 80) for line in dataset.notes],
            row_compress=True,
            column_labels=by_name("label"),
            variable_value_labels=by_name("value_labels"),
            variable_format=by_name("format"),
            variable_measure=by_name("measure"),
            missing_ranges=by_name("missing"),
            variable_display_width=by_name("display_width"),
        )
    except pyreadstat.ReadstatError as error:  # Such as a full disk.
        raise OSError(str(error)) from error


def set_syntax(sets: Sequence[ResponseSet]) -> list[str]:
    """The lines of an MRSETS command for each set that has the two variables that one needs."""
    lines, taken = [], set[str]()
    for own in (own for own in sets if len(own.variables) > 1):
        name = variable_name(_cut(own.name, _NAME - 8), taken)
        # Syntax lines are of at most 256 bytes, with every quote doubled.
        label = _cut(" ".join(own.label.split()), _VALUE_LABEL).replace("'", "''")
        kind = "MCGROUP" if own.counted is None else "MDGROUP"
        lines += [f"MRSETS /{kind} NAME=${name}", f"  LABEL='{label}'", "  VARIABLES="]
        lines += [f"    {variable}" for variable in own.variables]
        lines += [f"  VALUE={own.counted!r}"] * (own.counted is not None)
        lines[-1] += "."
    return lines


def _cut(text: str, n_bytes: int) -> str:
    """Never in the middle of a character."""
    return text.encode(errors="replace")[:n_bytes].decode(errors="ignore")
