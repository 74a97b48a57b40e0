import math
from dataclasses import replace

import numpy as np
import pytest
import torch

from thz_dop.fit import Fit
from thz_dop.methods import METHODS, Settings, network_dtype
from thz_dop.model import Maps, Sampling, Scan, profiles, rmse
from thz_dop.noise import simulate
from thz_dop.unet import Architecture

FLOOR = 357e-6
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
every_method = pytest.mark.parametrize("method", [name for name in METHODS if name != "best"])


def quick(method, **changes):
    small = Settings(method, Architecture((8, 4, 4, 4), 16), lr=0.003, iterations=10)
    return replace(small, **changes)


def last(scan, settings, device="cpu"):
    return list(Fit(scan, settings, device))[-1]


@pytest.fixture
def patch(scan):
    return replace(scan, data=scan.data[:, :6, :7])


@pytest.mark.parametrize(("method", "lr", "iterations"), [("adamw", 0.01, 100), ("lbfgs", 0.1, 15)])
def test_direct_methods_reach_the_noise_floor(scan, truth, method, lr, iterations):
    estimate = last(scan, quick(method, lr=lr, iterations=iterations))
    assert 0.7 * FLOOR < estimate.loss < FLOOR
    assert rmse(estimate.maps, truth)["rmse_depth"] < 0.35


@pytest.mark.parametrize(("method", "lr"), [("dop", 0.02), ("ppae", 0.001)])
def test_networks_come_near_the_noise_floor(patch, method, lr):
    assert last(patch, quick(method, lr=lr, iterations=200)).best_loss < 2 * FLOOR


@every_method
def test_the_reported_loss_is_that_of_the_reported_maps(patch, method):
    estimates = list(Fit(patch, quick(method, iterations=7, tv=1)))
    assert [estimate.step for estimate in estimates] == [0, 5, 7]
    for estimate in estimates:
        error = np.abs(profiles(estimate.maps, patch.sampling) - patch.data) ** 2 / 2 / patch.peak**2
        np.testing.assert_allclose(estimate.pixel_loss, error.mean(axis=0), rtol=1e-3)
        assert estimate.loss == pytest.approx(error.mean(), rel=1e-4)
        assert estimate.best_loss <= estimate.loss < estimate.regularized_loss


@every_method
def test_a_restored_fit_ends_exactly_as_an_unbroken_one(patch, method):
    settings = quick(method, iterations=20, tv=1, init="random")
    fit, resumed = Fit(patch, settings), Fit(patch, settings)
    fit.plateau.best.fill_(0)  # no progress from here on, so the rate falls after the checkpoint
    for estimate in fit:
        if estimate.step == 5:
            resumed.load(fit.save())
    *_, again = resumed
    assert resumed.plateau.lr < settings.lr
    np.testing.assert_array_equal(again.maps, estimate.maps)
    assert again.best_loss == estimate.best_loss


@every_method
@pytest.mark.parametrize("units", [1e-30, 3e7])
def test_results_do_not_depend_on_units(patch, method, units):
    scaled = Scan(
        patch.data.astype(complex) * units, patch.sampling, patch.max_value * units, patch.peak * units
    )
    one, other = (last(scan, quick(method, tv=1, iterations=5)) for scan in (patch, scaled))
    assert other.regularized_loss == pytest.approx(one.regularized_loss, rel=1e-4)
    np.testing.assert_allclose(other.maps.amplitude / units, one.maps.amplitude, rtol=1e-3)


@every_method
def test_the_seed_draws_the_start(patch, method):
    first, again, other = (last(patch, quick(method, init="random", iterations=1, seed=s)) for s in (0, 0, 1))
    assert first.loss == again.loss != other.loss


@every_method
def test_total_variation_smooths(truth, method):
    scan = simulate(Maps(*(values[:6, :7] for values in truth)), psnr_db=-10, shot_noise=0.1)
    rough, smooth = (last(scan, quick(method, tv=tv, iterations=30)).maps for tv in (0, 300))
    assert np.abs(np.diff(smooth.amplitude)).mean() < 0.9 * np.abs(np.diff(rough.amplitude)).mean()


@every_method
@pytest.mark.parametrize("shape", [(2, 1, 1), (33, 1, 21), (91, 18, 2)])
def test_any_shape_is_fitted(scan, method, shape):
    data = scan.data[tuple(map(slice, shape))]
    cut = Scan(data, Sampling(scan.sampling.z[: shape[0]]), scan.max_value, scan.peak)
    estimate = last(cut, quick(method, iterations=2, tv=1))
    assert estimate.maps.depth.shape == shape[1:]
    assert math.isfinite(estimate.regularized_loss)


@pytest.mark.parametrize(("method", "lr"), [("dop", 1e6), ("ppae", 1e6), ("lbfgs", 1e30), ("adamw", 1e300)])
def test_a_diverging_rate_ends_the_fit_early(patch, method, lr):
    estimate = last(patch, quick(method, lr=lr, iterations=100))
    assert estimate.step < 100
    assert not math.isfinite(estimate.loss)
    assert math.isfinite(estimate.best_loss)


@pytest.mark.parametrize(
    ("native", "precision", "pixels", "expected"),
    [
        (True, "auto", 64**2, torch.bfloat16),
        (False, "auto", 64**2, torch.float32),
        (True, "float32", 64**2, torch.float32),
        (True, "auto", 32**2, torch.float32),
    ],
)
def test_bfloat16_only_where_the_hardware_has_it(monkeypatch, native, precision, pixels, expected):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: native)
    assert network_dtype(precision, torch.device("cpu"), pixels) == expected


@pytest.mark.parametrize(("peak", "precise"), [(2000, False), (1e6, True)])
def test_a_small_loss_is_refined_in_float32_even_after_a_restore(scan, peak, precise):
    scan = replace(scan, peak=peak)  # the loss is divided by peak²
    fit, resumed = (Fit(scan, quick("dop", iterations=1)) for _ in range(2))
    list(fit)
    resumed.load(fit.save())
    resumed.method.dtype = torch.bfloat16
    assert resumed.method().equal(fit.method()) == precise


@needs_cuda
@every_method
def test_cuda_agrees_with_the_cpu(scan, method):
    settings = quick(method, iterations=3, tv=1, precision="float32")
    assert last(scan, settings, "cuda").loss == pytest.approx(last(scan, settings).loss, rel=0.05)


@needs_cuda
@pytest.mark.parametrize("method", ["dop", "adamw"])
def test_a_cuda_iteration_never_waits_for_the_host(scan, method):
    fit = Fit(scan, quick(method, tv=1), "cuda")
    fit.advance(fit.evaluate())
    torch.cuda.set_sync_debug_mode("error")
    try:
        fit.advance(fit.evaluate())
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert fit.best.isfinite()
