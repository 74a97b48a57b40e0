"""Each trial has a clean process of its own, in which it can do whatever a script can."""

import json
import signal

import pytest

from harness.trial.machine import usable_cores
from lab import Lab, survivors, wait_for

TASK = """
import logging, multiprocessing, os, random, signal, subprocess, sys, threading, time
from concurrent.futures import ProcessPoolExecutor

import joblib
import numpy as np
import psutil
import torch
from toys import HERE, Bowl, note, toy

SEEN = []

def square(x):
    return x * x

class Squares(torch.utils.data.Dataset):
    def __len__(self):
        return 4
    def __getitem__(self, index):
        return square(index)

def in_parallel():
    found = {"joblib": sum(joblib.Parallel(2)(joblib.delayed(square)(x) for x in range(4)))}
    found["loader"] = sum(torch.utils.data.DataLoader(Squares(), num_workers=2))
    for method in ("spawn", "forkserver", "fork"):
        with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
            found[method] = sum(pool.map(square, range(4)))
    return found

def state():
    import matplotlib.pyplot as plt
    return [
        SEEN, torch.get_default_dtype(), torch.is_grad_enabled(), torch.get_num_threads(),
        os.path.basename(os.getcwd()),
        plt.get_fignums(), plt.rcParams["font.size"], logging.root.handlers, os.environ.get("LEFT"),
        signal.getsignal(signal.SIGALRM), threading.current_thread().name, hasattr(np, "patched"),
        np.geterr(),
    ]

def make_a_mess():
    import matplotlib.pyplot as plt
    SEEN.append(1)
    torch.set_default_dtype(torch.float64)
    torch.set_grad_enabled(False)
    torch.set_num_threads(5)
    os.chdir("/")
    plt.figure()
    plt.rcParams["font.size"] = 3
    logging.basicConfig()
    os.environ["LEFT"] = np.patched = "behind"
    np.seterr(all="raise")
    np.kept = np.ones(200_000_000, np.uint8)
    subprocess.Popen(["sleep", "600"])
    subprocess.Popen(["sleep", "600"], start_new_session=True)

@toy
def probe(params: Bowl, ctx):
    print(state(), len(psutil.Process().parent().children(recursive=True)))
    order = sum(place * ord(letter) for place, letter in enumerate(set("abcdefghijklmnop")))
    found = {"loss": order + random.random() + np.random.random() + torch.rand(1).item()}
    found["warm"] = os.getppid()
    np.ones(50_000_000, np.uint8)
    modules = len(sys.modules)
    torch.optim.AdamW([torch.ones(1, requires_grad=True)])
    found["imported"] = len(sys.modules) - modules
    if params.label == "messy":
        make_a_mess()
    if params.label == "parallel":
        signal.signal(signal.SIGALRM, lambda *_: found.update(alarmed=1))
        signal.raise_signal(signal.SIGALRM)
        found |= in_parallel()
    if params.label == "chatty":
        found |= {"name": "unet", "map": np.eye(2), "none": None, "PSNR (dB)": 3, "tensor": torch.ones(1)}
    return found
"""
LABELS = ["first", "messy", "parallel", "chatty", "last"]


@pytest.fixture(scope="module")
def swept(tmp_path_factory, empty_database):
    """One after the other, in the only slot."""
    lab = Lab(tmp_path_factory.mktemp("processes"), empty_database)
    sweep = {"task": "probe.py", "grid": {"label": LABELS}, "resources": {"cpu": usable_cores() / 2 + 0.5}}
    lab.write({"probe.py": TASK, "s.yaml": json.dumps(sweep)})
    lab.said = lab.run().stderr
    lab.trials = {run.data.params["label"]: run for run in lab.runs()}
    lab.metrics = {label: run.data.metrics for label, run in lab.trials.items()}
    assert sorted(LABELS, key=lambda label: lab.trials[label].info.start_time) == LABELS
    assert len({metrics["warm"] for metrics in lab.metrics.values()}) == 1
    return lab


def test_no_state_and_no_process_outlives_its_trial(swept):
    [state] = {swept.files(run)["output.log"].splitlines()[0] for run in swept.trials.values()}
    assert state.startswith(b"[[], torch.float32, True,") and b"MainThread" in state
    assert not survivors(swept.processes())


def test_the_same_work_takes_the_same_memory_first_or_last_and_starts_no_library(swept):
    first, messy, last = (swept.metrics[label] for label in ("first", "messy", "last"))
    assert last["peak_memory_mb"] == pytest.approx(first["peak_memory_mb"], rel=0.02)
    assert messy["peak_memory_mb"] > first["peak_memory_mb"] + 100
    assert first["imported"] == last["imported"] < 10


def test_signal_handlers_pools_and_data_loaders_work(swept):
    metrics = swept.metrics["parallel"]
    assert [metrics[name] for name in ("joblib", "loader", "spawn", "forkserver", "fork")] == [14] * 5
    assert metrics["alarmed"] == 1


def test_returned_values_that_are_no_numbers_are_kept_as_text(swept):
    run = swept.trials["chatty"]
    assert run.info.status == "FINISHED" and run.data.metrics["tensor"] == 1
    returned = swept.files(run)["returned.txt"].decode()
    assert all(line in returned for line in ["name: 'unet'", "map: array(", "none: None", "PSNR (dB): 3"])
    assert "the returned 'name' can't be a metric" in swept.said


def test_a_replay_draws_the_same_numbers_and_meets_its_sets_in_the_same_order(swept):
    swept.env = {"PYTHONHASHSEED": "random"}
    replayed = swept.once("--from", swept.trials["last"].info.run_id)
    assert {metrics["loss"] for metrics in swept.metrics.values()} == {replayed["loss"]}


@pytest.mark.parametrize(
    ("ending", "said"),
    [
        ("os._exit(0)", "exited before the task returned, with code 0"),
        ("sys.exit(0)", "SystemExit"),
        ("ctypes.string_at(0)", "Segmentation fault"),
        ("os.kill(os.getppid(), 9); time.sleep(600)", "the process that started it has died"),
        ("return 1.5", "must return a dict"),
        ("return {'loss': 'low'}", "must return loss as a real number"),
    ],
)
def test_a_trial_that_ends_badly_says_how(lab, ending, said):
    head = "import ctypes, os, sys, time\nfrom toys import Bowl, toy\n@toy\ndef bad(params: Bowl, ctx):\n"
    lab.write({"bad.py": f"{head}    {ending}"})
    assert said in lab.harness("once", "bad.py", code=3).stderr
    assert not survivors(lab.processes())


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_signalled_once_leaves_nothing_running_and_resumes(lab, number, code):
    (lab.folder / "hold").touch()
    command = lab.start("once", "toys.py:walk", "x=1", "fault=litter")
    wait_for(lambda: "1.0 0 7" in lab.calls("step"))
    command.send_signal(number)
    lab.finish(command, code)
    assert not survivors(lab.processes())
    (lab.folder / "hold").unlink()
    lab.once("toys.py:walk", "x=1", "fault=litter")
    assert lab.calls("step").total() == 11
