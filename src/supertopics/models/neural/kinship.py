"""How labels borrow from their families."""

import numpy as np
import torch
from torch import Tensor, nn

from supertopics.core.arrays import Array
from supertopics.models.words.families import Families, membership

# A label of this many documents takes as much from its family as from itself.
_FAMILY_DOCUMENTS = 5
# However large a label, its documents may use its siblings' topics this much.
_LEAST_BORROWED = 0.05


class Kinship(nn.Module):
    """Mixes each label's row of a table with the mean row of its families.

    Parameters
    ----------
    sizes : (labels,) each one's number of documents
    """

    means: Tensor
    borrowed: Tensor

    def __init__(self, families: Families, sizes: Array) -> None:
        super().__init__()
        members = membership(families, len(sizes)).toarray()
        means = members / members.sum(axis=1, keepdims=True)
        # Of a label's families, the smaller are its nearer kin, and count for more.
        nearness = means / np.maximum(means.sum(axis=0), 1e-12)
        share = np.maximum(_FAMILY_DOCUMENTS / (_FAMILY_DOCUMENTS + sizes), _LEAST_BORROWED)
        self.register_buffer("means", torch.tensor(means, dtype=torch.float32))
        self.register_buffer("borrowed", torch.tensor((nearness * share).T, dtype=torch.float32))

    def forward(self, by_label: Tensor) -> Tensor:
        """(labels, anything)."""
        kept = 1 - self.borrowed.sum(dim=1, keepdim=True)
        return kept * by_label + self.borrowed @ (self.means @ by_label)
