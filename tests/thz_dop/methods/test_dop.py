from pathlib import Path

import numpy as np
import pytest
import torch

from harness import InputError
from thz_dop.methods.optimisation import deep_prior
from thz_dop.methods.optimisation.deep_prior import DeepPrior, network_dtype
from thz_dop.methods.optimisation.fit import Fit
from thz_dop.networks.unet import Architecture, UNet
from thz_dop.problem import progress
from thz_dop.problem.interface import Problem

OWN = Path(__file__).with_name("own_networks.py")
SCENE = {"size": 18, "psnr_db": 0}


@pytest.mark.parametrize("name", ["net", "Spectral"])
def test_an_ordinary_module_learns_and_follows_the_trials_seed(trial, name):
    first, again, other = (trial(seed, network=f"{OWN}:{name}", iterations=10, **SCENE) for seed in (0, 0, 1))
    assert first.scores == again.scores != other.scores
    assert first.scores["loss"] < first.curves["loss"][0]


def test_a_networks_own_parameter_reaches_it(trial):
    shallow, deep = (trial(network=f"{OWN}:net", depth=depth, iterations=0, **SCENE) for depth in (1, 2))
    assert shallow.scores != deep.scores


def test_a_network_with_dropout_resumes_exactly(trial, monkeypatch):
    monkeypatch.setattr(progress, "CHECKPOINT_SECONDS", 0)
    given = SCENE | {"network": f"{OWN}:net", "iterations": 10}
    assert trial(**given, until=("loss", 5)).run().scores == trial(**given).scores


def test_a_shipped_unet_in_a_users_file_gives_its_numbers_on_the_fast_path_and_off_it(trial):
    given = {"size": 40, "psnr_db": 0, "iterations": 1, "lr": 1e-4}
    shipped = trial(network="unet", **given)
    assert trial(network=f"{OWN}:same", **given).scores == shipped.scores
    assert trial(network=f"{OWN}:wrapped", **given).scores == pytest.approx(shipped.scores, rel=1e-3)


def test_an_ordinary_module_begins_at_a_given_start(trial):
    started = trial(network=f"{OWN}:Spectral", init="best", iterations=0, **SCENE)
    np.testing.assert_allclose(started.maps.depth, trial(method="best", **SCENE).maps.depth, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("shrinks", r"must return .* height and width, \(1, 5, 18, 18\); got \(1, 5, 16, 16\)"),
        ("four", r"must return out_channels maps .* got \(1, 4, 18, 18\)"),
        ("pair", "must return one tensor of real numbers, got a tuple"),
        ("empty", "must have weights to optimise"),
        ("forgets", "must be a torch.nn.Module, got a NoneType"),
    ],
)
def test_a_wrong_network_is_named_with_the_rule(trial, name, message):
    with pytest.raises(InputError, match=f"the network {name} {message}"):
        trial(network=f"{OWN}:{name}", **SCENE)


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


@pytest.mark.parametrize(("threshold", "precise"), [(1e-9, False), (1.0, True)])
def test_a_small_loss_is_refined_in_float32_even_after_a_restore(scan, monkeypatch, threshold, precise):
    monkeypatch.setattr(deep_prior, "PRECISE_BELOW", threshold)
    networks = [UNet(182, 5, Architecture((8, 4, 4, 4), 16)) for _ in range(2)]
    fit, resumed = (Fit(DeepPrior(Problem.of(scan), network), 0.003, 1) for network in networks)
    list(fit.steps())
    resumed.load(fit.save())
    resumed.estimator.dtype = torch.bfloat16
    assert resumed.estimator().equal(fit.estimator()) == precise
