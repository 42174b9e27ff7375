"""What a user can say about a file when detection is not enough."""

import io
from dataclasses import dataclass

from supertopics.errors import InputError

_DELIMITER_NAMES = {
    "tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " ",
}  # fmt: skip
_QUOTE_NAMES = {"none": "", "double": '"', "single": "'"}


@dataclass(frozen=True)
class ReadOptions:
    """Each field is a command-line flag of the same name. None means "detect".

    Attributes
    ----------
    encoding : any name that Python knows, such as "cp1252"
    delimiter : one character, or "tab"
    quote : one character, or "none" where quotes are ordinary text
    header : 1-based line or row of the column names; 0 where there are none
    sheet : name or 1-based position of a workbook's sheet
    decimal : "." or ","
    date_order : "dmy", "mdy" or "ymd"
    label_separator : what separates several labels in one cell, in place of "|"
    text_files : whether the text column holds the names of files
    """

    encoding: str | None = None
    delimiter: str | None = None
    quote: str | None = None
    header: int | None = None
    sheet: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    label_separator: str | None = None
    text_files: bool | None = None

    def __post_init__(self) -> None:
        for field, names in (("delimiter", _DELIMITER_NAMES), ("quote", _QUOTE_NAMES)):
            value = getattr(self, field)
            if isinstance(value, str):
                object.__setattr__(self, field, names.get(value.lower(), value))
        self._require("encoding", _is_encoding(self.encoding), "a name such as utf-8 or cp1252")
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
            raise InputError(f"--{field.replace('_', '-')} must be {allowed}, not {value!r}.")


def _is_mark(value: object) -> bool:
    return isinstance(value, str) and len(value) == 1 and value not in "\r\n"


def _is_encoding(name: str | None) -> bool:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding=name or "")
    except (LookupError, TypeError, ValueError):
        return False
    return True


DETECT = ReadOptions()
