"""The `parents` of labels: checked, saved, and as the groups that a model can learn from."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from supertopics.core.arrays import Array, Counts
from supertopics.core.errors import InputError
from supertopics.core.labels import Hierarchy
from supertopics.core.state import SavedState

# The labels under each ancestor, at any level of the hierarchy.
Siblings = tuple[tuple[int, ...], ...]


def check_parents(classes: Array, parents: Any) -> dict[Any, list[Any]]:
    """Each label's ancestors, nearest first, from a dict of those or of single parents."""
    if parents is None:
        return {}
    if not isinstance(parents, Mapping):
        raise InputError(
            "parents must be a dict from each label to its parent, or to the list of its "
            f"ancestors; got a {type(parents).__name__}."
        )
    if parents and not set(parents) & set(classes.tolist()):
        raise InputError(
            f"parents names none of the labels: it has {next(iter(parents))!r}, where the labels "
            f"are such as {classes.tolist()[0]!r}."
        )
    return {label: ancestors for label, *ancestors in lineages(parents)}


def lineages(parents: Mapping[Any, Any]) -> list[list[Any]]:
    """Each label followed by its ancestors. As JSON's keys, numbers would turn into text."""
    return [
        [label, *line]
        if isinstance(line, Sequence) and not isinstance(line, str)
        else [label, line]
        for label, line in parents.items()
    ]


def saved_parents(state: SavedState, name: str) -> dict[Any, list[Any]]:
    """The inverse of `lineages`."""
    lines = state.value(name, list)
    if not all(isinstance(line, list) and line and isinstance(line[0], Hashable) for line in lines):
        raise state.damaged(name, "holds something other than labels and their ancestors")
    return {label: ancestors for label, *ancestors in lines}


def sibling_groups(classes: Array, parents: Any) -> Siblings:
    """A group of one label, or of all, says nothing, and is left out."""
    lines = check_parents(classes, parents)
    siblings = (
        tuple(np.flatnonzero(level.of_label == ancestor).tolist())
        for level in Hierarchy(classes, lines).levels
        for ancestor in range(len(level.names))
    )
    return tuple(dict.fromkeys(own for own in siblings if 1 < len(own) < len(classes)))


def membership(siblings: Siblings, n_labels: int) -> Counts:
    """Sparse (groups, labels) of 0 and 1."""
    labels = np.array([label for group in siblings for label in group], dtype=int)
    starts = np.cumsum([0, *map(len, siblings)])
    return sparse.csr_matrix((np.ones(len(labels)), labels, starts), (len(siblings), n_labels))
