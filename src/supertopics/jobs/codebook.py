"""The user's own themes, from a table of `theme` and `description`."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from supertopics.core.errors import InputError
from supertopics.core.options import ReadOptions
from supertopics.core.terminal import counted, listed, shown
from supertopics.core.themes import tidy_name
from supertopics.tables import read_table


def read_codebook(given: Any, encoding: str | None) -> tuple[dict[str, str], str]:
    """Each theme's description, from a path, a DataFrame or a dict; and a note on what was read."""
    if isinstance(given, Mapping):
        given = pd.DataFrame(list(given.items()), columns=["theme", "description"])
    table = read_table(given, ReadOptions(encoding=encoding))
    column = table.column("theme")
    names = [tidy_name(name) for name in column.spellings()]
    described = bool(table.find("description"))
    descriptions = table.column("description").spellings() if described else [""] * len(names)
    codebook: dict[str, str] = {}
    for row, (name, description) in enumerate(zip(names, descriptions, strict=True)):
        if not name and description:
            raise InputError(
                f"In the codebook {table.source}, row {row + 1} has a description but no "
                "theme. Give it a name, or delete it."
            )
        if name.casefold() in map(str.casefold, codebook):
            raise InputError(
                f"The codebook {table.source} has the theme {shown(name)} twice, again in "
                f"row {row + 1}. Join the two descriptions, or rename one."
            )
        if name:
            codebook[name] = description
    if not codebook:
        raise InputError(f"The codebook {table.source} has no themes.")
    themes = f"{counted(len(codebook), 'theme')} from {table.source} ({table.description})"
    return codebook, f"Read {themes}: {listed(codebook, 50)}."
