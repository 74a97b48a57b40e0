"""What a command costs as a trial beyond its own run, in wall time and in CPU time.

Each program runs bare and as a trial by turns. A sweep of the first then gives the cost with Ray and MLflow.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from statistics import median

import psutil

from harness.sweep.one_trial import trial_of
from harness.trial.launcher import Launcher
from harness.trial.messages import Setting
from harness.trial.single import job_for
from rig import Lab, fresh_lab

RUNS = 100
PROGRAMS = {"shell": ["sh", "train.sh"], "Python": [sys.executable, "train.py"]}
PROJECT = {
    "train.sh": "echo 1 >model.pt; echo loss=1",
    "train.py": "open('model.pt', 'w').write('1'); print('loss=1')",
    **{f"{folder}{number}.txt": "x" * 5000 for folder in ("", "conf/", "data/") for number in range(15)},
}


def cpu_seconds() -> float:
    """Of this process and all its descendants, ended or not."""
    living = sum(sum(child.cpu_times()[:4]) for child in psutil.Process().children(recursive=True))
    return sum(os.times()[:4]) + living


def cost(runs: int, action: Callable[[], object]) -> tuple[float, float]:
    """The median wall time and the mean CPU time, in ms."""
    before, walls = cpu_seconds(), []
    for _ in range(runs):
        began = time.perf_counter()
        action()
        walls.append(time.perf_counter() - began)
    return 1000 * median(walls), 1000 * (cpu_seconds() - before) / runs


def prepare(lab: Lab, program: list[str]) -> None:
    sweep = {"command": [*program, "{seed}"], "metrics": {"loss": "min"}}
    lab.write({**PROJECT, "s.yaml": json.dumps(sweep)})


def as_a_trial(lab: Lab, name: str, program: list[str]) -> None:
    prepare(lab, program)
    loaded, given = trial_of(str(lab.folder / "s.yaml"), [])
    job = job_for(loaded, given, 0, lab.out)
    with Launcher(Setting(loaded.program, lab.folder, 1, gpu=False)) as launcher:

        def trial() -> None:
            assert launcher.run(replace(job, logged=True)).outcome == "finished"

        def bare() -> None:
            subprocess.run(program, cwd=lab.folder, check=True, capture_output=True)

        trial()
        rounds = [(*cost(RUNS // 5, bare), *cost(RUNS // 5, trial)) for _ in range(5)]
    bare_wall, bare_cpu, wall, cpu = map(median, zip(*rounds, strict=True))
    print(f"{name:<7} bare {bare_wall:5.1f} ms, {bare_cpu:5.1f} ms of CPU", end="; ")
    print(f"as a trial {wall - bare_wall:+5.1f} ms, {cpu - bare_cpu:+5.1f} ms of CPU")


def in_a_sweep(lab: Lab) -> None:
    """Ray's processes outlive their parents' accounts, so this is wall time alone, in a single slot."""
    prepare(lab, PROGRAMS["shell"])
    lab.run(f"seeds={RUNS}", f"resources.cpu={len(os.sched_getaffinity(0))}")
    runs = sorted(lab.runs(), key=lambda run: run.info.start_time)
    gaps = [
        after.info.start_time - run.info.start_time - 1000 * run.data.metrics["runtime_s"]
        for run, after in pairwise(runs)
    ]
    print(f"shell   in a sweep, from one start to the next less its run time: {median(gaps):+.1f} ms")


if __name__ == "__main__":
    for name, program in PROGRAMS.items():
        with fresh_lab() as lab:
            as_a_trial(lab, name, program)
    with fresh_lab() as lab:
        in_a_sweep(lab)
