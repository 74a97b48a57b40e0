"""The shipped methods as plug-ins."""

from pathlib import Path

import pytest

import phase_retrieval
from harness import Context
from harness.task.loading import load_task
from harness.task.preflight import Preflight

METHODS = ["hio", "dnn1", "dnn_hio", "dir", "prdeep", "best"]


def test_methods_share_the_initialisation_and_still_report_its_time(trial, computed):
    results = [trial(limit=2, method=method) for method in METHODS[:5]]
    results.append(trial(limit=2, method="dir", t=8))
    assert (computed("initialise"), computed("iterate")) == (2, 4)
    assert len({found["psnr"] for found in results}) == 6
    assert len({found["time_initialisation_s"] for found in results}) == 1
    for found in results:
        times = {name: value for name, value in found.metrics.items() if name.startswith("time_")}
        assert times.pop("time_per_image_s") >= sum(times.values()) > 0


def test_the_initialisations_are_asked_for_together_so_that_racing_trials_split_them(trial, monkeypatch):
    asked, stages = [], Context.stages

    def noted(ctx, function, inputs):
        asked.append((function.__name__, len(inputs)))
        return stages(ctx, function, inputs)

    monkeypatch.setattr(Context, "stages", noted)
    trial(method="dir", limit=3)
    assert asked == [("initialise", 3), ("iterate", 3)]


@pytest.mark.parametrize("method", ["dnn_hio", "dir"])
def test_an_exact_initialisation_is_not_spoilt(method, trial, folder):
    common = {"images": folder("a.png"), "alpha": 0, "m": 50, "s": 50, "n": 1000}
    found = trial(method=method, **common)
    assert found["kept_hio"] == 1
    assert found["psnr"] == trial(**common)["psnr"] > 30


def test_each_method_improves_on_those_that_it_is_meant_to(trial):
    common = {"size": 64, "fit": "resize", "limit": 3, "m": 10, "s": 50, "n": 500, "rounds": 30}
    psnr = {
        method: trial(method=method, **common, effort=0.5, prdeep_iterations=50)["psnr"] for method in METHODS
    }
    assert psnr["dnn1"] > psnr["hio"] + 0.5
    assert psnr["dir"] > psnr["dnn_hio"] > psnr["hio"] + 1.5
    assert psnr["prdeep"] > psnr["hio"] + 1
    assert psnr["best"] > psnr["dir"] + 2


def test_a_methods_code_is_part_of_only_the_methods_that_are_built_on_it(tmp_path):
    loaded, package = load_task("phase_retrieval", tmp_path), Path(phase_retrieval.__file__).parent

    def files(method):
        preflight = Preflight(loaded, tmp_path)
        preflight({"method": method})
        return {code.root / file for code in [loaded.code, *preflight.code.values()] for file in code.files}

    covered = {method: files(method) for method in METHODS}
    for file, expected in {
        "methods/dir.py": "dir",
        "methods/dnn_hio.py": "dnn_hio dir",
        "methods/prdeep/descent.py": "prdeep",
        "methods/best/annealing.py": "best",
        "networks/resunet.py": "best",
        "networks/unet.py": "dnn1 dnn_hio dir prdeep",
        "pipeline/initialisation.py": "hio dnn1 dnn_hio dir prdeep",
        "problem/scoring.py": " ".join(METHODS),
    }.items():
        assert [method for method in METHODS if package / file in covered[method]] == expected.split(), file
