"""Whatever a caller passes as texts, as a list of strings."""

import numbers
import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from supertopics.core.errors import InputError

_ALLOWED = "a list, Series, array or one-column DataFrame with one text per document"


def as_texts(texts: Any) -> list[str]:
    """One string per row; a missing text becomes an empty one."""
    if isinstance(texts, np.ndarray) and texts.ndim == 0:
        texts = texts.item()
    if isinstance(texts, str | bytes):
        raise InputError(f"X is a single string, but must be {_ALLOWED}. For one, pass [text].")
    shape = getattr(texts, "shape", ())
    if len(shape) > 1:
        if tuple(shape[1:]) != (1,):
            raise InputError(
                f"X has shape {tuple(shape)}, but must be {_ALLOWED}. "
                "Select the text column, or join several into one."
            )
        texts = np.asarray(texts, dtype=object).ravel()
    if isinstance(texts, Mapping | os.PathLike) or not isinstance(texts, Iterable):
        raise InputError(f"X is a {type(texts).__name__}, but must be {_ALLOWED}.")
    if hasattr(texts, "tolist"):
        texts = texts.tolist()
    return [text if type(text) is str else _as_text(text, row) for row, text in enumerate(texts)]


def _as_text(cell: object, row: int) -> str:
    if pd.isna(cell) is True:
        return ""
    # A spreadsheet's text column often holds a stray number or date.
    if isinstance(cell, str | numbers.Number | np.bool_) or hasattr(cell, "isoformat"):
        return str(cell)
    mends: dict[type, str] = {bytes: " Decode it first.", list: " Join its words with spaces."}
    mend = mends.get(type(cell), "")
    raise InputError(f"X[{row}] is of type {type(cell).__name__}, but must be text or None.{mend}")
