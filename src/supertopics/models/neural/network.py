"""One variational autoencoder for all the neural models: its batches, encoder and loss (Eq. 13)."""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, softplus

from supertopics.core.arrays import Array, Counts
from supertopics.models.neural.decoders import Decoder, inner_products, narrow
from supertopics.models.neural.fitted import BATCH_NORM_EPSILON
from supertopics.models.neural.recipe import Recipe
from supertopics.models.neural.supervision import LabelClassifier, LabelPrior, prior_logits
from supertopics.models.words.codebook import Seeds

# As in the published runs.
HIDDEN_UNITS = 200
# The learnt scales of μ and ln Σ start here, and their logarithms move at this many times the rate.
_FIRST_SCALES, _SCALE_SPEED = (0.5, 0.1), 5.0

# A topic's top words lie this many deviations above its mean: about one word in forty.
_PEAK_DEVIATIONS = 2
# Topics on neighbouring subjects share this much of their top words; twins share more.
_HARMLESS_COSINE = 0.4
# A seed token counts as this many, since the rest of its clause is likely on its theme too.
_SEED_WEIGHT = 3.0


@dataclass(frozen=True)
class SparseRows:
    """A matrix in compressed rows."""

    starts: Tensor
    columns: Tensor
    values: Tensor

    def times(self, dense: Tensor) -> Tensor:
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
        return self._compressed(self._counts.tocsc())

    def _compressed(self, matrix: Counts) -> SparseRows:
        device = self._like.device
        return SparseRows(
            torch.as_tensor(matrix.indptr, dtype=torch.int64, device=device),
            torch.as_tensor(matrix.indices, dtype=torch.int64, device=device),
            torch.as_tensor(matrix.data).to(self._like),
        )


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

    def __init__(
        self, n_inputs: int, n_topics: int, n_units: int | None = None, *, shallow: bool = False
    ) -> None:
        super().__init__()
        bound, n_units = n_inputs**-0.5, n_units or HIDDEN_UNITS
        self.weights = nn.Parameter(torch.empty(n_inputs, n_units).uniform_(-bound, bound))
        self.word_bias = nn.Parameter(torch.zeros(n_units))
        self.hidden = None if shallow else nn.Linear(n_units, n_units)
        self.heads = nn.Linear(n_units, 2 * n_topics, bias=False)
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
        return (self.log_scales * _SCALE_SPEED).exp()

    def first_layer(self, batch: Batch) -> Tensor:
        """counts @ word_weights."""
        return batch.by_document.times(self.basis) @ self.weights


class RectifiedEncoder(Encoder):
    """ETM's own: two layers of rectified units on the words' shares, and no batch norm."""

    def unnormalised(self, batch: Batch, kept: Tensor | None = None) -> Tensor:
        """μ and ln Σ side by side, before their bias."""
        assert self.hidden is not None
        units = (self.first_layer(batch) / batch.lengths[:, None] + self.word_bias).relu()
        units = (inner_products(units, self.hidden.weight) + self.hidden.bias).relu()
        heads: Tensor = self.heads(units)
        return heads

    def normalise(self, heads: Tensor) -> tuple[Tensor, Tensor]:
        """μ and ln Σ."""
        mean, log_variance = (heads + self.head_bias).chunk(2, dim=1)
        return mean, log_variance


# Each with the units of its own paper.
ENCODERS: dict[str, Callable[[int, int], Encoder]] = {
    "lantm": Encoder,
    "scholar": partial(Encoder, n_units=300, shallow=True),
    "etm": partial(RectifiedEncoder, n_units=800),
}


def divergence_from_prior(mean: Tensor, log_variance: Tensor) -> Tensor:
    """The KL term of Eq. 3, averaged over documents. ln λ shifts both sides, so it cancels."""
    # The Laplace approximation of Dirichlet(1) has mean 0 and this variance.
    prior_variance = 1 - 1 / max(mean.shape[1], 2)
    ratio = log_variance - math.log(prior_variance)
    return 0.5 * (ratio.exp() + mean.square() / prior_variance - 1 - ratio).sum(dim=1).mean()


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


@dataclass
class Losses:
    """The terms of Eq. 13 and of our additions, before their weights."""

    reconstruction: Tensor
    divergence: Tensor
    decoder_penalty: Tensor | float
    transport: Tensor | float = 0.0
    pseudo_documents: Tensor | float = 0.0
    classification: Tensor | float = 0.0
    overlap: Tensor | float = 0.0
    seed_words: Tensor | float = 0.0

    def total(self, recipe: Recipe) -> Tensor:
        """The weighted sum that training lowers."""
        return (
            self.reconstruction
            + self.divergence
            + self.classification
            + recipe.penalty_weight * self.decoder_penalty
            + recipe.transport_weight * self.transport
            + recipe.pseudo_document_weight * self.pseudo_documents
            + recipe.overlap_weight * self.overlap
            + _SEED_WEIGHT * self.seed_words
        )

    @torch.no_grad()
    def values(self) -> dict[str, float]:
        return {field.name: float(getattr(self, field.name)) for field in fields(self)}


class Network(nn.Module):
    """With a `prior` it is LANTM, with a `classifier` SCHOLAR, and with neither unsupervised."""

    def __init__(
        self,
        encoder: Encoder,
        decoder: Decoder,
        word_bias: Tensor,
        prior: LabelPrior | None = None,
        classifier: LabelClassifier | None = None,
        *,
        seeded: SeededTokens | None = None,
        penalise_overlap: bool = False,
    ) -> None:
        super().__init__()
        self.encoder, self.decoder = encoder, decoder
        self.word_bias = nn.Parameter(word_bias)
        self.prior, self.classifier, self.seeded = prior, classifier, seeded
        self.penalise_overlap = penalise_overlap

    def forward(
        self,
        batch: Batch,
        labels: Tensor,
        labelled: Tensor,
        noise: Tensor,
        kept: Tensor | None = None,
        normalised: bool = True,
    ) -> Losses:
        """`labels` is (documents, labels) of 0 and 1; `noise` is standard normal, one per topic.

        `normalised` says whether the decoder's batch norm applies.
        """
        mean, log_variance = self.encoder(batch, kept)
        beta, decoder_penalty = self.decoder()
        logits = mean + noise * (log_variance / 2).exp()
        transport: Tensor | float = 0.0
        pseudo_documents: Tensor | float = 0.0
        if self.prior is not None:
            label_topic, transport, pseudo_documents = self.prior(self.decoder, beta)
            logits = logits + prior_logits(labels, label_topic)  # Eq. 6
        theta = torch.softmax(logits, dim=1)
        rebuild = reconstruction_loss if normalised else plain_reconstruction_loss
        return Losses(
            rebuild(theta, beta, self.word_bias, batch),
            divergence_from_prior(mean, log_variance),
            decoder_penalty,
            transport,
            pseudo_documents,
            0.0 if self.classifier is None else self.classifier(theta, labels, labelled),
            overlap(beta) if self.penalise_overlap else 0.0,
            0.0 if self.seeded is None else self.seeded(batch, logits),
        )


def overlap(beta: Tensor) -> Tensor:
    """A penalty that grows once two topics' top words are too much alike."""
    with torch.no_grad():
        centre = beta.mean(dim=1, keepdim=True)
        spread = torch.linalg.vector_norm(beta - centre, dim=1, keepdim=True) / beta.shape[1] ** 0.5
    peaks = (beta - (centre + _PEAK_DEVIATIONS * spread)).relu_()
    products = inner_products(peaks, peaks)
    scales = products.diagonal().clamp(min=1e-12).rsqrt()
    excess = (products * scales * scales[:, None] - _HARMLESS_COSINE).relu().triu(diagonal=1)
    # Without twins there is no gradient to work out.
    return 2 * excess.square().sum() / len(beta) if excess.any() else beta.new_zeros(())


def reconstruction_loss(theta: Tensor, beta: Tensor, bias: Tensor, batch: Batch) -> Tensor:
    """The mean over documents of -xᵀ log softmax(batch_norm(θβ) + bias)."""
    loss: Tensor = _Reconstruction.apply(theta - theta.mean(dim=0), beta, bias, batch)
    return loss


def plain_reconstruction_loss(theta: Tensor, beta: Tensor, bias: Tensor, batch: Batch) -> Tensor:
    """The same without the batch norm."""
    counts = batch.by_document
    matched = (counts.times(beta.T.contiguous()) * theta).sum() + counts.values @ bias[
        counts.columns
    ]
    normalisers = (inner_products(theta, beta.T) + bias).logsumexp(dim=1)
    return (batch.lengths @ normalisers - matched) / len(theta)


class _Reconstruction(torch.autograd.Function):
    """Word v's variance over the batch is β_vᵀ Cov(θ) β_v, so the batch norm folds into β."""

    @staticmethod
    def forward(ctx: Any, centred: Tensor, beta: Tensor, bias: Tensor, batch: Batch) -> Tensor:
        n_documents, n_words = len(centred), beta.shape[1]
        spread = (centred.T @ centred / n_documents) @ beta
        scale = ((beta * spread).sum(dim=0).clamp_(min=0) + BATCH_NORM_EPSILON).rsqrt_()
        scaled = beta * scale
        weights = narrow(torch.cat([scaled, (bias - bias.mean())[None]]))
        inputs = torch.cat([centred, centred.new_ones(n_documents, 1)], dim=1)
        residual = torch.softmax(narrow(inputs) @ weights, dim=1)

        counts = batch.by_document.values
        observed = batch.rows * n_words + batch.by_document.columns
        probabilities = residual.view(-1)[observed].to(counts.dtype)
        loss = -(counts * probabilities.clamp(min=1e-35).log()).sum() / n_documents
        # The logits' gradient is length × (p - x / length); the lengths join the small factors.
        errors = probabilities - counts / batch.lengths[batch.rows]
        residual.view(-1)[observed] = errors.to(residual.dtype)
        ctx.kept = inputs, weights, residual, scaled, scale, spread, batch.lengths
        return loss

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        inputs, weights, residual, scaled, scale, spread, lengths = ctx.kept
        n_documents, dtype = len(inputs), inputs.dtype
        row_weights = (lengths * (upstream / n_documents))[:, None]
        by_weight = (narrow(inputs * row_weights).T @ residual).to(dtype)
        by_scaled, by_bias = by_weight[:-1], by_weight[-1]
        by_centred = (residual @ weights[:-1].T).to(dtype) * row_weights
        # What reaches θ and β through each word's variance.
        radial = (by_scaled * scaled).sum(dim=0)
        by_covariance = (narrow(scaled * radial) @ weights[:-1].T).to(dtype)
        by_centred -= inputs[:, :-1] @ by_covariance / n_documents
        by_beta = by_scaled.addcmul_(spread, radial * scale, value=-1).mul_(scale)
        return by_centred, by_beta, by_bias, None
