"""Run as a program: measure one configuration in a fresh process, with no cache and no checkpoint.

The request comes on standard input, and the answer goes to the file that it names. Two commits of a
project talk to each other this way, so add to both and change neither.
"""

import json
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.nightly import machine
from harness.task.definition import declaration
from harness.task.loading import LoadedTask, load_task
from harness.task.parameters import configuration_key, resolve
from harness.trial.execute import Job, execute


def _trial(loaded: LoadedTask, request: dict[str, Any], seed: int) -> dict[str, Any]:
    key = configuration_key(loaded, resolve(loaded.task, request["given"]))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        clocks: dict[str, float] = {}

        def timed(params: Any, ctx: Any) -> Any:
            def read() -> tuple[float, ...]:
                return time.perf_counter(), machine.queued_s(), time.thread_time(), sum(os.times()[:4])

            pauses, before = machine.pauses(), read()
            try:
                return loaded.task(params, ctx)
            finally:
                spent = (after - earlier for after, earlier in zip(read(), before, strict=True))
                clocks.update(zip(("wall", "queued", "thread", "family"), spent, strict=True))
                if pauses is not None and pauses == machine.pauses():
                    # It never slept, so any other gap is a virtual machine's wait for its host.
                    clocks["queued"] = max(0, clocks["wall"] - clocks["thread"])

        job = Job(
            key,
            request["given"],
            seed,
            request["objectives"],
            request["threads"],
            request["gpu"],
            folder,
            None,
            folder / "cache",
        )
        wrapped = replace(loaded, task=replace(loaded.task, function=timed))
        return execute(wrapped, job, lambda points: None) | clocks


def _timing(loaded: LoadedTask, request: dict[str, Any]) -> dict[str, Any]:
    """Medians over `repeats` runs after a warm-up; with none, of a single cold run."""
    load, runs, references = machine.busy_cores(), [], []
    for _ in range(request["repeats"] + 1):
        references.append(machine.reference_s())
        runs.append(_trial(loaded, request, request["seeds"][0]))
        if runs[-1]["outcome"] == "failed":
            return {"error": runs[-1]["error"]}
    references.append(machine.reference_s())
    if request["repeats"]:
        runs, references = runs[1:], references[1:]
    costs = {}
    for name in runs[0]["metrics"]:
        metric = declaration(name, loaded.task.metrics)
        if metric and metric.measures == "memory":
            costs[name] = min(run["metrics"][name] for run in runs)
        elif metric and metric.measures == "time":  # without the time spent waiting for a core
            costs[name] = statistics.median(r["metrics"][name] * (1 - r["queued"] / r["wall"]) for r in runs)
    own = [run["wall"] - run["queued"] for run in runs]
    return {
        "costs": costs,
        "computing": statistics.median(min(1, run["thread"] / (run["wall"] - run["queued"])) for run in runs),
        # Other threads or processes did part of the work, and their waits are not counted.
        "parallel": any(run["family"] - run["thread"] > 0.03 + 0.1 * run["wall"] for run in runs),
        "reference": [_typical(own, times) for times in zip(*references, strict=True)],
        "queued": statistics.median(run["queued"] / run["wall"] for run in runs),
        "load": load,
        "device": runs[0]["device"],
    }


def _typical(runs: Sequence[float], references: Sequence[float]) -> float:
    """The reference time that goes with the median run. Each run is paired with its two neighbours,
    because a shared machine changes speed from one second to the next.
    """
    ratios = [run / statistics.fmean(pair) for run, pair in zip(runs, pairwise(references), strict=True)]
    return statistics.median(runs) / statistics.median(ratios)


def answer(request: dict[str, Any]) -> dict[str, Any]:
    try:
        loaded = load_task(request["task"], Path.cwd())
        if "repeats" in request:
            return _timing(loaded, request)
        return {"seeds": {seed: _trial(loaded, request, seed) for seed in request["seeds"]}}
    except InputError as error:
        return {"error": str(error)}


if __name__ == "__main__":
    asked = json.load(sys.stdin)
    Path(asked["answer"]).write_text(json.dumps(answer(asked)))
    os._exit(0)  # unloading torch takes longer than a short benchmark
