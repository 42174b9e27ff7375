"""Rows of a sparse count matrix as the tensors that a training step needs."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from supertopics.core.arrays import Counts


@dataclass(frozen=True)
class SparseRows:
    """A matrix in compressed rows."""

    starts: Tensor
    columns: Tensor
    values: Tensor

    def times(self, dense: Tensor) -> Tensor:
        """This matrix times `dense`."""
        return embedding_bag(
            self.columns,
            dense,
            self.starts,
            mode="sum",
            per_sample_weights=self.values,
            include_last_offset=True,
        )


@dataclass(frozen=True)
class Batch:
    """The documents of one step.

    Attributes
    ----------
    by_document, by_word : the counts, and their transpose
    rows : (non-zeros,) the document of each entry of `by_document`
    lengths : (documents,) tokens in each
    """

    by_document: SparseRows
    by_word: SparseRows
    rows: Tensor
    lengths: Tensor

    @classmethod
    def of(cls, counts: Counts, like: Tensor) -> "Batch":
        """Put `counts` on the device of `like`, in its number type."""

        def compressed(matrix: Counts) -> SparseRows:
            return SparseRows(
                torch.as_tensor(matrix.indptr, dtype=torch.int64, device=like.device),
                torch.as_tensor(matrix.indices, dtype=torch.int64, device=like.device),
                torch.as_tensor(matrix.data).to(like),
            )

        rows = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
        lengths = np.bincount(rows, weights=counts.data, minlength=counts.shape[0])
        return cls(
            compressed(counts),
            compressed(counts.tocsc()),
            torch.as_tensor(rows, device=like.device),
            torch.as_tensor(lengths).to(like),
        )
