import numpy as np
import ot
import pytest
import torch

from supertopics.models.neural.transport import SHARPNESS, SOLVERS, TOLERANCE, Transport


def problem(rows=4, columns=11, scale=0.5, dtype=torch.float64):
    rng = np.random.default_rng(rows)
    cost = torch.tensor(scale * rng.random((rows, columns)), dtype=dtype)
    return cost, torch.tensor(rng.dirichlet([5] * rows), dtype=dtype)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("shape", [(4, 11), (2, 50), (9, 3), (1, 5)])
def test_the_plan_is_that_of_pot(solver, shape):
    cost, masses = problem(*shape)
    columns = np.full(shape[1], 1 / shape[1])
    expected = ot.sinkhorn(masses.numpy(), columns, cost.numpy(), 1 / SHARPNESS, stopThr=1e-13)
    plan = Transport(masses, SOLVERS[solver], tolerance=1e-9)(cost) / shape[1]
    np.testing.assert_allclose(plan, expected, atol=1e-7)


@pytest.mark.parametrize("solver", SOLVERS)
def test_the_gradient_matches_finite_differences(solver):
    cost, masses = problem(scale=0.3)
    transport = Transport(masses, SOLVERS[solver], tolerance=1e-12)
    assert torch.autograd.gradcheck(transport, cost.requires_grad_(), eps=1e-5, atol=1e-4)


@pytest.mark.parametrize("solver", SOLVERS)
def test_costs_that_would_underflow_the_kernel_still_meet_the_marginals(solver):
    cost, masses = problem(5, 40, scale=3, dtype=torch.float32)
    cost = (cost + torch.tensor([0, 10, 3, 30, 7.0])[:, None]).requires_grad_()
    plan = Transport(masses, SOLVERS[solver])(cost)
    (plan * cost).sum().backward()
    assert (plan.mean(dim=1) - masses).abs().sum() <= TOLERANCE * 1.01
    np.testing.assert_allclose(plan.detach().sum(dim=0), 1, atol=1e-5)
    assert cost.grad.isfinite().all()


def test_newton_needs_fewer_steps_than_sinkhorn_and_none_when_warm():
    cost, masses = problem(20, 50, scale=1.5)
    start = torch.zeros_like(masses)
    _, potential, newton_steps = SOLVERS["newton"](-SHARPNESS * cost, masses, start, 1e-4)
    assert newton_steps < SOLVERS["sinkhorn"](-SHARPNESS * cost, masses, start, 1e-4)[2] / 3
    assert SOLVERS["newton"](-SHARPNESS * cost, masses, potential, 1e-4)[2] == 0
