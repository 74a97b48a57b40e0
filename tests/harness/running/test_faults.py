"""After each fault, the same command gives one finished run for each trial, as if nothing had happened."""

import os
import random
import shutil
import signal
import sqlite3
import subprocess
from collections import Counter

import psutil
import pytest

from lab import Lab, survivors, wait_for
from soak import soak

WALK = {"params": {"steps": 12}, "grid": {"x": [0, 1]}, "seeds": 2}
LADDER = """
import os, threading, time
from toys import Bowl, first_time, toy

@toy
def ladder(params: Bowl, ctx):
    if (params.x, ctx.seed) == (1, 0) and first_time("waiting"):  # for its sibling, at the first rung
        threading.Timer(0.3, os._exit, [1]).start()
    for step in range(20):
        if (params.x, ctx.seed, step) == (1, 1, 0):
            time.sleep(1)
        if (params.x, ctx.seed, step) == (1, 1, 6) and first_time("passed"):
            os._exit(1)
        ctx.report(step, loss=params.x)
    return {"loss": params.x}
"""


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory, empty_database):
    lab = Lab(tmp_path_factory.mktemp("calm"), empty_database)
    lab.sweep("walk", **WALK)
    lab.run()
    return lab.snapshot()


@pytest.mark.parametrize(
    ("number", "send", "code"),
    [
        (signal.SIGKILL, os.kill, -9),
        (signal.SIGINT, os.killpg, 130),
        pytest.param(signal.SIGTERM, os.killpg, 143, marks=pytest.mark.slow),
    ],
)
def test_a_signalled_driver_resumes_from_checkpoints(lab, undisturbed, number, send, code):
    lab.sweep("walk", **WALK)
    (lab.folder / "hold").touch()
    driver = lab.start("run", "s.yaml", start_new_session=True)
    wait_for(lambda: "1.0 0 7" in lab.calls("step"))
    wait_for(lambda: [row["status"] for row in lab.results()] == ["finished", "running"])
    assert "already running" in lab.run(code=2).stderr
    children = psutil.Process(driver.pid).children(recursive=True)
    send(driver.pid, number)
    lab.finish(driver, code)
    assert not survivors(children)
    assert [row["status"] for row in lab.results()] == ["finished", "interrupted"]
    assert "RUNNING" not in {run.info.status for run in lab.runs() + lab.runs("configuration")}
    (lab.folder / "hold").unlink()
    lab.run()
    assert lab.snapshot() == undisturbed
    assert lab.calls("step").total() <= 48 + 2  # only the step that each trial in flight was at


def test_a_killed_worker_is_retried_from_its_checkpoint(lab, undisturbed):
    lab.sweep("walk", **WALK)
    lab.run("fault=die once")
    assert (lab.folder / "died").exists()
    assert lab.snapshot() == undisturbed and lab.calls("step").total() == 48


def test_a_stage_is_taken_over_when_its_worker_is_killed(lab):
    lab.sweep("staged", params={"y": 2, "pause": 2, "fault": "die once"}, grid={"x": [1, 2, 3]})
    lab.run()
    assert lab.calls("stage") == {"2.0": 2}
    assert [row["metrics"]["loss"]["mean"] for row in lab.results()] == [5, 6, 7]


def test_retries_are_bounded_and_a_hang_ends_at_its_timeout(lab):
    lab.sweep(
        grid=[{"x": [1], "fault": ["die"]}, {"x": [2], "fault": ["hang"]}, {"x": [3]}], timeout=2, retries=1
    )
    assert "timeout of 2 s" in lab.run(code=3).stderr
    assert lab.calls() == {"1.0 0": 2, "2.0 0": 2, "3.0 0": 1}
    assert [row["status"] for row in lab.results()] == ["finished", "failed", "failed"]
    assert len(lab.runs()) == 3


HOG = """
import time
from toys import HERE, Bowl, note, toy
@toy
def hog(params: Bowl, ctx):
    note(f"trial {params.label}")
    time.sleep(2)
    held = bytearray(b"x") * 3_000_000_000 if params.label == "hog" else b""
    while held or (HERE / "calls.log").read_text().count("hog") < 2:
        time.sleep(0.1)
    time.sleep(6)
    return {"loss": 1}
"""


@pytest.mark.slow
def test_a_trial_that_runs_out_of_memory_is_retried_and_costs_its_neighbour_no_retry(lab):
    lab.write({"hog.py": HOG})
    memory = psutil.virtual_memory()
    lab.env = {"RAY_memory_usage_threshold": str((memory.total - memory.available + 2.4e9) / memory.total)}
    said = lab.harness("run", "hog.py", "label=hog,calm", "retries=1", "timeout=90", code=3).stderr
    assert "ran out of memory" in said and lab.calls()["hog"] == 2
    rows = lab.results(name="hog")
    assert [(row["params"]["label"], row["status"]) for row in rows] == [
        ("calm", "finished"),
        ("hog", "failed"),
    ]


def test_trials_that_die_or_wait_at_a_rung_are_pruned_as_if_nothing_had_happened(lab):
    lab.write({"ladder.py": LADDER})
    lab.harness("run", "ladder.py", "x=1,2,3,4", "seeds=2", "prune=asha", "retries=1")
    rows = lab.results(name="ladder")
    assert [(row["params"]["x"], row["seeds"]) for row in rows] == [(x, 2) for x in range(1, 5)]
    assert (rows[0]["status"], rows[-1]["status"]) == ("finished", "pruned")
    assert {(lab.folder / name).exists() for name in ("waiting", "passed")} == {True}
    for run in lab.runs(name="ladder"):
        last = rows[int(run.data.metrics["loss"]) - 1].get("pruned_at", 19)
        assert [step for step, _ in lab.curve(run)] == list(range(last + 1))


@pytest.mark.slow
def test_a_sweep_longer_than_one_tuner_runs_each_trial_once(lab):
    from harness.running.ray_tune.runner import TRIALS_PER_TUNER

    count = TRIALS_PER_TUNER // 2 + 20
    lab.sweep(params={"steps": 1, "fault": f"die once@{count - 20}"}, grid={"x": list(range(count))}, seeds=2)
    lab.run()
    assert Counter(lab.calls().values()) == {1: 2 * count - 1, 2: 1}
    assert [(row["status"], row["seeds"]) for row in lab.results()] == [("finished", 2)] * count
    assert not survivors(lab.processes())


def test_a_sweep_that_only_fails_stops_early_but_one_bad_corner_does_not_stop_it(lab):
    lab.sweep(params={"fault": "raise"}, grid={"x": list(range(100))})
    assert "Stopped early" in lab.run(code=3).stderr
    assert lab.calls().total() < 11 + os.cpu_count()
    lab.sweep(name="corner", grid={"fault": ["raise", ""], "x": list(range(20))})
    lab.run(code=3)
    assert [row["status"] for row in lab.results(name="corner")] == ["finished"] * 20 + ["failed"] * 20


def test_a_cut_checkpoint_and_a_cut_outbox_lose_nothing(lab, undisturbed):
    lab.sweep("walk", **WALK)
    (lab.folder / "hold").touch()
    driver = lab.start("run", "s.yaml", "pause=0.2")
    wait_for(lambda: "0.0 0 2" in lab.calls("step"))
    with sqlite3.connect(lab.out / "mlflow.db", timeout=30) as blocker:  # so that the outbox fills
        blocker.execute("BEGIN IMMEDIATE")
        wait_for(lambda: "1.0 0 5" in lab.calls("step"))
        driver.kill()
        lab.finish(driver, -9)
    (lab.folder / "hold").unlink()
    cut = [max(lab.out.glob("outbox/*/*.jsonl")), *lab.out.glob("work/*/*/checkpoint")]
    assert len(cut) > 1
    for file in cut:
        os.truncate(file, file.stat().st_size * 2 // 3)
    lab.run("pause=0.2")
    assert lab.snapshot() == undisturbed


def test_a_deleted_experiment_is_restored_without_its_replaced_attempts(lab):
    lab.sweep(params={"fault": "raise@1"}, grid={"x": [0, 1]})
    lab.run(code=3)
    (lab.folder / "mended").touch()
    lab.run()
    before = lab.snapshot()
    lab.client.delete_experiment(lab.client.get_experiment_by_name("s").experiment_id)
    assert "was deleted" in lab.harness("results", "s", code=2).stderr
    lab.run()
    assert lab.snapshot() == before and lab.calls().total() == 3
    lab.client.delete_run(lab.runs("configuration")[0].info.run_id)
    lab.run()
    assert lab.snapshot() == before and lab.calls().total() == 3


@pytest.mark.slow
def test_a_full_disk_stops_the_sweep_and_loses_nothing(lab, undisturbed):
    database = shutil.move(lab.out / "mlflow.db", lab.folder)
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=8m", "full", lab.out], capture_output=True
    ).returncode:
        pytest.skip("needs the right to mount a small file system")
    try:
        shutil.copy(database, lab.out)
        lab.sweep("walk", **WALK)
        driver = lab.start("run", "s.yaml", "pause=0.2")
        wait_for(lambda: "1.0 0 2" in lab.calls("step"))
        filler = lab.out / "filler"
        with filler.open("wb", buffering=0) as file:
            while driver.poll() is None:  # takes up whatever the sweep frees
                with pytest.raises(OSError, match="No space"):
                    while True:
                        file.write(b"x" * 4096)
        assert "No space left" in lab.finish(driver, 3).stderr
        filler.unlink()
        lab.run("pause=0.2")
        assert lab.snapshot() == undisturbed
    finally:
        subprocess.run(["umount", "--lazy", lab.out], check=True)


@pytest.mark.slow
def test_a_short_soak(lab):
    found = soak(lab, ["trial", "warm", "worker", "raylet", "trial"], random.Random(1))
    assert [found[count] for count in ("lost", "duplicated", "wrong", "left running")] == [0, 0, 0, 0]
