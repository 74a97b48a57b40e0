"""What `once`, `check` and `list` are pointed at: a task, or a sweep file that names a task or a command."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.records import text
from harness.sweep import overrides
from harness.sweep.grid import combinations
from harness.sweep.loading import read_document, sweep_from
from harness.sweep.schema import Sweep
from harness.task.loading import LoadedTask, load_task


def is_sweep_file(name: str) -> bool:
    return name.lower().endswith((".yaml", ".yml", ".json"))


def task_of(name: str) -> LoadedTask:
    return (
        sweep_from(name, *read_document(name), ())[1] if is_sweep_file(name) else load_task(name, Path.cwd())
    )


def trial_of(
    name: str, arguments: Sequence[str], stored: dict[str, Any] | None = None
) -> tuple[LoadedTask, dict[str, Any]]:
    """A parameter that the arguments don't set has its `stored` value, or else the sweep's first."""
    if stored is not None or not is_sweep_file(name):
        loaded = task_of(name)
        return loaded, (stored or {}) | overrides.single_values(loaded.task.params, arguments)
    sweep, loaded = sweep_from(name, *read_document(name), arguments)
    for key, value in overrides.split(arguments).items():
        if any(len(grid.get(key, ())) > 1 for grid in sweep.grid):
            raise InputError(f"{key}: one trial takes one value, got {value}; `harness run` takes an axis")
    first = _first_values(sweep)
    if first:
        print("note: with", *(f"{key}={text(value)}" for key, value in first.items()), file=sys.stderr)
    return loaded, sweep.params | first


def _first_values(sweep: Sweep) -> dict[str, Any]:
    values, start = next(combinations(sweep.grid)), sweep.start[0] if sweep.start else {}
    for _ in sweep.search:  # since one may depend on a later one
        for name, axis in sweep.search.items():
            if axis.applies(sweep.params | values):
                low = int(axis.low) if axis.low is not None and axis.low.is_integer() else axis.low
                values[name] = start.get(name, axis.choices[0] if axis.choices else low)
    return values
