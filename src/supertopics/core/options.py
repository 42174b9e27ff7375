"""How an option is declared and spelt, and what a user can say about a file."""

import io
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, fields
from typing import Any

from supertopics.core.errors import InputError

_as_flags: ContextVar[bool] = ContextVar("options_as_flags", default=False)
_NO_VALUE: Any = object()

# The commands that take an option for reading.
_ANY_TARGET = ("fit", "compare", "track")
_ANY_READER = (*_ANY_TARGET, "predict")
# These two read a table that the user has saved from a spreadsheet.
_ANY_CSV = (*_ANY_READER, "report", "correct")
_DELIMITER_NAMES = {
    "tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " ",
}  # fmt: skip
_QUOTE_NAMES = {"none": "", "double": '"', "single": "'"}


@dataclass(frozen=True)
class Option:
    """One row of the table of options.

    Attributes
    ----------
    help : for `--help` and for the docstrings
    metavar : what stands for the value in `--help`
    typed : the flag's type, such as `int` or `list[str]`; None if it is for Python alone
    commands : those that have the flag
    check : takes the option as it is spelt and its value, and raises `InputError`
    parse : from what was typed after the flag to the value that Python takes
    parameter : the estimator's, if its name is not the option's
    """

    help: str
    metavar: str | None = None
    typed: Any = str
    commands: tuple[str, ...] = ("fit", "compare")
    check: Callable[[str, Any], None] | None = None
    parse: Callable[[str, Any], Any] | None = None
    default: Any = None
    parameter: str | None = None


def option(help: str, metavar: str | None = None, **details: Any) -> Any:
    """A dataclass field that is also a flag, and an argument of `analyze`."""
    declared = Option(help, metavar, **details)
    return field(default=declared.default, metadata={"option": declared})


def options_of(group: Any) -> dict[str, Option]:
    return {f.name: f.metadata["option"] for f in fields(group) if "option" in f.metadata}


def spell(name: str, value: Any = _NO_VALUE) -> str:
    """`--date-order dmy` in a command, and `date_order='dmy'` in Python.

    Call it where the message is made, since a module's constant can't know who is calling.
    """
    if not _as_flags.get():
        return f"{name}=" if value is _NO_VALUE else f"{name}={value!r}"
    flag = name.replace("_", "-")
    if value is _NO_VALUE or isinstance(value, bool):
        return f"--no-{flag}" if value is False else f"--{flag}"
    plain = not isinstance(value, str) or value.replace("-", "").replace("_", "").isalnum()
    return f"--{flag} {value if plain else repr(value)}"


@contextmanager
def spelling_flags() -> Iterator[None]:
    """Inside this block, messages speak of flags."""
    token = _as_flags.set(True)
    try:
        yield
    finally:
        _as_flags.reset(token)


@dataclass(frozen=True)
class ReadOptions:
    """Reading the file. None means "detect"."""

    encoding: str | None = option("Such as utf-8 or cp1252.", "NAME", commands=_ANY_CSV)
    delimiter: str | None = option("One character, or tab.", "CHAR", commands=_ANY_CSV)
    quote: str | None = option("One character, or none.", "CHAR", commands=_ANY_CSV)
    header: int | None = option(
        "The line of the column names; 0 for none.", "LINE", typed=int, commands=_ANY_CSV
    )
    sheet: str | None = option(
        "A workbook's sheet, by name or position.", "NAME", commands=_ANY_READER
    )
    decimal: str | None = option("The decimal mark: . or ,", "CHAR", commands=_ANY_TARGET)
    date_order: str | None = option("dmy, mdy or ymd.", "ORDER")
    label_separator: str | None = option(
        "What separates several labels in a cell. Default: |", "CHAR", commands=_ANY_TARGET
    )
    text_files: bool | None = option(
        "Whether the text column names files.", typed=bool, commands=_ANY_READER
    )
    missing: Any = option(
        "Values of the target that mean no answer, such as -1,99; or none.",
        "VALUES",
        commands=_ANY_TARGET,
    )
    fill_blanks: str | float | None = option(
        "What a blank target stands for, such as 0.", "VALUE", commands=_ANY_TARGET
    )
    zip_encoding: str | None = option(
        "The encoding of the file names in a zip, such as cp932.", "NAME", commands=_ANY_READER
    )
    scale: Any = option(
        "The target's answers from lowest to highest, such as low,medium,high; or each with its "
        "number, such as never=0,weekly=52.",
        "ANSWERS",
        commands=_ANY_TARGET,
    )

    def __post_init__(self) -> None:
        for name, names in (("delimiter", _DELIMITER_NAMES), ("quote", _QUOTE_NAMES)):
            value = getattr(self, name)
            if isinstance(value, str):
                object.__setattr__(self, name, names.get(value.lower(), value))
        if self.missing is not None:
            given = self.missing.split(",") if isinstance(self.missing, str) else self.missing
            codes = given if isinstance(given, Iterable) else [given]
            object.__setattr__(self, "missing", tuple(str(code).strip() for code in codes))
        if self.scale is not None:
            points = _points(self.scale)
            self._require("scale", bool(points), "two or more answers in order, or answer=number")
            object.__setattr__(self, "scale", points)
        for name in ("encoding", "zip_encoding"):
            valid = _is_encoding(getattr(self, name))
            self._require(name, valid, "a name such as utf-8 or cp1252")
        self._require("delimiter", _is_mark(self.delimiter), "one character, or 'tab'")
        self._require(
            "quote",
            self.quote == "" or (_is_mark(self.quote) and self.quote != self.delimiter),
            "one character other than the delimiter, or 'none'",
        )
        self._require(
            "header",
            type(self.header) is int and self.header >= 0,
            "the 1-based line of the column names, or 0 for none",
        )
        self._require("decimal", self.decimal in (".", ","), "'.' or ','")
        self._require("date_order", self.date_order in ("dmy", "mdy", "ymd"), "dmy, mdy or ymd")
        self._require("label_separator", bool(self.label_separator), "at least one character")

    def _require(self, field: str, valid: bool, allowed: str) -> None:
        value = getattr(self, field)
        if value is not None and not valid:
            raise InputError(f"{spell(field).rstrip('=')} must be {allowed}, not {value!r}.")


def _points(scale: Any) -> dict[str, float | None]:
    """Each answer's number, which is None for no answer. Empty if it makes no scale."""
    if isinstance(scale, str):
        scale = [part for part in scale.split("|" if "|" in scale else ",") if part.strip()]
        if all("=" in part for part in scale):
            scale = dict(part.rsplit("=", 1) for part in scale)
    try:
        if not isinstance(scale, Mapping):
            scale = {answer: place for place, answer in enumerate(scale, 1)}
        points = {str(a).strip(): None if n is None else float(n) for a, n in scale.items()}
    except (TypeError, ValueError):
        return {}
    finite = all(n is None or math.isfinite(n) for n in points.values())
    return points if finite and len(points) > 1 else {}


def _is_encoding(name: str | None) -> bool:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding=name or "")
    except (LookupError, TypeError, ValueError):
        return False
    return True


def _is_mark(value: object) -> bool:
    return isinstance(value, str) and len(value) == 1 and value not in "\r\n"


DETECT = ReadOptions()
