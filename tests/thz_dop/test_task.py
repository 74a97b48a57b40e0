import json
import subprocess
import sys

import h5py
import numpy as np
import pytest
from PIL import Image

from thz_dop import task
from thz_dop.files import read_maps
from thz_dop.model import rmse
from thz_dop.task import ThzParams, check_memory, thz_dop


class Recorder:
    """The part of `ctx` that the task uses, with a clock that gains 25 s at each reading."""

    seed, device = 0, "cpu"

    def __init__(self, folder, saved=None):
        self.folder, self.saved, self.curve, self.images, self.seconds = folder, saved, {}, [], 0

    def clock(self):
        self.seconds += 25
        return self.seconds

    def report(self, step, **metrics):
        self.curve[step] = metrics

    def checkpoint(self, state):
        self.saved = state

    def restore(self):
        return self.saved

    def artifact(self, name):
        return self.folder / name

    def image(self, name, array):
        self.images.append(name)


@pytest.fixture(autouse=True)
def undrawn(monkeypatch):
    """Drawing takes longer than these fits. The test from the command line looks at real pictures."""
    for name in ("maps_picture", "loss_picture", "profile_picture"):
        monkeypatch.setattr(task.pictures, name, lambda *_: None)


def test_a_file_from_the_command_line(tmp_path, variables, truth):
    np.savez(tmp_path / "scan.npz", **variables)
    np.savez(tmp_path / "truth.npz", **truth._asdict())
    arguments = "once thz_dop scan=scan.npz truth=truth.npz method=adamw iterations=60 --out out --json"
    command = [sys.executable, "-m", "harness", *arguments.split()]
    metrics = json.loads(subprocess.check_output(command, cwd=tmp_path))["metrics"]
    assert 200e-6 < metrics["best_loss"] <= metrics["loss"] < 357e-6
    assert metrics["runtime_s"] > 0
    for name in ("maps.npz", "maps.mat"):
        assert rmse(read_maps(tmp_path / "out" / name, (19, 22)), truth).items() <= metrics.items()
    for name in ("maps", "loss_map", "profile"):
        with Image.open(tmp_path / "out" / f"{name}.png") as picture:
            assert np.std(picture) > 10


def test_noise_is_added_to_a_file_and_no_rmse_is_invented(tmp_path, variables):
    np.savez(tmp_path / "scan.npz", **variables)
    params = ThzParams(scan=tmp_path / "scan.npz", psnr_db=-10, noise_seed=1, method="adamw", iterations=30)
    metrics = thz_dop(params, Recorder(tmp_path))
    assert set(metrics) == {"loss", "best_loss", "regularized_loss"}
    assert 2800e-6 < metrics["loss"] < 3900e-6


def test_a_long_trial_resumes_from_its_checkpoint(tmp_path):
    params = ThzParams(size=8, psnr_db=0, method="adamw", iterations=20)
    first = Recorder(tmp_path)
    metrics = thz_dop(params, first)
    second = Recorder(tmp_path, first.saved)
    assert thz_dop(params, second) == metrics
    assert list(first.curve) == [0, 5, 10, 15, 20]
    assert list(second.curve) == [10, 15, 20]


def test_seeds_share_one_noisy_scan(tmp_path):
    params, other = ThzParams(size=8, psnr_db=0, shot_noise=0.1, method="adamw"), Recorder(tmp_path)
    other.seed = 1
    one, two = (task.prepare(params, ctx)[0].objective.baseband for ctx in (Recorder(tmp_path), other))
    assert one.equal(two)


def test_a_diverged_trial_returns_its_loss_and_maps(tmp_path):
    ctx = Recorder(tmp_path)
    assert np.isnan(thz_dop(ThzParams(size=8, network="unet", lr=1e9), ctx)["loss"])
    assert (tmp_path / "maps.npz").exists()
    assert not ctx.images


def test_best_ignores_the_seed_and_the_rate_and_reads_its_own_settings(tmp_path):
    params, first, other = (
        ThzParams(size=12, psnr_db=-10, method="best"),
        Recorder(tmp_path),
        Recorder(tmp_path),
    )
    other.seed = 1
    metrics = thz_dop(params, first)
    assert list(first.curve) == [0]
    assert thz_dop(params.model_copy(update={"lr": 1, "iterations": 7}), other) == metrics
    for name in ("smoothing", "edge_threshold", "cohesion"):
        assert thz_dop(params.model_copy(update={name: 0.1}), other)["loss"] < metrics["loss"]


def test_a_random_scene_follows_its_own_seed_or_else_the_trials(tmp_path):
    def depth(scene_seed, seed):
        ctx = Recorder(tmp_path)
        ctx.seed = seed
        return task.prepare(ThzParams(scene="random", scene_seed=scene_seed, size=8, method="adamw"), ctx)[
            1
        ].depth

    assert np.array_equal(depth(3, 0), depth(None, 3))
    assert not np.array_equal(depth(3, 0), depth(None, 0))


def test_best_refuses_more_depths_than_it_can_whiten(tmp_path, variables):
    long = {"data": np.ones((5000, 1, 1), complex), "vector_z": np.arange(5000), "NZ": 5000, "NX": 1, "NY": 1}
    np.savez(tmp_path / "long.npz", **variables | long)
    with pytest.raises(ValueError, match="at most 4,096 depths, got NZ = 5,000"):
        check_memory(tmp_path / "long.npz", 64, "dop", "best", "proposed", None, None)


def test_default_learning_rates():
    assert [ThzParams().lr, ThzParams(method="ppae").lr, ThzParams(method="ppae", lr=1).lr] == [
        0.01,
        0.001,
        1,
    ]


def test_truth_without_a_scan_is_refused(tmp_path):
    with pytest.raises(ValueError, match="got no scan"):
        ThzParams(truth=tmp_path)


@pytest.mark.parametrize("method", ["dop", "adamw", "ppae", "best"])
def test_a_scan_too_large_for_memory_is_refused_from_its_header(tmp_path, variables, method):
    with h5py.File(tmp_path / "huge.mat", "w") as file:
        file.create_dataset("data", (10**5, 10**5, 91), np.complex64, chunks=(8, 8, 91))
        file.update({name: variables[name] for name in ("vector_z", "OMEGA", "ZERO_PADDING", "MAX_VALUE")})
    rest = (method, "physics", "proposed", None, None)
    with pytest.raises(ValueError, match=r"huge\.mat is too large for memory: 91×100000×100000"):
        check_memory(tmp_path / "huge.mat", 64, *rest)
    with pytest.raises(ValueError, match="size=100000 is too large for memory"):
        check_memory(None, 100_000, *rest)
    check_memory(None, 64, *rest)
