import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st

from phase_retrieval.problem.patterns import read_pattern


def magnitudes(image, shape):
    return np.abs(np.fft.fft2(image.astype(float), shape, norm="ortho")) / 2


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    shape=st.tuples(st.integers(16, 41), st.integers(16, 41)),
    shift=st.sampled_from(
        [np.asarray, np.fft.fftshift, np.fft.ifftshift, lambda y: np.fft.fftshift(y)[::-1, ::-1]]
    ),
    exponent=st.integers(-60, 60),
    intensities=st.booleans(),
    suffix=st.sampled_from([".npy", ".TIF"]),
)
def test_any_layout_and_scale_reads_the_same(
    picture, tmp_path_factory, shape, shift, exponent, intensities, suffix
):
    support = ((shape[0] + 1) // 2, (shape[1] + 1) // 2)
    y = magnitudes(picture(*support), shape) * 10.0**exponent
    path = tmp_path_factory.mktemp("y") / f"y{suffix}"
    (np.save if suffix == ".npy" else tifffile.imwrite)(path, shift(y) ** (1 + intensities))
    measurement = read_pattern(path, intensities, None)
    assert measurement.support == support
    np.testing.assert_allclose(measurement.y.double().numpy() * measurement.unit, y, atol=1e-6 * y.max())


def test_integer_counts_and_negative_intensities(picture, tmp_path):
    counts = (magnitudes(picture(), (64, 64)) ** 2).astype(np.int32) - 3
    tifffile.imwrite(tmp_path / "y.tif", np.fft.fftshift(counts))
    measurement = read_pattern(tmp_path / "y.tif", True, (30, 20))
    assert measurement.support == (30, 20)
    np.testing.assert_allclose(measurement.y * measurement.unit, np.sqrt(counts.clip(0)), rtol=1e-5)


def with_sample(value):
    return lambda y: np.where(np.arange(y.size).reshape(y.shape) == 70, value, y)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (with_sample(np.nan), "1 NaN or infinite"),
        (with_sample(np.inf), "1 NaN or infinite"),
        (with_sample(-2), "must not be negative, got -2"),
        (np.zeros_like, "positive signal"),
        (np.ravel, r"2-D.*\(4096,\)"),
        (lambda y: y[:4], "sides from 8"),
        (lambda y: y + 0j, "real magnitudes, got complex128"),
        (lambda y: y.astype(object), "cannot read"),
        (lambda y: np.roll(y, (9, 20), (0, 1)), r"brightest at \(9, 20\)"),
    ],
)
def test_bad_measurements_are_refused_by_name(spoil, message, picture, tmp_path):
    np.save(tmp_path / "bad.npy", spoil(magnitudes(picture(), (64, 64))))
    with pytest.raises(ValueError, match=message) as error:
        read_pattern(tmp_path / "bad.npy", False, None)
    assert "bad.npy" in str(error.value)


def test_a_support_must_leave_room_for_padding(picture, tmp_path):
    np.save(tmp_path / "y.npy", magnitudes(picture(), (64, 64)))
    with pytest.raises(ValueError, match="got 64×10"):
        read_pattern(tmp_path / "y.npy", False, (64, 10))
