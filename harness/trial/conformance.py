"""Whether a task keeps the promises that result reuse, the stage cache and checkpoints rest on."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean, stdev
from typing import Any, Literal

from scipy.special import stdtrit

from harness.records import Point
from harness.task.definition import declaration, is_cost
from harness.task.loading import LoadedTask
from harness.trial.launcher import Launcher
from harness.trial.messages import Job, Result, Setting
from harness.trial.single import job_for

RUNS = 10  # that the scatter is learnt from, if the first two differ
FALSE_ALARMS = 0.004  # of each claim about a task that scatters, shared between its numbers
LARGE = 0.05  # of a metric's value: on a CPU, more scatter than this means that something has no seed

REPEATS = "the same seed gives the same numbers"

Claim = tuple[Literal["ok", "note", "FAILED"], str]


@dataclass(frozen=True)
class _Run:
    result: Result
    numbers: dict[str, float]  # the metrics and curve points that should repeat
    points: list[Point]


def _run(loaded: LoadedTask, launcher: Launcher, job: Job) -> _Run:
    points: list[Point] = []
    result = launcher.run(job, points.extend)
    named = [(name, name, value) for name, value in result.metrics.items()]
    named += [(point.name, f"{point.name} at step {point.step}", point.value) for point in points]
    return _Run(result, {key: v for name, key, v in named if not is_cost(name, loaded.task.metrics)}, points)


@dataclass(frozen=True)
class _Usual:
    """What each number was over several runs with one seed, if every run has it."""

    values: dict[str, list[float]]
    unsteady: set[str]  # the ones that only some runs have

    @classmethod
    def of(cls, runs: Sequence[_Run]) -> "_Usual":
        keys = {key: None for run in runs for key in run.numbers}
        unsteady = {key for key in keys if not all(key in run.numbers for run in runs)}
        return cls({key: [run.numbers[key] for run in runs] for key in keys if key not in unsteady}, unsteady)

    def scatter(self, key: str) -> float:
        values = self.values.get(key, [])
        return stdev(values) if len(values) > 1 and all(map(math.isfinite, values)) else 0

    def admits(self, key: str, value: float | None) -> bool:
        """Within rounding, or within Student's interval for one more run."""
        if value is None or key not in self.values:
            return key in self.unsteady
        values = self.values[key]
        if deviation := self.scatter(key):
            quantile = stdtrit(len(values) - 1, 1 - FALSE_ALARMS / 2 / len(self.values))
            if abs(value - fmean(values)) < quantile * deviation * math.sqrt(1 + 1 / len(values)):
                return True
        return any(math.isclose(value, usual, rel_tol=1e-6) or repr(value) == repr(usual) for usual in values)

    def claim(self, text: str, run: _Run) -> Claim:
        if run.result.outcome == "failed":
            return "FAILED", f"{text}\n{run.result.error}"
        for key in {**self.values, **run.numbers}:
            if not self.admits(key, run.numbers.get(key)):
                before = self.values[key][0] if key in self.values else None
                return "FAILED", f"{text}: {key} was {before}, then {run.numbers.get(key)}"
        return "ok", text


def _repeatability(runs: Sequence[_Run], objective: str, tolerance: float) -> Claim:
    """Rounding makes a GPU scatter, and threads can make a CPU scatter a little."""
    first, usual = _Usual.of(runs[:1]), _Usual.of(runs)
    if unfinished := [run for run in runs if run.result.outcome != "finished"]:
        return first.claim(REPEATS, unfinished[0])
    if (claim := first.claim(REPEATS, runs[1]))[0] == "ok":
        return claim
    note = f"it doesn't repeat exactly, and {objective} scatters by {usual.scatter(objective):.2g}"
    if runs[0].result.device.startswith("cuda"):
        return "note", note
    for key in runs[0].result.metrics.keys() & usual.values.keys():
        if usual.scatter(key) > max(LARGE * abs(fmean(usual.values[key])), tolerance * (key == objective)):
            return claim
    return "note", f"{note}. On a CPU, look for a random generator without a seed"


def claims(loaded: LoadedTask, given: Mapping[str, Any], scratch: Path) -> Iterator[Claim]:
    model = job_for(loaded, given, 0, scratch)
    yield "ok", "it loads, and its parameters and inputs are valid"
    [objective] = model.objectives

    def run(name: str, **changes: Any) -> _Run:
        job = replace(model, folder=scratch / name, cache=scratch / name / "cache")
        return _run(loaded, launcher, replace(job, **changes))

    with Launcher(Setting(loaded.program, Path.cwd(), None, gpu=True)) as launcher:
        first = run("first")
        if first.result.outcome != "finished":
            yield "FAILED", f"it returns a finite {objective}\n{first.result.error or first.result.metrics}"
            return
        yield "ok", f"it returns a finite {objective}"
        yield from (("note", note) for note in first.result.notes)
        if missing := [name for name in loaded.task.metrics if name not in first.result.metrics]:
            yield "note", f"it declares metrics that it didn't return: {', '.join(missing)}"
        if not any(point.name == objective for point in first.points):
            yield "note", f"it reports no curve of {objective}, so it can't be pruned on that"
        runs = [first, run("second")]
        if _Usual.of(runs[:1]).claim(REPEATS, runs[1])[0] != "ok" and runs[1].result.outcome == "finished":
            runs += [run(f"run {number}") for number in range(len(runs), RUNS)]
        metric = declaration(objective, loaded.task.metrics)
        yield _repeatability(runs, objective, (metric and metric.tolerance) or 0)
        usual = _Usual.of([each for each in runs if each.result.outcome == "finished"])
        if (cache := scratch / "first" / "cache").exists():
            yield usual.claim("cached stages give the same numbers", run("cached", cache=cache))
        if (scratch / "first" / "checkpoint").exists():
            run("resumed", stop_after=len(first.points) * 2 // 3)
            yield usual.claim("a trial resumed from its checkpoint gives the same numbers", run("resumed"))
