"""How a codebook's seed words hold their topics."""

import numpy as np
import torch
from torch import Tensor, nn

from supertopics.core.arrays import Array
from supertopics.models.neural.batches import Batch
from supertopics.models.words.codebook import Seeds


def seed_table(seed_words: Seeds, n_words: int) -> Array:
    """(words, seeded topics) of 0 and 1."""
    table = np.zeros((n_words, len(seed_words)), dtype=np.float32)
    for topic, words in enumerate(seed_words):
        table[list(words), topic] = 1
    return table


class SeededTokens(nn.Module):
    """A seed word's tokens are taken to be drawn from its topic, which θ must then allow."""

    table: Tensor

    def __init__(self, table: Array) -> None:
        super().__init__()
        self.register_buffer("table", torch.tensor(table))

    def forward(self, batch: Batch, logits: Tensor) -> Tensor:
        """The mean over documents of -Σ ln θ_k, over their seed tokens."""
        seeded = batch.by_document.times(self.table)
        return -(seeded * torch.log_softmax(logits, dim=1)[:, : seeded.shape[1]]).sum(dim=1).mean()
