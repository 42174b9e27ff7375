"""The reconstruction term of Eq. 3 and its gradient, with one documents × words array."""

from typing import Any

import torch
from torch import Tensor

from supertopics.models.neural.batches import Batch
from supertopics.models.neural.fitted import BATCH_NORM_EPSILON
from supertopics.models.neural.precision import narrow


def reconstruction_loss(theta: Tensor, beta: Tensor, bias: Tensor, batch: Batch) -> Tensor:
    """The mean over documents of -xᵀ log softmax(batch_norm(θβ) + bias)."""
    loss: Tensor = _Reconstruction.apply(theta - theta.mean(dim=0), beta, bias, batch)
    return loss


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
