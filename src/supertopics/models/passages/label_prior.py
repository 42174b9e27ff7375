"""How a text's labels shift its prior over the themes, and how a tree ties labels together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from supertopics.core.arrays import Array, Counts
from supertopics.core.errors import InputError
from supertopics.core.labels import Hierarchy
from supertopics.models.passages.vectors import membership

# A label's prior is its own passages' themes, plus so many passages drawn from its parent's.
_BORROWED_PASSAGES = 1.0
# The spread of an ancestor's weights, as a part of that of a label's own.
_ANCESTOR_SCALE = 0.3


@dataclass(frozen=True)
class LabelPrior:
    """
    Attributes
    ----------
    levels : for each level of the tree, nearest first, its sparse (families, labels)
    power : how many times a label's evidence counts against that of the embedding
    """

    n_labels: int
    levels: tuple[Counts, ...]
    power: float = 1.0

    @classmethod
    def of(cls, classes: Array, parents: Mapping[Any, Sequence[Any]] | None) -> Self:
        """Without `parents`, every label hangs from the root."""
        if parents is not None and not (
            isinstance(parents, Mapping)
            and all(isinstance(line, list | tuple) for line in parents.values())
        ):
            raise InputError(
                "parents must map each label to the list of its ancestors, nearest first, as in "
                "{'refund': ['billing', 'money']}."
            )
        levels = Hierarchy(classes, parents).levels if parents else []
        return cls(len(classes), tuple(membership(f.of_label, len(f.names)) for f in levels))

    def shifts(self, by_label: Array, weights: Array) -> Array:
        """(labels, components) each label's prior, less the corpus's `weights`.

        It is a chain of Dirichlet posteriors from the root down, so siblings share themes.
        """
        counts, priors = by_label.T, weights[None, :]
        for pooled in [*(level.T @ (level @ counts) for level in reversed(self.levels)), counts]:
            totals = pooled.sum(axis=1, keepdims=True) + _BORROWED_PASSAGES
            priors = (pooled + _BORROWED_PASSAGES * priors) / totals
        priors = weights * (priors / weights) ** self.power
        priors /= priors.sum(axis=1, keepdims=True)
        return np.ascontiguousarray(priors - weights, dtype=np.float32)

    def lineage(self) -> Counts:
        """Sparse (nodes, labels): how much of each node's weights a label takes."""
        own = sparse.identity(self.n_labels, dtype=np.float32)
        ancestors = [_ANCESTOR_SCALE * level for level in self.levels]
        return sparse.vstack([own, *ancestors], format="csr", dtype=np.float32)
