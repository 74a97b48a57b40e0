from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import thz_plain
from thz_dop.methods.optimisation.estimator import Estimator
from thz_dop.methods.optimisation.unit_maps import from_maps
from thz_dop.problem.interface import Problem
from thz_dop.problem.model import Sampling, Scan
from thz_dop.problem.noise import simulate
from thz_dop.problem.scenes import true_maps


def assert_matches_plain(scan, u):
    fast, exact = u.clone().requires_grad_(), u.double().requires_grad_()
    data = torch.view_as_real(torch.from_numpy(scan.data)).movedim(-1, 0).double()
    z, omega, padding = torch.from_numpy(scan.sampling.z), scan.sampling.omega, scan.sampling.padding
    expected = thz_plain.loss(exact, data, z, omega, padding, scan.max_value) / scan.max_value**2
    loss = Estimator(Problem.of(scan)).pixel_loss(fast).mean()
    (loss + expected).backward()
    assert loss.item() == pytest.approx(expected.item(), rel=1e-5)
    for mine, plain in zip(fast.grad, exact.grad, strict=True):
        torch.testing.assert_close(mine.double(), plain, rtol=1e-3, atol=1e-4 * plain.abs().max() + 1e-9)


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.tuples(st.integers(2, 120), st.integers(1, 9), st.integers(1, 9)), st.sampled_from([1, -1, 0.5]))
def test_loss_and_gradient_match_the_plain_formula(shape, spacing):
    rng = np.random.default_rng(shape)
    data = 50 * (rng.normal(size=shape) + 1j * rng.normal(size=shape))
    scan = Scan(data, Sampling(7000 + spacing * np.arange(shape[0], dtype=float), 0.41, 7), 200)
    assert_matches_plain(scan, torch.from_numpy(rng.random((5, *shape[1:]), np.float32)))


@pytest.mark.parametrize("miss", [0, 1e-6, 1e-4, 1e-2, 0.12, 0.14])
def test_they_match_where_z_is_at_or_near_the_depth(miss):
    truth = true_maps("pcb", 30)  # more than one chunk
    scan = simulate(truth, psnr_db=0)
    scan = replace(scan, data=scan.data[:65], sampling=Sampling(scan.sampling.z[:65]))  # 64 steps: exact
    scan = replace(scan, data=np.tile(scan.data, 2))
    u = from_maps(truth._replace(depth=truth.depth.round() + miss), scan).repeat(1, 1, 2)
    assert miss or (u[1] * 64 % 1 == 0).all()
    assert_matches_plain(scan, u)


def test_they_match_at_zero_width(scan, truth):
    assert_matches_plain(scan, from_maps(truth._replace(width=0 * truth.width), scan))


def test_an_undefined_phase_has_a_gradient_that_leads_away(scan):
    u = torch.full((5, 19, 22), 0.5, requires_grad=True)
    Estimator(Problem.of(scan)).pixel_loss(u).sum().backward()
    assert u.grad.isfinite().all()
    assert u.grad[4].all()
