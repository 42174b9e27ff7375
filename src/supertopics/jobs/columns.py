"""The columns of a table that the options name, and reading a table by them."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from supertopics.core.corpus import Corpus
from supertopics.core.errors import InputError
from supertopics.jobs.settings import Settings
from supertopics.tables import read_corpus


def column_keys(settings: Settings) -> dict[str, list[str | int]]:
    """The columns of a table that each option names."""
    keys, repeatable = {}, ("text", "target", "control", "segment", "parent")
    for option in (*repeatable, "id", "group", "time"):
        value = getattr(settings, option)
        several = option in repeatable and isinstance(value, list | tuple | pd.Index)
        keys[option] = [] if value is None else list(value) if several else [value]
        if not all(isinstance(key, str | int) for key in keys[option]):
            raise InputError(
                f"With a table, {option} must name a column; got a {type(value).__name__}. "
                "To give values instead, pass the texts themselves as the data."
            )
    return keys


def read_columns(table: Any, keys: Mapping[str, Sequence[str | int]], settings: Settings) -> Corpus:
    """`table` is a path or a data frame, and `keys` is as `column_keys` gives it."""
    id, group, time = (next(iter(keys[option]), None) for option in ("id", "group", "time"))
    return read_corpus(
        table,
        text=keys["text"],
        target=keys["target"],
        task=settings.task,
        id=id,
        group=group,
        time=time,
        controls=keys["control"],
        segments=keys["segment"],
        parents=keys["parent"],
        options=settings.reading,
        default_target=True,
    )
