"""The inference network: word counts to a Gaussian over topic logits."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from supertopics.models.neural.batches import Batch
from supertopics.models.neural.fitted import BATCH_NORM_EPSILON

# As in the published runs.
HIDDEN_UNITS = 200
# The learnt scales of μ and ln Σ start here, and their logarithms move at this many times the rate.
_FIRST_SCALES, _SCALE_SPEED = (0.5, 0.1), 5.0


class _SparseLayer(torch.autograd.Function):
    """counts @ weight, whose gradient is the same sparse product with the transpose."""

    @staticmethod
    def forward(ctx: Any, weight: Tensor, batch: Batch) -> Tensor:
        ctx.batch = batch
        return batch.by_document.times(weight.detach())

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, None]:
        return ctx.batch.by_word().times(upstream.contiguous()), None


class Encoder(nn.Module):
    """Two softplus layers, then μ and ln Σ, each batch-normalised with its scale fixed at 1.

    A `shallow` one lacks the second layer.
    """

    def __init__(self, n_inputs: int, n_topics: int, *, shallow: bool = False) -> None:
        super().__init__()
        bound = n_inputs**-0.5
        self.weights = nn.Parameter(torch.empty(n_inputs, HIDDEN_UNITS).uniform_(-bound, bound))
        self.word_bias = nn.Parameter(torch.zeros(HIDDEN_UNITS))
        self.hidden = None if shallow else nn.Linear(HIDDEN_UNITS, HIDDEN_UNITS)
        self.heads = nn.Linear(HIDDEN_UNITS, 2 * n_topics, bias=False)
        self.head_bias = nn.Parameter(torch.zeros(2 * n_topics))

    def word_weights(self) -> Tensor:
        """(words, units): the first layer, as it acts on counts."""
        return self.weights

    def head_scales(self) -> Tensor:
        """The standard deviations that μ and ln Σ are given."""
        return torch.ones_like(self.head_bias)

    def first_layer(self, batch: Batch) -> Tensor:
        """counts @ word_weights."""
        summed: Tensor = _SparseLayer.apply(self.weights, batch)
        return summed

    def unnormalised(self, batch: Batch, kept: Tensor | None = None) -> Tensor:
        """μ and ln Σ side by side, before their batch norm. `kept` is a mask for dropout."""
        units = softplus(self.first_layer(batch) + self.word_bias)
        if self.hidden is not None:
            units = softplus(self.hidden(units))
        heads: Tensor = self.heads(units if kept is None else units * kept)
        return heads

    def normalise(self, heads: Tensor) -> tuple[Tensor, Tensor]:
        """μ and ln Σ, normalised over the rows of `heads`."""
        scales, bias = self.head_scales(), self.head_bias
        normalised = torch.batch_norm(
            heads, scales, bias, None, None, True, 0.0, BATCH_NORM_EPSILON, False
        )
        mean, log_variance = normalised.chunk(2, dim=1)
        return mean, log_variance

    def forward(self, batch: Batch, kept: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """μ and ln Σ, each (documents, topics)."""
        return self.normalise(self.unnormalised(batch, kept))


class CompactEncoder(Encoder):
    """Reads a document as the sum of its words' rows in a fixed `basis`, (words, dimensions).

    A step then moves no weight for each word. The scales of μ and ln Σ are learnt: at 1, every
    topic's logit would have to vary as much as the prior does, however little a text says of it.
    """

    basis: Tensor

    def __init__(self, basis: Tensor, n_topics: int) -> None:
        super().__init__(basis.shape[1], n_topics)
        self.register_buffer("basis", basis, persistent=False)
        scales = torch.tensor(_FIRST_SCALES).repeat_interleave(n_topics)
        self.log_scales = nn.Parameter(scales.log() / _SCALE_SPEED)

    def word_weights(self) -> Tensor:
        """(words, units)."""
        return self.basis @ self.weights

    def head_scales(self) -> Tensor:
        """As learnt."""
        return (self.log_scales * _SCALE_SPEED).exp()

    def first_layer(self, batch: Batch) -> Tensor:
        """counts @ word_weights."""
        return batch.by_document.times(self.basis) @ self.weights


def divergence_from_prior(mean: Tensor, log_variance: Tensor) -> Tensor:
    """The KL term of Eq. 3, averaged over documents. ln λ shifts both sides, so it cancels."""
    # The Laplace approximation of Dirichlet(1) has mean 0 and this variance.
    prior_variance = 1 - 1 / max(mean.shape[1], 2)
    ratio = log_variance - math.log(prior_variance)
    return 0.5 * (ratio.exp() + mean.square() / prior_variance - 1 - ratio).sum(dim=1).mean()
