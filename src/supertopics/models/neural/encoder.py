"""The inference network: word counts to a Gaussian over topic logits."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from supertopics.models.neural.batches import Batch
from supertopics.models.neural.fitted import BATCH_NORM_EPSILON

# As in the published runs.
HIDDEN_UNITS = 200


class _SparseLayer(torch.autograd.Function):
    """counts @ weight, whose gradient is the same sparse product with the transpose."""

    @staticmethod
    def forward(ctx: Any, weight: Tensor, batch: Batch) -> Tensor:
        ctx.batch = batch
        return batch.by_document.times(weight.detach())

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, None]:
        return ctx.batch.by_word.times(upstream.contiguous()), None


class Encoder(nn.Module):
    """Two softplus layers, then μ and ln Σ, each batch-normalised with its scale fixed at 1."""

    def __init__(self, n_words: int, n_topics: int) -> None:
        super().__init__()
        bound = n_words**-0.5
        self.word_weights = nn.Parameter(torch.empty(n_words, HIDDEN_UNITS).uniform_(-bound, bound))
        self.word_bias = nn.Parameter(torch.zeros(HIDDEN_UNITS))
        self.hidden = nn.Linear(HIDDEN_UNITS, HIDDEN_UNITS)
        self.heads = nn.Linear(HIDDEN_UNITS, 2 * n_topics, bias=False)
        self.head_bias = nn.Parameter(torch.zeros(2 * n_topics))

    def unnormalised(self, batch: Batch) -> Tensor:
        """μ and ln Σ side by side, before their batch norm."""
        first = softplus(_SparseLayer.apply(self.word_weights, batch) + self.word_bias)
        heads: Tensor = self.heads(softplus(self.hidden(first)))
        return heads

    def normalise(self, heads: Tensor) -> tuple[Tensor, Tensor]:
        """μ and ln Σ, normalised over the rows of `heads`."""
        centred = heads - heads.mean(dim=0)
        scale = (centred.square().mean(dim=0) + BATCH_NORM_EPSILON).rsqrt()
        mean, log_variance = (centred * scale + self.head_bias).chunk(2, dim=1)
        return mean, log_variance

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """μ and ln Σ, each (documents, topics)."""
        return self.normalise(self.unnormalised(batch))


def divergence_from_prior(mean: Tensor, log_variance: Tensor) -> Tensor:
    """The KL term of Eq. 3, averaged over documents. ln λ shifts both sides, so it cancels."""
    # The Laplace approximation of Dirichlet(1) has mean 0 and this variance.
    prior_variance = 1 - 1 / max(mean.shape[1], 2)
    ratio = log_variance - torch.tensor(prior_variance, dtype=torch.float64).log().item()
    return 0.5 * (ratio.exp() + mean.square() / prior_variance - 1 - ratio).sum(dim=1).mean()
