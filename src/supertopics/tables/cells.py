"""One spelling for a cell's value, whichever format it came from or goes to."""

import datetime as dt
import json
import re
import unicodedata
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)
_SPREADSHEET_ERRORS = frozenset(
    {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#nv", "#wert!"}
)
# What stands for a gap among numbers or dates. Among words, each may be a real label.
GAP_WORDS = _SPREADSHEET_ERRORS | {
    "na", "n/a", "n.a.", "<na>", "nan", "nat", "null", "none", "\\n", "-", "--", "–", "—", ".", "?",
}  # fmt: skip
# What is never a value. MySQL and PostgreSQL write a null as \N.
NO_VALUE = _SPREADSHEET_ERRORS | {"\\n"}
# How programs write a missing value. "None" and "N/A" are what people answer.
_NULLS = NO_VALUE | {"null", "(null)", "[null]", "<null>", "<nil>", "<na>", "#na"}
_NULLS_IN_THIS_CASE = frozenset({"NA", "NaN", "nan", "NaT"})  # Nan and Nat are names.
# Beside these, NA is North America or Namibia.
_NEIGHBOURS_OF_NA = frozenset({
    "eu", "europe", "emea", "mea", "mena", "dach", "apac", "apj", "asia", "anz", "latam", "latm",
    "euw", "af", "oc", "oce", "za", "bw",
})  # fmt: skip

_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@＝＋－＠])")
# Exports write ="007" so that a spreadsheet keeps the zeros.
_KEPT_AS_TEXT = re.compile(r'="([^"]+)"')
_SIGNED_NUMBER = re.compile(r"[+-](?:\d+[.,]?\d*|\.\d+)(?:[eE][+-]?\d+)?%?")


def is_missing(cell: Any) -> bool:
    """Whether it is blank, None or any kind of NaN."""
    if isinstance(cell, str):
        return not cell or cell.isspace()
    return cell is None or (pd.api.types.is_scalar(cell) and bool(pd.isna(cell)))


def nulls_among(values: set[str]) -> set[str]:
    """Those of a column's values that stand for no value, as R's NA and SQL's NULL do."""
    nulls = {text for text in values if text in _NULLS_IN_THIS_CASE or folded(text) in _NULLS}
    return nulls if _NEIGHBOURS_OF_NA.isdisjoint(map(folded, values)) else nulls - {"NA"}


def cell_text(cell: Any) -> str:
    """The cell as a person would type it: 12.0 is "12", midnight is a date, a gap is ""."""
    if isinstance(cell, str):
        return str(cell)
    if is_missing(cell):
        return ""
    if isinstance(cell, float | np.floating):
        return str(int(cell)) if cell.is_integer() and abs(float(cell)) < 1e21 else str(cell)
    if isinstance(cell, Decimal):
        digits = format(cell, "f")  # `normalize` would round to 28 digits.
        return digits.rstrip("0").removesuffix(".") if "." in digits else digits
    if isinstance(cell, np.datetime64):
        cell = pd.Timestamp(cell)
    if isinstance(cell, dt.datetime):
        return cell.isoformat(sep=" ").removesuffix(" 00:00:00")
    if isinstance(cell, bytes):
        return cell.decode("utf-8", errors="replace")
    if isinstance(cell, COLLECTIONS):
        return "\n".join(map(cell_text, cell))
    if isinstance(cell, dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    return str(cell)


def tidy(text: str) -> str:
    """Without outer spaces or invisible marks, and with accents in their composed form."""
    return unicodedata.normalize("NFC", text.strip().strip("\ufeff\u200b").strip())


def folded(text: str) -> str:
    """The form under which two names or labels count as the same."""
    return unicodedata.normalize("NFKC", tidy(text)).casefold()


def escape_formula(text: str) -> str:
    """Put an apostrophe before what a spreadsheet would run, or `unescape_formula` would change."""
    return "'" + text if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text) else text


def unescape_formula(text: str) -> str:
    """The inverse of `escape_formula`."""
    if found := _KEPT_AS_TEXT.fullmatch(text):
        return found[1]
    return text[1:] if text[:1] == "'" and escape_formula(text[1:]) == text else text
