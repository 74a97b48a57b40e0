"""One trial in this process, without Ray or MLflow."""

import csv
import sys
import time
from collections.abc import Mapping
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.records import Point
from harness.sweep import overrides
from harness.task.loading import LoadedTask
from harness.task.parameters import Preflight
from harness.trial.execute import Job, execute


def settings(loaded: LoadedTask, arguments: list[str]) -> dict[str, Any]:
    given = {}
    for name, text in overrides.split(arguments).items():
        given[name], *more = overrides.parameter_values(loaded.task.params, name, text)
        if more:
            raise InputError(f"{name}: one trial takes one value, got {text}; `harness run` takes an axis")
    return given


def run_single(
    loaded: LoadedTask, given: Mapping[str, Any], seed: int, out: Path, threads: int | None = None
) -> tuple[dict[str, Any], list[Point]]:
    """The fields of the trial's record, and its curves. Outputs go straight into `out`."""
    params, key = Preflight(loaded, out)(given)
    out.mkdir(parents=True, exist_ok=True)
    objectives = [loaded.task.default_objective(params)]
    checkpoint = out / f".checkpoint-{key}-{seed}"
    job = Job(key, dict(given), seed, objectives, threads, True, out, checkpoint, out / "cache")
    points: list[Point] = []
    shown = time.monotonic()

    def listen(new: list[Point]) -> None:
        nonlocal shown
        points.extend(new)
        if new and time.monotonic() - shown > 2:
            shown = time.monotonic()
            last = {point.name: point.value for point in new[-8:]}
            print(f"step {new[-1].step}:", *(f"{name}={value:.5g}" for name, value in last.items()))

    with redirect_stdout(sys.stderr):  # standard output is for results
        result = execute(loaded, job, listen)
    if result["outcome"] != "failed":
        checkpoint.unlink(missing_ok=True)
    return result, points


def write_curves(path: Path, points: list[Point]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(
            [("metric", "step", "value"), *((p.name, p.step, p.value) for p in points)]
        )
