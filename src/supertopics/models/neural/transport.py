"""Entropy-regularised optimal transport (Eq. 7), with an implicit gradient.

Both of our problems have few rows, with given masses, and many columns of equal mass. The plan
is then softmax(potential - 20 · cost) down each column, and only the rows' potential is unknown.
"""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

# The published runs' kernel is exp(-20 C), solved to this L1 error, in at most this many steps.
SHARPNESS = 20.0
TOLERANCE = 0.005
_MAX_ITERATIONS = 1000
# Smaller entries change nothing, and their products would be denormal numbers, which are slow.
_SMALLEST = 1e-18

Solver = Callable[[Tensor, Tensor, Tensor, float], tuple[Tensor, Tensor, int]]


def sinkhorn(
    log_kernel: Tensor, masses: Tensor, potential: Tensor, tolerance: float
) -> tuple[Tensor, Tensor, int]:
    """Algorithm 1 from a given start. Returns columns that sum to 1, the potential and the steps.

    The scalings are absorbed into the potential whenever they grow, so nothing overflows.
    """
    targets = masses * log_kernel.shape[1]
    steps = 0
    while True:
        kernel = _columns(log_kernel, potential)
        row_scale = torch.ones_like(masses)
        while True:
            column_scale = (row_scale @ kernel).reciprocal_()
            reached = kernel @ column_scale
            error = float((row_scale * reached - targets).abs().sum()) / kernel.shape[1]
            # Written so that an error of NaN ends the loop too.
            if not error > tolerance or steps >= _MAX_ITERATIONS:
                plan = kernel.mul_(row_scale[:, None]).mul_(column_scale)
                return plan, potential + row_scale.log(), steps
            row_scale = targets / reached
            steps += 1
            if float(row_scale.max() / row_scale.min()) > 1e6:
                potential = potential + row_scale.log()
                break


def newton(
    log_kernel: Tensor, masses: Tensor, potential: Tensor, tolerance: float
) -> tuple[Tensor, Tensor, int]:
    """Damped Newton steps on the dual. From the last batch's potential, one is usually enough."""

    def dual(candidate: Tensor) -> float:
        return float(masses @ candidate - (log_kernel + candidate[:, None]).logsumexp(0).mean())

    for steps in range(_MAX_ITERATIONS):  # noqa: B007
        plan = _columns(log_kernel, potential)
        shortfall = masses - plan.mean(dim=1)
        error = float(shortfall.abs().sum())
        if not error > tolerance:
            break
        direction = _solve_curvature(plan, shortfall * plan.shape[1], damping=0.1 * error)
        start, length = dual(potential), 1.0
        while length > 1e-3 and dual(potential + length * direction) < start:
            length /= 2
        potential = potential + length * direction
    return plan, potential, steps


SOLVERS: dict[str, Solver] = {"sinkhorn": sinkhorn, "newton": newton}


class Transport(nn.Module):
    """Solves a problem whose cost drifts from batch to batch, each time from the last answer."""

    masses: Tensor
    potential: Tensor

    def __init__(self, masses: Tensor, solver: Solver, tolerance: float = TOLERANCE) -> None:
        super().__init__()
        self.solver, self.tolerance = solver, tolerance
        self.register_buffer("masses", masses)
        self.register_buffer("potential", torch.zeros_like(masses))

    def forward(self, cost: Tensor) -> Tensor:
        """The plan times the number of columns, so that each column sums to 1."""
        differentiable: Tensor = _ImplicitPlan.apply(cost, self.solve(cost))
        return differentiable

    @torch.no_grad()
    def solve(self, cost: Tensor) -> Tensor:
        """That plan, without a gradient."""
        plan, potential, _ = self.solver(
            cost * -SHARPNESS, self.masses, self.potential, self.tolerance
        )
        self.potential = potential - potential.mean()
        return plan


class _ImplicitPlan(torch.autograd.Function):
    """Differentiates the marginal constraints, so that no solver step needs to be kept."""

    @staticmethod
    def forward(ctx: Any, cost: Tensor, plan: Tensor) -> Tensor:
        ctx.save_for_backward(plan)
        return plan.view_as(plan)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, None]:
        (plan,) = ctx.saved_tensors
        weighted = upstream * plan
        rows, columns = plan_response(plan, weighted)
        return weighted.addcmul_(plan, rows[:, None] + columns, value=-1).mul_(-SHARPNESS), None


def plan_response(plan: Tensor, weighted: Tensor) -> tuple[Tensor, Tensor]:
    """The parts of a gradient G, by row and by column, that the marginals absorb.

    `weighted` is G × plan. The cost's gradient is then -20 × plan × (G - rows - columns).
    """
    column_sums = weighted.sum(dim=0)
    damping = 1e-4 if plan.dtype == torch.float32 else 1e-9
    rows = _solve_curvature(plan, weighted.sum(dim=1) - plan @ column_sums, damping)
    return rows, column_sums - rows @ plan


def column_softmax(logits: Tensor) -> Tensor:
    """In place, with a floor that keeps denormal numbers out."""
    logits.sub_(logits.amax(dim=0)).clamp_(min=math.log(_SMALLEST)).mul_(1 / math.log(2)).exp2_()
    return logits.mul_(logits.sum(dim=0).reciprocal_())


def _columns(log_kernel: Tensor, potential: Tensor) -> Tensor:
    return column_softmax(log_kernel + potential[:, None])


def _solve_curvature(plan: Tensor, right_side: Tensor, damping: float) -> Tensor:
    """Solve with the Jacobian of the row sums by the potential, a rows × rows Laplacian."""
    overlap = (plan @ plan.T).fill_diagonal_(0)
    diagonal = overlap.sum(dim=1) + damping * plan.shape[1] / plan.shape[0]
    solution: Tensor = torch.linalg.solve_ex(torch.diag(diagonal) - overlap, right_side).result
    return solution
