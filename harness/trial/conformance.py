"""Whether a task keeps the promises that result reuse, the stage cache and checkpoints rest on."""

import math
import sys
from collections.abc import Iterator, Mapping
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from harness.records import Point
from harness.task.definition import is_cost
from harness.task.loading import LoadedTask
from harness.task.parameters import Preflight
from harness.trial.execute import Job, Stopped, execute

Finding = tuple[Literal["ok", "note", "FAILED"], str]


@dataclass(frozen=True)
class _Run:
    result: dict[str, Any]
    numbers: dict[str, float]  # the metrics and curve points that should repeat
    points: list[Point]


def _run(loaded: LoadedTask, job: Job, stop_after: float = math.inf) -> _Run:
    points: list[Point] = []

    def listen(new: list[Point]) -> None:
        points.extend(new)
        if len(points) > stop_after:
            raise Stopped

    with redirect_stdout(sys.stderr):
        result = execute(loaded, job, listen)
    named = [(name, name, value) for name, value in result["metrics"].items()]
    named += [(point.name, f"{point.name} at step {point.step}", point.value) for point in points]
    return _Run(result, {key: v for name, key, v in named if not is_cost(name, loaded.task.metrics)}, points)


def _same(claim: str, first: _Run, second: _Run) -> Finding:
    if second.result["outcome"] == "failed":
        return "FAILED", f"{claim}\n{second.result['error']}"
    for key in {**first.numbers, **second.numbers}:
        one, other = first.numbers.get(key), second.numbers.get(key)
        close = one is not None and other is not None and math.isclose(one, other, rel_tol=1e-6)
        if not close and repr(one) != repr(other):
            return "FAILED", f"{claim}: {key} was {one}, then {other}"
    return "ok", claim


def findings(loaded: LoadedTask, given: Mapping[str, Any], scratch: Path) -> Iterator[Finding]:
    params, key = Preflight(loaded, scratch)(given)
    yield "ok", "it loads, and its parameters and inputs are valid"
    objective = loaded.task.default_objective(params)

    def job(name: str) -> Job:
        folder = scratch / name
        return Job(
            key, dict(given), 0, [objective], None, True, folder, folder / "checkpoint", folder / "cache"
        )

    first = _run(loaded, job("first"))
    if first.result["outcome"] != "finished":
        yield (
            "FAILED",
            f"it returns a finite {objective}\n{first.result.get('error', first.result['metrics'])}",
        )
        return
    yield "ok", f"it returns a finite {objective}"
    if missing := [name for name in loaded.task.metrics if name not in first.result["metrics"]]:
        yield "note", f"it declares metrics that it didn't return: {', '.join(missing)}"
    if not any(point.name == objective for point in first.points):
        yield "note", f"it reports no curve of {objective}, so it can't be pruned on that"
    yield _same("the same seed gives the same numbers", first, _run(loaded, job("second")))
    if (scratch / "first" / "cache").exists():
        cached = replace(job("cached"), cache=job("first").cache)
        yield _same("cached stages give the same numbers", first, _run(loaded, cached))
    if (scratch / "first" / "checkpoint").exists():
        _run(loaded, job("resumed"), stop_after=len(first.points) * 2 // 3)
        yield _same(
            "a trial resumed from its checkpoint gives the same numbers", first, _run(loaded, job("resumed"))
        )
