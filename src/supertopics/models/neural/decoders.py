"""Decoders: how topics become word weights. LANTM works over any of them."""

from functools import cache, cached_property
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, softplus

from supertopics.core.internal import internal
from supertopics.models.neural.transport import (
    SHARPNESS,
    Transport,
    column_softmax,
    plan_response,
    sinkhorn,
)


class Decoder(nn.Module):
    """Subclass this, define `forward`, and pass the class as `LANTM(decoder=...)`.

    The words of a document with shares θ are drawn from softmax(batch_norm(θβ) + bias).

    Parameters
    ----------
    topic_vectors : (topics, dimensions) starting values of unit length
    word_vectors : (words, dimensions) starting values of unit length

    Attributes
    ----------
    topic_vectors, word_vectors : those two, as trained parameters
    """

    def __init__(self, topic_vectors: Tensor, word_vectors: Tensor) -> None:
        super().__init__()
        self.topic_vectors = nn.Parameter(topic_vectors.clone())
        self.word_vectors = nn.Parameter(word_vectors.clone())

    def forward(self) -> tuple[Tensor, Tensor | float]:
        """β as (topics, words), and a penalty to add to the loss."""
        raise NotImplementedError(f"{type(self).__name__} must define forward().")

    @internal
    def add_anchor_gradient(self, start: Tensor, weight: float) -> None:
        """That of `weight` times the word vectors' mean squared distance from their `start`."""
        vectors = getattr(self, "word_vectors", None)
        if vectors is not None and vectors.grad is not None:
            # In place, to spare three large arrays.
            pull = 2 * weight / len(vectors)
            vectors.grad.add_(vectors.detach(), alpha=pull).sub_(start, alpha=pull)

    def log_words(self, weights: Tensor) -> Tensor:
        """Log word weights from rows of β, or mixtures of them (Eq. 11). By default β is logits."""
        return torch.log_softmax(weights, dim=1)

    def topic_positions(self) -> Tensor:
        """(topics, dimensions), in the space where the labels are placed too."""
        return self.topic_vectors

    def label_cost(self, label_vectors: Tensor) -> Tensor:
        """(labels, topics): the transport cost of section 4.3.2."""
        return softplus(-label_vectors @ self.topic_positions().T)


class ETMDecoder(Decoder):
    """β = T Wᵀ (Dieng et al. 2020)."""

    def forward(self) -> tuple[Tensor, float]:
        return inner_products(self.topic_vectors, self.word_vectors), 0.0


class AnchoredETMDecoder(Decoder):
    """ETM whose word vectors stay where they start, but for an offset along each topic.

    β_kv = t_k · w_v + ‖t_k‖ d_kv. A word vector's gradient lies among the topics' directions
    anyway, so little is lost, and a step moves K numbers for each word, not its whole vector.
    """

    # Adam moves each of a vector's coordinates by its rate, and so the whole by many times that.
    _SPEED = 10.0

    def __init__(self, topic_vectors: Tensor, word_vectors: Tensor) -> None:
        nn.Module.__init__(self)
        self.topic_vectors = nn.Parameter(topic_vectors.clone())
        self.offsets = nn.Parameter(torch.zeros(len(topic_vectors), len(word_vectors)))
        self.register_buffer("word_vectors", word_vectors, persistent=False)

    @cached_property
    def _narrow_words(self) -> Tensor:
        return narrow(self.word_vectors.T).contiguous()

    def forward(self) -> tuple[Tensor, float]:
        topics = self.topic_vectors
        if self.training:
            products = (narrow(topics) @ self._narrow_words).to(topics.dtype)
        else:
            products = topics @ self.word_vectors.T
        lengths = torch.linalg.vector_norm(topics, dim=1, keepdim=True)
        return products + self.offsets * (lengths * self._SPEED), 0.0

    def add_anchor_gradient(self, start: Tensor, weight: float) -> None:
        """The offsets are the distance."""
        assert self.offsets.grad is not None
        pull = 2 * weight / len(start) * self._SPEED**2
        self.offsets.grad.add_(self.offsets.detach(), alpha=pull)


class ECRTMDecoder(Decoder):
    """Topics as centres of equally large clusters of words (Wu et al. 2023)."""

    # τ, as published.
    TEMPERATURE = 0.2

    def __init__(self, topic_vectors: Tensor, word_vectors: Tensor) -> None:
        super().__init__(topic_vectors, word_vectors)
        n_topics = len(topic_vectors)
        self.transport = Transport(topic_vectors.new_full((n_topics,), 1 / n_topics), sinkhorn)

    def forward(self) -> tuple[Tensor, Tensor]:
        """β, and the cost of transporting the topics to the words."""
        distances = squared_distances(self.topic_vectors, self.word_vectors)
        both: tuple[Tensor, Tensor] = _Clusters.apply(distances, self.transport, self.TEMPERATURE)
        return both

    def log_words(self, weights: Tensor) -> Tensor:
        """β holds probabilities."""
        return (weights + 1e-12).log()

    def label_cost(self, label_vectors: Tensor) -> Tensor:
        """Squared distances, as between topics and words."""
        return squared_distances(label_vectors, self.topic_vectors)


class ProdLDADecoder(Decoder):
    """β is a free matrix (Srivastava and Sutton 2017), whose rows also place the topics."""

    def __init__(self, topic_vectors: Tensor, word_vectors: Tensor) -> None:
        nn.Module.__init__(self)
        self.beta = nn.Parameter(topic_vectors @ word_vectors.T)

    def forward(self) -> tuple[Tensor, float]:
        return self.beta, 0.0

    def topic_positions(self) -> Tensor:
        """β's rows, centred and of unit length."""
        return normalize(self.beta - self.beta.mean(dim=0), dim=1)


DECODERS: dict[str, type[Decoder]] = {
    "etm": ETMDecoder,
    "ecrtm": ECRTMDecoder,
    "prodlda": ProdLDADecoder,
}


class _Clusters(torch.autograd.Function):
    """ECRTM's β and transport cost, whose two gradients are gathered in one array."""

    @staticmethod
    def forward(
        ctx: Any, distances: Tensor, transport: Transport, temperature: float
    ) -> tuple[Tensor, Tensor]:
        beta, plan = column_softmax(distances * (-1 / temperature)), transport.solve(distances)
        weighted = plan * distances
        ctx.save_for_backward(beta, plan, weighted)
        ctx.temperature = temperature
        return beta, weighted.sum() / distances.shape[1]

    @staticmethod
    def backward(ctx: Any, by_beta: Tensor, by_cost: Tensor) -> tuple[Tensor, None, None]:
        beta, plan, weighted = ctx.saved_tensors
        rows, columns = plan_response(plan, weighted)
        weight = float(by_cost) / beta.shape[1]
        # The plan's own term, and how the plan gives way: P (1 - 20 (C - rows - columns)).
        factor = SHARPNESS * weight
        gradient = ((factor * rows + weight)[:, None] + factor * columns).mul_(plan)
        gradient.sub_(weighted, alpha=factor)
        through = by_beta * beta
        gradient.sub_(through, alpha=1 / ctx.temperature)
        return gradient.addcmul_(beta, through.sum(dim=0), value=1 / ctx.temperature), None, None


class _SquaredDistances(torch.autograd.Function):
    """Its gradient takes one array the size of the word vectors, where autograd's takes several."""

    @staticmethod
    def forward(ctx: Any, left: Tensor, right: Tensor) -> Tensor:
        ctx.save_for_backward(left, right)
        lengths = left.square().sum(dim=1)[:, None] + torch.linalg.vector_norm(right, dim=1) ** 2
        # Never narrow, because the transport kernel would magnify rounding twentyfold.
        distances: Tensor = lengths.addmm_(left, right.T, alpha=-2)
        return distances

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, Tensor]:
        left, right = ctx.saved_tensors
        rounded = narrow(upstream)
        by_left = (rounded @ narrow(right)).to(left.dtype).mul_(-2)
        by_right = (rounded.T @ narrow(-2 * left)).to(right.dtype)
        return (
            by_left.addcmul_(left, upstream.sum(dim=1)[:, None], value=2),
            by_right.addcmul_(right, upstream.sum(dim=0)[:, None], value=2),
        )


def squared_distances(left: Tensor, right: Tensor) -> Tensor:
    """‖l - r‖² for all pairs of rows, from one matrix product."""
    distances: Tensor = _SquaredDistances.apply(left, right)
    return distances


@cache
def _cpu_multiplies_bfloat16() -> bool:
    # Emulated bfloat16 is far slower than float32.
    native = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return native and torch.backends.mkldnn.is_available()


def narrow(values: Tensor) -> Tensor:
    """`values` as bfloat16 where the processor multiplies those natively, else as they are.

    Only products whose rounding is far below the noise of a mini-batch use it. Parameters,
    batch statistics, transport plans and everything after training keep full precision.
    """
    if values.dtype == torch.float32 and values.is_cpu and _cpu_multiplies_bfloat16():
        return values.bfloat16()
    return values


class _InnerProducts(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, left: Tensor, right: Tensor) -> Tensor:
        ctx.factors = narrow(left), narrow(right)
        products: Tensor = ctx.factors[0] @ ctx.factors[1].T
        return products.to(left.dtype)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, Tensor]:
        left, right = ctx.factors
        rounded = narrow(upstream)
        return (rounded @ right).to(upstream.dtype), (rounded.T @ left).to(upstream.dtype)


def inner_products(left: Tensor, right: Tensor) -> Tensor:
    """left @ right.T. In training, its value and its gradient are narrow."""
    if not torch.is_grad_enabled():
        return left @ right.T
    products: Tensor = _InnerProducts.apply(left, right)
    return products
