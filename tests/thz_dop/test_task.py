import csv
import math
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import h5py
import numpy as np
import psutil
import pytest
import torch

from harness import InputError
from harness.sweep.plan import Plan
from harness.task.definition import conditions_of
from harness.task.sources import sources_of
from thz_dop.files.scans import read_maps
from thz_dop.problem import progress
from thz_dop.problem.model import rmse
from thz_dop.task import ThzParams

SWEEPS = Path(__file__).parents[2] / "search_spaces"
METHODS = {name: f"thz_dop.methods.{name}" for name in ("dop", "adamw", "lbfgs", "ppae")}
METHODS["best"] = "thz_dop.methods.best.method"


@pytest.fixture
def plan(tmp_path):
    return lambda *arguments, sweep="thz_dop": Plan.load(sweep, arguments, tmp_path / "out")


def configurations(plan):
    return [plan.configuration(point.given).params for point in plan.cells]


def test_a_files_maps_are_written_as_they_were_scored(trial, patch_file):
    done = trial(**patch_file, method="adamw", iterations=60)
    assert 200e-6 < done.scores["best_loss"] <= done.scores["loss"] < 357e-6
    truth = read_maps(patch_file["truth"], (6, 7))
    for name in ("maps.npz", "maps.mat"):
        assert rmse(read_maps(done.files / name, (6, 7)), truth).items() <= done.scores.items()


def test_noise_is_added_to_a_file_and_no_rmse_is_invented(trial, patch_file):
    scores = trial(scan=patch_file["scan"], psnr_db=-10, noise_seed=1, method="adamw", iterations=30).scores
    assert set(scores) == {"loss", "best_loss", "regularized_loss"}
    assert 2800e-6 < scores["loss"] < 3900e-6


def test_seeds_share_one_noisy_scan_and_a_random_scene_follows_its_own_seed_or_else_the_trials(trial):
    def scores(seed, scene_seed):
        given = {"scene": "random", "size": 8, "psnr_db": 0, "shot_noise": 0.1}
        return trial(seed, scene_seed=scene_seed, method="adamw", iterations=0, **given).scores

    assert scores(0, 3) == scores(1, 3) == scores(3, None) != scores(0, None)


@pytest.fixture
def folders(tmp_path, patch_file):
    """The same scan under four names, of which two differ only in a character that no curve's name takes."""
    for kind, source in patch_file.items():
        for name in ("=a", "_a", "b", "day2/b"):
            (tmp_path / kind / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / kind / f"{name}.npz").write_bytes(source.read_bytes())
    return {kind: tmp_path / kind for kind in patch_file} | {
        "psnr_db": -5,
        "method": "adamw",
        "iterations": 10,
    }


def table_of(done):
    with (done.files / "per_scan.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def test_a_folder_gives_means_a_table_and_outputs_for_each_scan(trial, folders):
    done = trial(**folders)
    rows = table_of(done)
    assert [next(iter(row.values())) for row in rows] == ["'=a", "_a", "b", "day2/b"]
    for name, mean in done.metrics.items():
        assert mean == pytest.approx(np.mean([float(row[name]) for row in rows]))
    assert len({row["loss"] for row in rows}) == 4  # each has its own noise
    assert len(list(done.files.rglob("maps.npz"))) == len(list(done.files.rglob("maps.png"))) == 4
    assert list(done.curves["b/rmse_depth"]) == [0, 5, 10]
    assert list(done.curves["loss"]) == [1, 2, 3, 4]
    assert done.curves["loss"][4] == done.metrics["loss"]

    (folders["scan"] / "=a.npz").unlink()
    fewer = table_of(trial(**folders | {"truth": None}))
    assert [row["loss"] for row in fewer] == [row["loss"] for row in rows[1:]]
    assert "rmse_depth" not in fewer[0]


@pytest.mark.parametrize("until", [("b/loss", 5), ("loss", 2)])
def test_a_folder_resumes_where_it_was_and_no_scan_takes_anothers_state(trial, folders, monkeypatch, until):
    unbroken = trial(**folders)
    monkeypatch.setattr(progress, "CHECKPOINT_SECONDS", 0)
    resumed = trial(**folders, until=until)
    (folders["scan"] / "=a.npz").write_text("done with, so never read again")
    resumed.run()
    assert resumed.scores == unbroken.scores
    assert resumed.curves["b/loss"] == unbroken.curves["b/loss"]


def test_one_diverged_scan_diverges_the_trial_and_the_others_keep_their_results(trial, folders):
    def mine(problem):
        return dict.fromkeys(["amplitude", "depth", "width", "phase"], np.full((6, 7), next(values)))

    values = iter([1, math.nan, 1, 1])
    done = trial(**folders | {"method": mine})
    assert math.isnan(done.metrics["loss"])
    assert len(list(done.files.rglob("maps.png"))) == 3


def test_a_damaged_file_of_a_folder_is_refused_before_any_trial(plan, folders):
    (folders["truth"] / "b.npz").write_bytes(b"PK")
    with pytest.raises(InputError, match=r"b\.npz is truncated"):
        plan(f"scan={folders['scan']}", f"truth={folders['truth']}")


def test_what_poses_the_problem_is_a_condition():
    assert set(ThzParams.model_fields) - set(conditions_of(ThzParams)) == {"tv", "method"}


def test_a_parameter_multiplies_only_the_methods_that_take_it(plan):
    rows = configurations(plan("method=dop,adamw,ppae,best", "init=physics,random,best", "smoothing=1,2"))
    assert [(row["method"], row.get("init"), row.get("smoothing"), row.get("lr")) for row in rows] == [
        ("dop", "random", None, 0.01),
        ("dop", "best", 1, 0.01),
        ("dop", "best", 2, 0.01),
        ("adamw", "physics", None, 0.01),
        ("adamw", "random", None, 0.01),
        ("adamw", "best", 1, 0.01),
        ("adamw", "best", 2, 0.01),
        ("ppae", None, None, 0.001),
        ("best", None, 1, None),
        ("best", None, 2, None),
    ]


@pytest.mark.parametrize(
    ("edited", "rerun"),
    [
        ("methods/best/planes.py", {"best"}),
        ("methods/adamw.py", {"adamw"}),
        ("methods/optimisation/quasi_newton.py", {"lbfgs"}),
        ("methods/optimisation/deep_prior.py", {"dop"}),
        ("networks/autoencoder.py", {"ppae"}),
        ("networks/unet.py", {"networks"}),
        ("methods/optimisation/fit.py", {"dop", "adamw", "lbfgs", "ppae"}),
    ],
)
def test_an_edit_reaches_only_the_code_that_is_built_on_it(edited, rerun):
    modules = METHODS | {"networks": "thz_dop.networks.plugins", "problem": "thz_dop.task"}
    sources = {name: sources_of(module).loaded for name, module in modules.items()}
    assert {name for name in sources if any(path.endswith(edited) for path in sources[name])} == rerun


@pytest.mark.parametrize("name", sorted(path.stem for path in SWEEPS.glob("thz-*.yaml")))
def test_a_shipped_sweep_is_valid_and_every_name_in_it_reaches_something(plan, name):
    assert plan("size=8", sweep=name).notes() == []


def test_best_refuses_more_depths_than_it_can_whiten(plan, tmp_path, variables):
    long = {"data": np.full((5000, 1, 1), 2000j), "vector_z": np.arange(5000), "NZ": 5000, "NX": 1, "NY": 1}
    np.savez(tmp_path / "long.npz", **variables | long)
    for choice in ("method=best", "init=best"):
        with pytest.raises(InputError, match="at most 4,096 depths, got NZ = 5,000"):
            plan(f"scan={tmp_path / 'long.npz'}", choice)


def test_truth_without_a_scan_is_refused(plan, patch_file):
    with pytest.raises(InputError, match="got no scan"):
        plan(f"truth={patch_file['truth']}")


def test_a_scan_too_large_for_memory_is_refused_from_its_header(plan, tmp_path, variables):
    with h5py.File(tmp_path / "huge.mat", "w") as file:
        file.create_dataset("data", (10**5, 10**5, 91), np.complex64, chunks=(8, 8, 91))
        file.update({name: variables[name] for name in ("vector_z", "OMEGA", "ZERO_PADDING", "MAX_VALUE")})
    with pytest.raises(InputError, match=r"huge\.mat is too large for memory: 91×100000×100000"):
        plan(f"scan={tmp_path / 'huge.mat'}")
    with pytest.raises(InputError, match="size=100000 is too large for memory"):
        plan("size=100000")


@pytest.mark.skipif(torch.cuda.is_available(), reason="a method's room is then the GPU's")
@pytest.mark.parametrize(
    ("method", "fits"), [("adamw", True), ("dop", False), ("ppae", False), ("best", False)]
)
def test_each_method_is_refused_by_its_own_need_of_memory(plan, monkeypatch, method, fits):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=20e6))
    with nullcontext() if fits else pytest.raises(InputError, match="size=64 is too large for memory"):
        plan(f"method={method}")
