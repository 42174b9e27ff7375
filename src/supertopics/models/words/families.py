"""The families of labels that a model can learn from."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from supertopics.core.arrays import Array, Counts
from supertopics.core.errors import InputError
from supertopics.core.hierarchy import Hierarchy

# The labels in each family, at any level of the tree.
Families = tuple[tuple[int, ...], ...]


def find_families(classes: Array, parents: Any) -> Families:
    """A family of one label, or of all, says nothing, and is left out."""
    if parents is None:
        return ()
    if not isinstance(parents, Mapping):
        raise InputError(
            "parents must be a dict from each label to its parent, or to the list of its "
            f"ancestors; got a {type(parents).__name__}."
        )
    lines = {
        label: line if isinstance(line, Sequence) and not isinstance(line, str) else [line]
        for label, line in parents.items()
    }
    if lines and not set(lines) & set(classes.tolist()):
        raise InputError(
            f"parents names none of the labels: it has {next(iter(lines))!r}, where the labels "
            f"are such as {classes.tolist()[0]!r}."
        )
    families = (
        tuple(np.flatnonzero(level.of_label == family).tolist())
        for level in Hierarchy(classes, lines).levels
        for family in range(len(level.names))
    )
    return tuple(dict.fromkeys(own for own in families if 1 < len(own) < len(classes)))


def membership(families: Families, n_labels: int) -> Counts:
    """Sparse (families, labels) of 0 and 1."""
    labels = np.array([label for family in families for label in family], dtype=int)
    starts = np.cumsum([0, *map(len, families)])
    return sparse.csr_matrix((np.ones(len(labels)), labels, starts), (len(families), n_labels))
