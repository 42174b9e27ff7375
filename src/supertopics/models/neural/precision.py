"""The number type of the large matrix products, which is where a training step's time goes."""

from functools import cache
from typing import Any

import torch
from torch import Tensor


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
