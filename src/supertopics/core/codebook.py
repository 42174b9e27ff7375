"""A theme is a definition, and a codebook is a list of them."""

from dataclasses import dataclass

from supertopics.core.state import Saved


@dataclass(frozen=True)
class Definition(Saved):
    """A neutral name, the line that decides which passages are about it, and a broader theme."""

    name: str
    description: str = ""
    parent: str = ""
