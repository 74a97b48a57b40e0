import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from hio_textbook import textbook_hio, textbook_residual
from phase_retrieval.pipeline.hio import hio
from phase_retrieval.problem.fourier import Magnitudes, PaddedFourier
from phase_retrieval.problem.measurement import measure

quick = settings(max_examples=30, derandomize=True, deadline=None)
sides, padding, seeds = st.integers(2, 20), st.integers(1, 21), st.integers(0, 2**32)


@quick
@given(sides, sides, padding, padding, st.floats(0.1, 1.5), st.integers(0, 12), seeds)
def test_agrees_with_the_textbook_on_any_shape(h, w, below, beside, beta, iterations, seed):
    rng = np.random.default_rng(seed)
    y, starts = rng.random((h + below, w + beside)), rng.random((2, h, w))
    magnitudes = Magnitudes(torch.from_numpy(y))
    images = hio(magnitudes, torch.from_numpy(starts), iterations, beta)
    for start, image, residual in zip(starts, images.numpy(), magnitudes.residual(images), strict=True):
        np.testing.assert_allclose(image, textbook_hio(y, start, iterations, beta), atol=1e-7)
        assert residual.item() == pytest.approx(textbook_residual(y, image))


def test_float32_agrees_with_the_textbook_at_the_protocols_size(image):
    y, _ = measure(image(256, 256), alpha=3, seed=0)
    start = image(256, 256, seed=1)
    expected = textbook_hio(y.double().numpy(), start.double().numpy(), 4, 0.9)
    error = hio(Magnitudes(y), start[None], 4, 0.9)[0].numpy() - expected
    assert np.linalg.norm(error) < 1e-3 * np.linalg.norm(expected)


@quick
@given(sides, sides, padding, padding, seeds)
def test_the_adjoint_inverts_the_transform(h, w, below, beside, seed):
    images = torch.from_numpy(np.random.default_rng(seed).random((2, h, w)))
    padded = torch.Size([h + below, w + beside])
    fourier = PaddedFourier(images, padded)
    spectrum = fourier.forward()
    torch.testing.assert_close(spectrum.mT, torch.fft.rfft2(images, padded))
    torch.testing.assert_close(fourier.adjoint(spectrum) / padded.numel(), images)


def test_the_truth_stays_a_fixed_point_over_a_long_run(image):
    truth = image()
    y, _ = measure(truth, alpha=0, seed=0)
    assert (hio(Magnitudes(y), truth[None], 1000, 0.9) - truth).abs().max() < 0.1


def test_a_vanishing_spectrum_stays_finite_and_the_start_is_untouched(image):
    y, _ = measure(image(), alpha=3, seed=0)
    flat = torch.ones(1, 32, 32)
    assert hio(Magnitudes(y), flat, 5, 0.9).isfinite().all()
    assert (flat == 1).all()
