import math
from dataclasses import replace

import numpy as np
import pytest
import torch

from thz_dop.methods.optimisation import fit
from thz_dop.methods.optimisation.deep_prior import DeepPrior
from thz_dop.methods.optimisation.direct import Direct
from thz_dop.methods.optimisation.fit import Fit
from thz_dop.methods.optimisation.per_pixel import PerPixel
from thz_dop.methods.optimisation.physics import physics_guess
from thz_dop.methods.optimisation.quasi_newton import QuasiNewton
from thz_dop.networks.initialisation import initialised
from thz_dop.networks.unet import Architecture, UNet
from thz_dop.problem import progress
from thz_dop.problem.interface import Problem
from thz_dop.problem.model import Sampling, Scan

FLOOR = 357e-6
SMALL = {"channels": (8, 4, 4, 4), "skip": 16, "lr": 0.003}
ESTIMATORS = {
    "dop": lambda problem: DeepPrior(
        problem, initialised(UNet(2 * len(problem.data), 5, Architecture((8, 4, 4, 4), 16)), 0)
    ),
    "adamw": lambda problem: Direct(problem, physics_guess(problem)),
    "lbfgs": lambda problem: QuasiNewton(problem, physics_guess(problem)),
    "ppae": PerPixel,
}
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
every_method = pytest.mark.parametrize("method", ESTIMATORS)


def fit_of(method, scan, iterations, device="cpu"):
    return Fit(ESTIMATORS[method](Problem.of(scan, tv=1, device=device)), 0.003, iterations)


def last_maps(*arguments):
    return list(fit_of(*arguments).steps())[-1].maps


@pytest.mark.parametrize(("method", "lr", "iterations"), [("adamw", 0.01, 100), ("lbfgs", 0.1, 15)])
def test_direct_methods_reach_the_noise_floor(trial, method, lr, iterations):
    scores = trial(size=20, psnr_db=0, method=method, lr=lr, iterations=iterations).scores
    assert 0.7 * FLOOR < scores["loss"] < FLOOR
    assert scores["rmse_depth"] < 0.35


@pytest.mark.parametrize(("method", "lr"), [("dop", 0.02), ("ppae", 0.001)])
def test_networks_come_near_the_noise_floor(trial, patch_file, method, lr):
    scores = trial(**SMALL | {"lr": lr}, **patch_file, method=method, iterations=200).scores
    assert scores["best_loss"] < 2 * FLOOR


def test_curves_have_every_fifth_iteration_and_best_loss_covers_them_all(trial, patch_file, monkeypatch):
    given = patch_file | {"method": "adamw", "lr": 0.05, "iterations": 23}
    sparse = trial(**given)
    assert list(sparse.curves["loss"]) == list(sparse.curves["rmse_depth"]) == [0, 5, 10, 15, 20, 23]
    monkeypatch.setattr(fit, "REPORT_EVERY", 1)
    lowest = min(trial(**given).curves["loss"].values())
    assert sparse.scores["best_loss"] == lowest < min(sparse.curves["loss"].values())


@every_method
def test_a_resumed_trial_ends_exactly_as_an_unbroken_one(trial, patch_file, method, monkeypatch):
    def counted(self, now):
        ran.append(self.step)
        self.plateau.lowest.fill_(0)  # no progress, so the rate falls after the checkpoint
        advance(self, now)
        rates.append(self.plateau.lr.item())

    ran, rates, advance = [], [], Fit.advance
    monkeypatch.setattr(Fit, "advance", counted)
    monkeypatch.setattr(progress, "CHECKPOINT_SECONDS", 0)
    given = SMALL | patch_file | {"method": method, "iterations": 15, "tv": 1, "init": "random"}
    resumed = trial(**given, until=("loss", 5)).run()
    assert ran == list(range(15))
    assert rates[-1] < rates[5]
    unbroken = trial(**given)
    assert (resumed.scores, resumed.curves) == (unbroken.scores, unbroken.curves)
    np.testing.assert_array_equal(resumed.maps, unbroken.maps)


@every_method
def test_results_do_not_depend_on_units(scan, method):
    patch = replace(scan, data=scan.data[:, :6, :7])
    expected = last_maps(method, patch, 5)
    for units in (1e-30, 3e7):
        scaled = Scan(patch.data.astype(complex) * units, patch.sampling, patch.max_value * units)
        maps = last_maps(method, scaled, 5)
        np.testing.assert_allclose(maps.amplitude / units, expected.amplitude, rtol=1e-3)
        np.testing.assert_allclose(maps.depth, expected.depth, atol=0.02)


@every_method
def test_the_seed_draws_the_start(trial, patch_file, method):
    given = SMALL | patch_file | {"method": method, "init": "random", "iterations": 0}
    first, again, other = (trial(seed, **given).scores["loss"] for seed in (0, 0, 1))
    assert first == again != other


@every_method
def test_total_variation_smooths(trial, patch_file, method):
    given = SMALL | patch_file | {"method": method, "psnr_db": -10, "shot_noise": 0.1}
    given["iterations"] = 10 if method == "lbfgs" else 30
    rough, smooth = (trial(**given, tv=tv).maps for tv in (0, 300))
    assert np.abs(np.diff(smooth.amplitude)).mean() < 0.9 * np.abs(np.diff(rough.amplitude)).mean()


@every_method
@pytest.mark.parametrize("shape", [(2, 1, 1), (33, 1, 21), (91, 18, 2)])
def test_any_shape_is_fitted(scan, method, shape):
    cut = Scan(scan.data[tuple(map(slice, shape))], Sampling(scan.sampling.z[: shape[0]]), scan.max_value)
    maps = last_maps(method, cut, 2)
    assert np.shape(maps) == (4, *shape[1:])
    assert np.isfinite(maps).all()


@pytest.mark.parametrize(("method", "lr"), [("dop", 1e6), ("ppae", 1e6), ("lbfgs", 1e30), ("adamw", 1e300)])
def test_a_diverging_rate_ends_the_fit_early(trial, patch_file, method, lr):
    done = trial(**SMALL | {"lr": lr}, **patch_file, method=method, iterations=100)
    assert max(done.curves["loss"]) < 100
    assert math.isnan(done.scores["loss"])


@needs_cuda
@every_method
def test_cuda_agrees_with_the_cpu(scan, method):
    on_gpu, on_cpu = fit_of(method, scan, 3, "cuda"), fit_of(method, scan, 3)
    list(on_gpu.steps()), list(on_cpu.steps())
    assert on_gpu.evaluate().loss.item() == pytest.approx(on_cpu.evaluate().loss.item(), rel=0.05)


@needs_cuda
@pytest.mark.parametrize("method", ["dop", "adamw"])
def test_a_cuda_iteration_never_waits_for_the_host(scan, method):
    on_gpu = fit_of(method, scan, 10, "cuda")
    on_gpu.advance(on_gpu.evaluate())
    torch.cuda.set_sync_debug_mode("error")
    try:
        on_gpu.advance(on_gpu.evaluate())
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert on_gpu.lowest_loss.isfinite()
