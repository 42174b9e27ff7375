"""Adam without `torch.optim.Optimizer`, whose first use imports PyTorch's whole compiler."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim.adam import adam

# PyTorch's defaults, which the published runs kept.
_SETTINGS = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "weight_decay": 0.0}


class Adam:
    """`state` has each parameter's two moments and its count of steps, changed in place."""

    def __init__(self, parameters: Iterable[Tensor]) -> None:
        self.parameters = list(parameters)
        self.state = [
            (torch.zeros_like(weights), torch.zeros_like(weights), weights.new_zeros(()))
            for weights in self.parameters
        ]

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """Move the parameters that have a gradient, and drop it."""
        moving = [
            (weights, weights.grad, *state)
            for weights, state in zip(self.parameters, self.state, strict=True)
            if weights.grad is not None
        ]
        parameters, gradients, means, squares, steps = map(list, zip(*moving, strict=True))
        options = _SETTINGS | {"lr": rate, "fused": True, "amsgrad": False, "maximize": False}
        adam(parameters, gradients, means, squares, [], steps, **options)  # type: ignore[arg-type]
        for weights in parameters:
            weights.grad = None

    def state_dict(self) -> dict[str, Tensor]:
        """The state itself, not a copy, under flat names."""
        return {
            f"{index}:{part}": value
            for index, state in enumerate(self.state)
            for part, value in enumerate(state)
        }

    def load_state_dict(self, saved: dict[str, Tensor]) -> None:
        """What `state_dict` gave."""
        for name, value in self.state_dict().items():
            value.copy_(saved[name])
