"""Scripts as people write them, swept with no edit."""

import runpy
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

from lab import contents, survivors, wait_for
from services import RayCluster

X = np.linspace(-1, 1, 64)
VALIDATION = X[1::2, None], np.sin(2 * X[1::2, None])


def sweep_example(lab, name):
    """The winner's row and its files, once what holds for every script has been checked."""
    shutil.copytree(Path(__file__).with_name(name), lab.folder, dirs_exist_ok=True)
    points = "".join(f"{x},{np.sin(2 * x)}\n" for x in X)
    lab.write({"data/points.csv": points, "checkpoints/model.pt": "from a run by hand"})
    before = contents(lab.folder)
    lab.run()
    after = {name: found for name, found in contents(lab.folder).items() if "harness-out" not in name}
    assert after.items() <= before.items() and before["s.yaml"].count(b"\n") <= 10
    outcomes = [run.data.tags["harness.outcome"] for run in lab.runs()]
    assert set(outcomes) == {"finished", "pruned"}
    rows = lab.results()
    assert {any("momentum" in name for name in row["params"]) for row in rows} == {True, False}
    lab.write({"notes.txt": "an idea"})
    assert " 0 to run" in lab.run("--dry-run").stdout.replace("up to ", "")
    return rows[0]["metrics"]["val_loss"]["mean"], Path(lab.harness("files", "s", "--best").stdout.strip())


def loss_of(model):
    import torch

    x, y = (torch.tensor(part, dtype=torch.float32) for part in VALIDATION)
    return torch.nn.functional.mse_loss(model(x), y).item()


def test_hydra(lab):
    loss, folder = sweep_example(lab, "with_hydra")
    [weights] = folder.glob("outputs/*/*/weights.npy")
    x, y = VALIDATION
    assert np.mean((np.polyval(np.load(weights), x) - y) ** 2) == pytest.approx(loss, abs=1e-6)
    config = lab.folder / "conf" / "config.yaml"
    config.write_text(config.read_text().replace("degree: 3", "degree: 5"))
    assert "stale. Changed: conf/config.yaml" in lab.run("--dry-run").stdout


@pytest.mark.slow
def test_argparse(lab):
    import torch

    loss, folder = sweep_example(lab, "with_argparse")
    model = runpy.run_path(f"{lab.folder}/model.py")["make_model"]()
    model.load_state_dict(torch.load(folder / "checkpoints" / "model.pt"))
    assert loss_of(model) == pytest.approx(loss, abs=1e-6)


@pytest.mark.slow
def test_lightning(lab):
    _, folder = sweep_example(lab, "with_lightning")
    model = runpy.run_path(f"{lab.folder}/train.py")["Regressor"].load_from_checkpoint(
        folder / "checkpoints" / "best.ckpt"
    )
    [run] = [run for run in lab.runs() if run.info.run_id in str(folder)]
    curve = dict(lab.curve(run, "val_loss"))
    assert list(curve) == list(range(3, 32, 4)) and run.data.params["width"] == "16"
    assert loss_of(model.net) == pytest.approx(min(curve.values()), rel=1e-5)


LAUNCHER = """
import os, subprocess, sys, time
x, calls = sys.argv[1:]
held = x == "2" and os.path.exists("hold")
if held:
    for session in (False, True):  # as torchrun starts its workers
        subprocess.Popen(["sh", "-c", "trap '' TERM HUP INT; sleep 600"], start_new_session=session)
print(f"trial {x}", file=open(calls, "a"), flush=True)
time.sleep(600 * held)
print(f"loss={x}")
"""


@pytest.mark.parametrize("number", [signal.SIGKILL, pytest.param(signal.SIGINT, marks=pytest.mark.slow)])
def test_a_killed_driver_leaves_no_process_and_loses_no_trial(lab, number):
    command = f"python train.py {{x}} {lab.folder}/calls.log"
    sweep = f"command: {command}\nmetrics: {{loss: min}}\ngrid: {{x: [1, 2]}}"
    lab.write({"train.py": LAUNCHER, "s.yaml": sweep, "hold": ""})
    driver = lab.start("run", "s.yaml")
    wait_for(lambda: "2" in lab.calls())
    wait_for(lambda: any(run.info.status == "FINISHED" for run in lab.runs()))
    driver.send_signal(number)
    lab.finish(driver, 130 if number == signal.SIGINT else -9)
    assert not survivors(lab.processes(), 30)
    (lab.folder / "hold").unlink()
    lab.run()
    assert lab.calls() == {"1": 1, "2": 2}
    assert lab.snapshot() == {("1", "0"): [(1, 1)], ("2", "0"): [(1, 2)]}


@pytest.mark.slow
def test_on_a_cluster_with_gpus_and_a_search_in_whole_numbers(lab):
    sweep = """
        command: sh train.sh {n}
        metrics: {loss: min}
        search: {n: {low: 1, high: 99}}
        budget: 6
        resources: {gpu: 1}
    """
    lab.write(
        {"s.yaml": sweep, "train.sh": 'sleep 1; echo "$1 on $CUDA_VISIBLE_DEVICES" >seen; echo loss=$1'}
    )
    with RayCluster(*[{"num_cpus": 1, "num_gpus": 1}] * 2) as cluster:
        lab.env = cluster.env | {"RAY_ADDRESS": cluster.address}
        lab.run()
    seen = {lab.files(run)["seen"].decode(): run.data.metrics["loss"] for run in lab.runs()}
    assert len(seen) > 1 and all(text == f"{loss:.0f} on 0\n" for text, loss in seen.items())
