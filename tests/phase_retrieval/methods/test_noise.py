import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from phase_retrieval.methods.noise import estimate_alpha, expected_magnitudes, noise_variance
from phase_retrieval.problem.fourier import mirrored
from phase_retrieval.problem.measurement import clean_magnitudes, measure


@given(alpha=st.floats(0.01, 10), seed=st.integers(0, 1000))
def test_alpha_is_found_even_where_the_two_halves_were_averaged(alpha, seed, image):
    y, _ = measure(image(96, 128, seed), alpha, seed)
    assert estimate_alpha(y, (96, 128)) == pytest.approx(alpha, rel=0.1)
    assert estimate_alpha((y + mirrored(y)) / 2, (96, 128)) == pytest.approx(alpha, rel=0.3)


def test_the_noises_variance_needs_no_truth():
    noise = torch.randn(128, 128, generator=torch.Generator().manual_seed(0))
    assert noise_variance(50 + 1.5 * noise).item() == pytest.approx(1.5**2, rel=0.05)


def test_photon_counts_have_an_alpha_too(image):
    clean, per_photon = clean_magnitudes(image(96, 96)).square(), 4.0
    y = (torch.poisson(clean / per_photon, torch.Generator().manual_seed(0)) * per_photon).sqrt().float()
    assert estimate_alpha(y, (96, 96)) == pytest.approx(per_photon**0.5, rel=0.1)


def test_clean_magnitudes_are_left_alone(image):
    y, _ = measure(image(), 0, 0)
    assert estimate_alpha(y, (32, 32)) < 1e-3
    torch.testing.assert_close(expected_magnitudes(y, 0), y, atol=1e-3, rtol=1e-5)


def test_faint_magnitudes_come_out_nearer_than_the_plain_mean(image):
    truth = image(96, 96) / 4
    y, clean = measure(truth, 3, 0)[0], clean_magnitudes(truth).float()
    assert torch.dist(expected_magnitudes(y, 3), clean) < 0.95 * torch.dist((y + mirrored(y)) / 2, clean)
