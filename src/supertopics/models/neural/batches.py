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


class Batch:
    """The documents of one step, on the device of `like` and in its number type.

    Attributes
    ----------
    by_document : the counts
    rows : (non-zeros,) the document of each of their entries
    lengths : (documents,) tokens in each
    """

    def __init__(self, counts: Counts, like: Tensor) -> None:
        self._counts, self._like = counts, like
        rows = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
        lengths = np.bincount(rows, weights=counts.data, minlength=counts.shape[0])
        self.by_document = self._compressed(counts)
        self.rows = torch.as_tensor(rows, device=like.device)
        self.lengths = torch.as_tensor(lengths).to(like)

    def by_word(self) -> SparseRows:
        """The transposed counts."""
        return self._compressed(self._counts.tocsc())

    def _compressed(self, matrix: Counts) -> SparseRows:
        device = self._like.device
        return SparseRows(
            torch.as_tensor(matrix.indptr, dtype=torch.int64, device=device),
            torch.as_tensor(matrix.indices, dtype=torch.int64, device=device),
            torch.as_tensor(matrix.data).to(self._like),
        )
