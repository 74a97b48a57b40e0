"""The examples of the task's docs, run as they are written, on tiny scenes."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

DOCS = Path(__file__).parents[2] / "docs"
PAGE = (DOCS / "own-network.md").read_text()
COMMANDS = [shlex.split(line)[1:] for line in re.findall(r"^harness .*", PAGE, re.MULTILINE)]
NETWORKS = ["unet", "unet_skip", "unet_bottleneck", "proposed", "net"]


@pytest.fixture
def lab(lab):
    for name, code in re.findall(r"`(\w+\.py)`[^`]*:\n\n```python\n(.*?)```", PAGE, re.DOTALL):
        (lab.folder / name).write_text(code)
    return lab


def test_a_users_network_is_tuned_and_set_beside_the_four_unets(lab):
    shipped, own, table = COMMANDS[:3]
    small = ["size=8", "iterations=3", "seeds=1", "psnr_db=10"]
    lab.harness(*shipped, *small, "lr=0.01")
    lab.harness(*own, *small, "lr=1e-9,0.003")
    rows = [line.replace(r"\_", "_").split(" & ") for line in lab.harness(*table).stdout.splitlines()]
    means = {row[1]: row[3] for row in rows if len(row) > 3 and row[1] in NETWORKS}
    assert sorted(means) == sorted(NETWORKS)

    reported = lab.results(name="mine")[0]
    assert reported["params"]["lr"] == 0.003
    printed = float(re.search(r"[\d.]+", means["net"].replace(",", ""))[0])
    assert printed == pytest.approx(reported["metrics"]["loss"]["mean"] * 1e6, rel=1e-3)


def test_a_users_method_gives_the_maps_in_their_units_and_can_be_a_start(lab, trial):
    assert "thz_dop: 3 configurations" in lab.harness(*COMMANDS[3], "--dry-run").stdout
    given = {"size": 16, "psnr_db": 10, "blur": 0}
    scores = trial(method=f"{lab.folder}/peak.py:peak", **given).scores
    assert scores["rmse_depth"] < 0.5
    assert scores["rmse_phase"] < 0.05
    started = trial(method="adamw", init=f"{lab.folder}/peak.py:peak", iterations=0, **given)
    assert started.scores == pytest.approx(scores, rel=1e-3)


def test_a_users_iterative_method_gives_curves_and_pictures(lab):
    metrics = json.loads(lab.harness(*COMMANDS[4], "size=16", "--json").stdout)["metrics"]
    curves = (lab.folder / "smooth" / "trial-curves.csv").read_text()
    errors = [float(value) for value in re.findall(r"^rmse_depth,\d,(.*)", curves, re.MULTILINE)]
    assert len(errors) == 4
    assert metrics["rmse_depth"] == errors[-1] < errors[0] / 2
    for name in ("maps", "loss_map", "profile"):
        with Image.open(lab.folder / "smooth" / f"{name}.png") as picture:
            assert np.std(picture) > 10


def test_the_library_example_runs(tmp_path, patch_file, monkeypatch, capsys):
    [code] = re.findall(r"```python\n(.*?)```", (DOCS / "thz-methods.md").read_text(), re.DOTALL)
    patch_file["scan"].rename(tmp_path / "scan.mat")
    monkeypatch.chdir(tmp_path)
    exec(code, {})
    step, loss = capsys.readouterr().out.split()[-2:]
    assert step == "200"
    assert 200e-6 < float(loss) < 357e-6
