import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from phase_retrieval.methods.best.resolutions import enlarge, resolutions
from phase_retrieval.problem.fourier import Magnitudes
from phase_retrieval.problem.measurement import clean_magnitudes

sides = st.integers(4, 130)


@given(sides, sides, st.integers(-1, 40), st.integers(-1, 40))
def test_each_adjoint_is_one(height, width, taller, wider):
    measured = Magnitudes(torch.ones(2 * height + taller, 2 * width + wider))
    generator = torch.Generator().manual_seed(0)
    for resolution in resolutions(measured, (height, width)):
        x, other = torch.randn(2, 1, *resolution.shape, generator=generator)
        spectrum = resolution.forward(other) * resolution.forward(x).abs()  # any spectrum of a real image
        left = ((resolution.forward(x).conj() * spectrum).real * resolution.copies).sum()
        assert abs(left - (x * resolution.adjoint(spectrum)).sum()) < 1e-4 * x.norm() * spectrum.norm()


@pytest.mark.parametrize("support", [(128, 128), (101, 150), (20, 300)])
def test_a_thumbnail_has_the_magnitudes_of_its_enlargement_at_every_resolution(support, image):
    shapes = [
        resolution.shape
        for resolution in resolutions(Magnitudes(torch.ones(2 * support[0], 2 * support[1])), support)
    ]
    assert len(shapes) > 1 and shapes[-1] == support
    thumbnail = image(*shapes[0])[None]
    measured = Magnitudes(clean_magnitudes(enlarge(thumbnail, support)[0]).float())
    for resolution in resolutions(measured, support):
        enlarged = enlarge(thumbnail, resolution.shape)
        assert enlarged.mean().item() == pytest.approx(thumbnail.mean().item(), rel=1e-4)
        torch.testing.assert_close(
            resolution.forward(enlarged).abs()[0], resolution.magnitudes, atol=0.02, rtol=1e-4
        )
