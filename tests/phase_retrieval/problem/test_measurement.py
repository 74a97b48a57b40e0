import numpy as np
import pytest
import torch

from phase_retrieval.problem.measurement import clean_magnitudes, measure


def test_the_scale_is_the_plain_transform_over_1024_at_256(image):
    truth = image(256, 256)
    expected = np.abs(np.fft.fft2(truth.double().numpy(), (512, 512))) / 1024
    np.testing.assert_allclose(clean_magnitudes(truth), expected, atol=1e-9)


def test_noise_in_the_intensity_has_deviation_alpha_times_the_magnitude(image):
    truth = image(128, 128)
    z, (y, snr_db) = clean_magnitudes(truth), measure(truth, alpha=3, seed=0)
    error, unclipped = y.double() ** 2 - z**2, z > 15
    assert (error / z)[unclipped].std().item() == pytest.approx(3, rel=0.03)
    assert snr_db == pytest.approx(10 * np.log10((z**2).norm().item() / error.norm().item()), abs=1e-3)


def test_the_seed_alone_fixes_the_noise(image):
    first, again, other = (measure(image(), 3, seed)[0] for seed in (1, 1, 2))
    assert torch.equal(first, again)
    assert not torch.equal(first, other)
