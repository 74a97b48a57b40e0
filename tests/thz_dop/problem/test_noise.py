import numpy as np
import pytest

from thz_dop.problem.interface import Problem
from thz_dop.problem.model import Sampling
from thz_dop.problem.noise import add_noise, receiver_noise, simulate
from thz_dop.problem.scenes import true_maps
from thz_dop.problem.scoring import Scorer


@pytest.mark.parametrize(("psnr_db", "expected"), [(-20, 35714), (-10, 3571), (0, 357.1), (10, 35.71)])
def test_loss_at_the_true_maps(psnr_db, expected):
    truth = true_maps("usaf", 64)
    scan = simulate(truth, psnr_db)
    loss = Scorer(Problem.of(scan), 2000, None).scores(truth)["loss"]
    assert loss * 1e6 == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize("sampling", [Sampling(), Sampling(np.arange(300.0, 100, -2), 0.7, 4)])
def test_noise_is_correlated_as_a_sinc_on_the_carrier(sampling):
    noise = receiver_noise(sampling, (20000,), 0, np.random.default_rng(0))
    lag = sampling.z[:, None] - sampling.z
    expected = np.sinc(lag / sampling.padding) * np.exp(-1j * sampling.omega * lag)
    np.testing.assert_allclose(noise @ noise.conj().T * 1400 / 20000, expected, atol=0.035)


def test_shot_noise_replaces_its_share_of_pixels_and_no_others(scan):
    before = scan.data.copy()
    shot = add_noise(scan, None, 0.1, seed=0)
    assert (shot.data != before).any(axis=0).sum() == round(0.1 * 19 * 22)
    assert 10 < (shot.data == 0).all(axis=0).sum() < 32  # about half are dropouts
    np.testing.assert_array_equal(scan.data, before)


def test_the_seed_alone_fixes_the_noise(truth):
    first, again, other = (simulate(truth, 0, 0.1, seed).data for seed in (0, 0, 1))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
