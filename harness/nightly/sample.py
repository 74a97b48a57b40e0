"""Run as a program: measure one configuration in fresh processes, with no cache and no checkpoint.

The request comes on standard input, and the answer goes to the file that it names. Two commits of a
project talk to each other this way, so add to both and change neither.
"""

import json
import os
import sys
import tempfile
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict
from itertools import pairwise
from pathlib import Path
from statistics import fmean, median
from typing import Any

from harness.errors import InputError
from harness.nightly import machine
from harness.task.definition import declaration
from harness.task.loading import LoadedTask, load_task
from harness.task.parameters import resolve
from harness.trial.launcher import Launcher
from harness.trial.messages import Job, Result, Setting
from harness.trial.single import warm_up_for


def _trial(launcher: Launcher, request: dict[str, Any], seed: int) -> Result:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        job = Job(
            request["given"], seed, request["objectives"], {}, folder, folder / "cache", checkpoints=False
        )
        return launcher.run(job)


def _timing(loaded: LoadedTask, launcher: Launcher, request: dict[str, Any]) -> dict[str, Any]:
    """Medians over `repeats` runs after a warm-up; with none, of a single run."""
    launcher.wait_until_ready()
    load, runs, references = machine.busy_cores(), [], []
    for _ in range(request["repeats"] + 1):
        references.append(machine.reference_s())
        runs.append(_trial(launcher, request, request["seeds"][0]))
        if runs[-1].outcome == "failed":
            return {"error": runs[-1].error}
    references.append(machine.reference_s())
    if request["repeats"]:
        runs, references = runs[1:], references[1:]
    clocks = [run.clocks for run in runs]
    costs = {}
    for name in runs[0].metrics:
        metric = declaration(name, loaded.task.metrics)
        if metric and metric.measures == "memory":
            costs[name] = min(run.metrics[name] for run in runs)
        elif metric and metric.measures == "time":  # without the time spent waiting for a core
            costs[name] = median(
                run.metrics[name] * (1 - run.clocks.queued / run.clocks.wall) for run in runs
            )
    own = [clock.wall - clock.queued for clock in clocks]
    return {
        "costs": costs,
        "computing": median(min(1, clock.thread / (clock.wall - clock.queued)) for clock in clocks),
        # Other threads or processes did part of the work, and their waits are not counted.
        "parallel": any(clock.family - clock.thread > 0.03 + 0.1 * clock.wall for clock in clocks),
        "reference": [_typical(own, times) for times in zip(*references, strict=True)],
        "queued": median(clock.queued / clock.wall for clock in clocks),
        "load": load,
        "device": runs[0].device,
        "threads": runs[0].threads,  # which samples from a reused process don't have
    }


def _typical(runs: Sequence[float], references: Sequence[float]) -> float:
    """The reference time that goes with the median run. Each run is paired with its two neighbours,
    because a shared machine changes speed from one second to the next.
    """
    ratios = [run / fmean(pair) for run, pair in zip(runs, pairwise(references), strict=True)]
    return median(runs) / median(ratios)


def answer(request: dict[str, Any]) -> dict[str, Any]:
    try:
        with closing(warm_up_for(request["task"], request["threads"])) as early:
            loaded = load_task(request["task"], Path.cwd())
            resolve(loaded.task, request["given"])
            setting = Setting(loaded.program, Path.cwd(), request["threads"], request["gpu"])
            with Launcher(setting, early=early) as launcher:
                if "repeats" in request:
                    return _timing(loaded, launcher, request)
                return {"seeds": {seed: asdict(_trial(launcher, request, seed)) for seed in request["seeds"]}}
    except InputError as error:
        return {"error": str(error)}


if __name__ == "__main__":
    asked = json.load(sys.stdin)
    Path(asked["answer"]).write_text(json.dumps(answer(asked)))
    os._exit(0)  # unloading torch takes longer than a short benchmark
