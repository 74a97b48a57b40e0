"""`harness status` and `harness cancel`, from another process, on a sweep that is really running."""

import json
import socket
from collections import Counter

import psutil
import pytest

import harness
from harness.trial.machine import usable_cores
from lab import survivors, wait_for
from services import RayCluster

TASK = """
    import os, subprocess, time
    from harness import Context
    from toys import HERE, Bowl, note, toy

    @toy
    def stubborn(params: Bowl, ctx: Context):
        '''Leaves a child, a child in a session of its own and a daemon, and stands still after step 7.'''
        if (HERE / "hold").exists():
            children = [subprocess.Popen(["sleep", "600"], start_new_session=own) for own in (False, True)]
            daemon = subprocess.check_output("sleep 600 >&- & echo $!", shell=True, start_new_session=True)
            note(f"pids{params.x:g} {os.getpid()} {children[0].pid} {children[1].pid} {int(daemon)}")
        for step in range(ctx.restore() or 0, 10):
            while step == 8 and (HERE / "hold").exists() and params.x != 0:
                time.sleep(0.05)
            note(f"step {params.x:g} {step}")
            ctx.report(step, loss=params.x + step / 10)
            ctx.checkpoint(step + 1)
        return {"loss": params.x + 0.9}
"""


def standing_still(lab, *labels):
    """The sweep's state, once just these trials are running and have reached step 7."""

    def reached():
        files = list(lab.out.glob("running/*/state.json"))
        running = json.loads(files[0].read_text())["running"] if files else []
        return sorted((trial["label"], trial["step"] or 0) for trial in running) == [(x, 7) for x in labels]

    wait_for(reached, 200)


def processes_of(lab, x):
    [pids] = lab.calls(f"pids{x}")
    return [psutil.Process(int(pid)) for pid in pids.split()]


def test_a_sweep_is_watched_cancelled_in_part_and_whole_and_resumed_without_loss(lab):
    lab.write({"mine.py": TASK, "hold": ""})
    sweep = {"task": "./mine.py:stubborn", "grid": {"x": list(range(6))}}
    lab.write({"s.yaml": json.dumps(sweep | {"resources": {"cpu": usable_cores() / 2}})})
    driver = lab.start("run", "s.yaml")
    try:
        standing_still(lab, "x=1", "x=2")
        shown = lab.harness("status", "s.yaml").stdout
        [row] = [line.split() for line in shown.splitlines() if line.startswith("x=2 ")]
        assert row[:5] == ["x=2", "seed=0", "7", "loss=2.7", socket.gethostname()]
        assert "1/6 trials | 2 running | about " in shown and "best loss 0.9 (x=0)" in shown
        assert "3 queued; next: x=3 seed=0; x=4 seed=0; x=5 seed=0" in shown
        assert "1 done, 2 running, 3 queued" in lab.harness("status").stdout

        assert "no running or queued trial has x=0" in lab.harness("cancel", "s", "x=0", code=2).stderr
        assert "is running" in lab.harness("delete", "s", "--yes", code=2).stderr

        first, second = processes_of(lab, 1), processes_of(lab, 2)
        assert "Cancelled 1 running and 1 queued" in lab.harness("cancel", "s", "x=1,3").stderr
        assert not survivors(first, seconds=0) and survivors(second, seconds=0) == second
        standing_still(lab, "x=2", "x=4")

        lab.harness("cancel", "s")
        assert not survivors(second, seconds=2)
        assert "Cancelled. The same command carries on" in lab.finish(driver, 143).stderr
    finally:
        driver.kill()
    assert not survivors(lab.processes())
    stopped = json.loads(lab.harness("status", "s", "--json").stdout)
    assert (stopped["state"], stopped["outcomes"]) == ("stopped", {"finished": 1, "interrupted": 4})
    so_far = harness.curves("s", out=lab.out)
    assert so_far.groupby("x")["step"].max().to_dict() == {0: 9, 1: 7, 2: 7, 4: 7}

    (lab.folder / "hold").unlink()
    assert "5 trials to run, 1 done already" in lab.run().stderr
    assert lab.calls("step") == Counter(f"{x} {step}" for x in range(6) for step in range(10))
    curves = harness.curves("s", out=lab.out)
    assert list(zip(curves["x"], curves["step"], curves["value"], strict=True)) == [
        (x, step, x + step / 10) for x in range(6) for step in range(10)
    ]
    assert not (lab.out / "running").exists()


SCRIPT = """
    here=$(dirname "$0")
    if [ "$1" = 1 ] && [ -e "$here/hold" ]; then
        trap '' TERM INT HUP
        setsid sleep 600 &
        echo "pids1 $$ $!" >> "$here/calls.log"
        wait
    fi
    echo "loss=$1"
"""


@pytest.mark.slow
def test_a_script_is_cancelled_with_all_its_processes_and_the_sweep_goes_on_to_its_end(lab):
    sweep = {"command": f"sh {lab.folder}/train.sh {{x}} {{split}}", "metrics": {"loss": "min"}}
    sweep |= {"grid": {"x": [1, 2]}, "params": {"split": "validation"}}
    sweep["then"] = {"keep_best": ["x"], "params": {"split": "test"}}
    lab.write({"train.sh": SCRIPT, "hold": "", "s.yaml": json.dumps(sweep)})
    driver = lab.start("run", "s.yaml")
    try:
        wait_for(lambda: lab.calls("pids1"), 200)
        processes = processes_of(lab, 1)
        assert "Cancelled 1 running and 0 queued" in lab.harness("cancel", "s", "x=1").stderr
        assert not survivors(processes, seconds=0)
        said = lab.finish(driver).stderr
    finally:
        driver.kill()
    assert (
        "chose x=2" in said and "was cancelled" in said and "1 cancelled, so the sweep is unfinished" in said
    )
    (lab.folder / "hold").unlink()
    lab.run()
    trials = harness.trials("s", out=lab.out)
    assert trials[["split", "x", "loss"]].to_numpy().tolist() == [
        ["test", 1, 1],
        ["validation", 1, 1],
        ["validation", 2, 2],
    ]


@pytest.mark.slow
def test_cancelling_leaves_no_process_on_a_cluster(lab):
    sweep = {"task": "./mine.py:stubborn", "grid": {"x": [1, 2]}}
    lab.write({"mine.py": TASK, "hold": "", "s.yaml": json.dumps(sweep)})
    with RayCluster({"num_cpus": 2}) as cluster:
        lab.env |= cluster.env
        driver = lab.start("run", "s.yaml", "--address", cluster.address)
        try:
            standing_still(lab, "x=1", "x=2")
            first, second = processes_of(lab, 1), processes_of(lab, 2)
            lab.harness("cancel", "s", "x=1")
            assert not survivors(first, seconds=0) and survivors(second, seconds=0) == second
            lab.harness("cancel", "s")
            lab.finish(driver, 143)
        finally:
            driver.kill()
        assert not survivors(second)
