from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from thz_dop.methods.best import windows
from thz_dop.methods.best.solve import Tuning, solve
from thz_dop.methods.best.whitening import whiten
from thz_dop.problem.loss import to_baseband
from thz_dop.problem.model import Maps, Sampling, Scan, profiles, rmse
from thz_dop.problem.noise import add_noise, simulate
from thz_dop.problem.scenes import true_maps

few = settings(derandomize=True, max_examples=6, deadline=None)


def best(scan, device="cpu"):
    return solve(scan, Tuning(), device)


def errors(maps, truth):
    """Amplitude, depth, width and phase."""
    return np.array(list(rmse(maps, truth).values()))


def pixelwise_bound(truth, psnr_db):
    """The Cramér-Rao RMSE of amplitude, depth and phase for a pixel alone; band-limited noise, padding 9."""
    deviation = 2000 * np.sqrt(10 ** (-psnr_db / 10) / 2800 * 9 * truth.width)
    phase = deviation / truth.amplitude
    return np.sqrt(np.mean(np.square([deviation, phase * 3**0.5 / (np.pi * truth.width), phase]), (1, 2)))


def crop(scene, rows, columns, seed=0):
    return Maps(*(values[rows, columns] for values in true_maps(scene, 64, seed)))


@settings(few, max_examples=12)
@given(
    st.tuples(st.integers(1, 9), st.integers(1, 9)),
    st.integers(40, 130),
    st.sampled_from([(9, 1), (4, -0.5), (2, 1), (12, 3)]),
    st.floats(-3, 3),
)
def test_a_scan_without_noise_is_fitted_exactly_however_rough(shape, nz, grid, omega):
    (padding, spacing), rng = grid, np.random.default_rng([*shape, nz])
    sampling = Sampling(7000 + spacing * np.arange(nz, dtype=float), omega, padding)
    limits = [(0.2, 1), (sampling.z.min(), sampling.z.max()), (0.4 / padding, 1 / padding), (-3, 3)]
    truth = Maps(*(rng.uniform(*limit, shape) for limit in limits))
    data = profiles(truth, sampling)
    found = best(Scan(data, sampling, np.abs(data).max()))
    np.testing.assert_array_less(errors(found, truth), [1e-4, 1e-3, 1e-4, 1e-4])


@pytest.mark.parametrize("psnr_db", [-20, 0])
@pytest.mark.parametrize(
    "truth",
    [
        crop("usaf", slice(32), slice(30, 64)),
        crop("object", slice(32), slice(64)),
        crop("pcb", slice(32), slice(32)),
    ],
    ids=["thin bars", "curves", "steps"],
)
def test_errors_are_under_half_of_what_a_pixel_alone_allows(truth, psnr_db):
    found = errors(best(simulate(truth, psnr_db, seed=1)), truth)
    np.testing.assert_array_less(found[[0, 1, 3]], pixelwise_bound(truth, psnr_db) / 2)


def test_a_steep_slope_with_its_phase_tied_to_depth_is_smoothed():
    x, y = np.indices((24, 24))
    depth = 6270 + 1.5 * x + 0.4 * y
    truth = Maps(np.full(x.shape, 2000.0), depth, np.full(x.shape, 0.08), 0.7 * depth)
    found = errors(best(simulate(truth, 0)), truth)
    np.testing.assert_array_less(found[[0, 1, 3]], pixelwise_bound(truth, 0) / 3)


@pytest.mark.parametrize(("gap_amplitude", "step"), [(800.0, 14), (500.0, 0)])
def test_faint_gaps_between_bright_bars_keep_their_depth_and_are_not_dropouts(gap_amplitude, step):
    bars = np.indices((24, 24))[1] // 2 % 2 == 0
    truth = Maps(
        np.where(bars, 2000, gap_amplitude), 6295.0 + step * bars, np.full(bars.shape, 0.1), bars / 2
    )
    found = errors(best(simulate(truth, -20)), truth)
    np.testing.assert_array_less(found[:2], pixelwise_bound(truth, -20)[:2] / 2)


@pytest.mark.parametrize("psnr_db", [None, 0, -10])
def test_shot_noise_is_replaced_by_the_surface(psnr_db):
    truth = crop("pcb", slice(8, 40), slice(14, 46))
    amplitude, depth, *_ = errors(best(simulate(truth, psnr_db, shot_noise=0.1)), truth)
    assert amplitude < 100  # a fit that follows the outliers has 350
    assert depth < 0.6  # and 8


def test_lone_pixels_are_kept_where_there_is_no_shot_noise():
    truth = crop("pcb", slice(32), slice(32))
    truth.depth[4, 20] += 20
    assert best(simulate(truth, 0)).depth[4, 20] == pytest.approx(truth.depth[4, 20], abs=1)


@pytest.mark.parametrize(("psnr_db", "white"), [(-10, 0), (20, 0), (None, 300), (0, 20)])
def test_whitened_noise_has_a_variance_of_one(truth, psnr_db, white):
    clean = simulate(truth)
    noise = np.random.default_rng(0).normal(0, white, (*clean.data.shape, 2)) @ [1, 1j]
    noisy = add_noise(replace(clean, data=clean.data + noise), psnr_db, 0, 0)
    noisy.data[:, :11] = 0  # masked pixels must not lower the estimate
    h, pulses = whiten(to_baseband(replace(noisy, max_value=clean.max_value)).h, noisy.sampling)
    residual = (h - (to_baseband(clean).h @ pulses.basis).transpose(0, 1))[11 * 22 :]
    np.testing.assert_allclose(residual[..., -10:].var((0, 1)), 1, atol=0.3)


@few
@given(st.floats(-20, 20), st.floats(-3, 3), st.floats(-1e4, 1e4))
def test_units_phase_and_origin_carry_through(exponent, angle, shift):
    scan, units = simulate(crop("object", slice(12), slice(20, 34)), -5), 10**exponent
    sampling = replace(scan.sampling, z=scan.sampling.z + shift)
    factor = units * np.exp(1j * (angle - sampling.omega * shift))
    moved = best(Scan(scan.data.astype(complex) * factor, sampling, scan.max_value * units))
    back = Maps(moved.amplitude / units, moved.depth - shift, moved.width, moved.phase - angle)
    np.testing.assert_array_less(errors(back, best(scan)), [1, 0.01, 1e-4, 0.002])


@pytest.mark.parametrize("turn", [np.flipud, np.fliplr, np.transpose])
def test_no_direction_is_favoured(turn):
    truth = crop("random", slice(20, 36), slice(20, 38), seed=101)
    scan = simulate(truth, -10)
    turned = best(replace(scan, data=np.stack([turn(plane) for plane in scan.data])))
    found = best(scan)
    np.testing.assert_array_less(errors(Maps(*map(turn, turned)), found), errors(found, truth) / 4)


def test_a_second_run_is_identical_and_bands_change_nothing(scan, monkeypatch):
    found = best(scan)
    np.testing.assert_array_equal(best(scan), found)
    monkeypatch.setitem(windows.BAND_SAMPLES, "cpu", 4000)
    np.testing.assert_array_less(errors(best(scan), found), [0.1, 1e-3, 1e-5, 1e-4])


@pytest.mark.parametrize("shape", [(2, 1, 1), (3, 2, 2), (33, 1, 21), (91, 18, 2)])
def test_any_shape_gives_maps_within_their_bounds(scan, shape):
    z = scan.sampling.z[44 - shape[0] // 2 :][: shape[0]] if shape[0] < 91 else scan.sampling.z
    data = scan.data[(z - 6255).astype(int), : shape[1], : shape[2]]
    found = best(Scan(data, Sampling(z), scan.max_value))
    assert np.shape(found) == (4, *shape[1:])
    assert np.isfinite(found).all()
    assert z[0] <= found.depth.min() <= found.depth.max() <= z[-1]


def test_a_scan_of_nothing_has_no_amplitude():
    found = best(Scan(np.zeros((91, 2, 3), complex), Sampling(), 1))
    assert np.isfinite(found).all()
    assert not found.amplitude.any()


def test_it_ignores_the_seed_and_the_rate_and_reads_its_own_settings(trial):
    given = {"size": 12, "psnr_db": -10, "method": "best"}
    first = trial(**given)
    assert list(first.curves["loss"]) == [0]
    assert trial(seed=1, lr=1, iterations=7, **given).scores == first.scores
    for name in ("smoothing", "edge_threshold", "cohesion"):
        assert trial(**given, **{name: 0.1}).scores["loss"] < first.scores["loss"]


@pytest.mark.parametrize("method", ["dop", "adamw", "lbfgs"])
def test_other_methods_start_from_it_with_its_settings(trial, method):
    given = {"size": 12, "psnr_db": 0, "smoothing": 1, "network": "unet", "lr": 0.003}
    start = trial(method=method, init="best", iterations=0, **given)
    np.testing.assert_array_less(
        errors(start.maps, trial(method="best", **given).maps), [5, 1e-3, 1e-5, 1e-4]
    )
    moved = trial(method=method, init="best", iterations=5, **given)
    assert moved.scores["loss"] != start.scores["loss"]
    assert moved.scores["rmse_depth"] < 0.5


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_agrees_with_the_cpu(scan, truth):
    found = best(scan)
    np.testing.assert_array_less(errors(best(scan, "cuda"), found), errors(found, truth) / 4)
