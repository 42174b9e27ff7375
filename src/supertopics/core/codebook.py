"""A theme is a definition, and a codebook is a list of them."""

from collections.abc import Sequence
from dataclasses import dataclass

from supertopics.core.state import Saved


@dataclass(frozen=True)
class Definition(Saved):
    """A neutral name, the line that decides which passages are about it, and a broader theme."""

    name: str
    description: str = ""
    parent: str = ""


def lineage(name: str, codebook: Sequence[Definition]) -> list[str]:
    """The theme and its ancestors, nearest first. It stops short of going round in a circle."""
    parents, line = {entry.name: entry.parent for entry in codebook}, [name]
    while (parent := parents.get(line[-1])) and parent not in line:
        line.append(parent)
    return line


def themes_to_code(codebook: Sequence[Definition]) -> dict[str, str]:
    """Each one's description by its name, as an estimator takes them. A parent is not coded."""
    parents = {entry.parent for entry in codebook}
    return {entry.name: entry.description for entry in codebook if entry.name not in parents}
