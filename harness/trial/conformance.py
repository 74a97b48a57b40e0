"""Whether a task keeps the promises that result reuse, the stage cache and checkpoints rest on."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from harness.records import Point
from harness.task.definition import is_cost
from harness.task.loading import LoadedTask
from harness.trial.launcher import Launcher
from harness.trial.messages import Job, Result, Setting
from harness.trial.single import job_for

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


def _same(claim: str, first: _Run, second: _Run) -> Claim:
    if second.result.outcome == "failed":
        return "FAILED", f"{claim}\n{second.result.error}"
    for key in {**first.numbers, **second.numbers}:
        one, other = first.numbers.get(key), second.numbers.get(key)
        close = one is not None and other is not None and math.isclose(one, other, rel_tol=1e-6)
        if not close and repr(one) != repr(other):
            return "FAILED", f"{claim}: {key} was {one}, then {other}"
    return "ok", claim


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
        yield _same("the same seed gives the same numbers", first, run("second"))
        if (cache := scratch / "first" / "cache").exists():
            yield _same("cached stages give the same numbers", first, run("cached", cache=cache))
        if (scratch / "first" / "checkpoint").exists():
            run("resumed", stop_after=len(first.points) * 2 // 3)
            yield _same("a trial resumed from its checkpoint gives the same numbers", first, run("resumed"))
