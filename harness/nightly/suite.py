"""A suite: one sweep file, or a file that lists several under `sweeps:`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import Field

from harness.errors import InputError, errors_about
from harness.sweep.loading import read_document, sweep_from
from harness.sweep.plan import Plan
from harness.sweep.schema import Section, Text
from harness.task.definition import Metric
from harness.task.identity import digest
from harness.task.parameters import flat_values, resolve, validated


class _Listing(Section):
    name: Text
    description: Text = ""
    sweeps: list[dict[str, Any]] = Field(min_length=1)


@dataclass(frozen=True)
class Benchmark:
    """A configuration, known by what was asked for and not by its code, so that it outlives edits."""

    key: str
    label: str
    plan: Plan
    given: dict[str, Any]
    configuration: str  # tonight's key in MLflow
    data: str

    @property
    def metrics(self) -> Mapping[str, Metric]:
        return self.plan.loaded.task.metrics


@dataclass(frozen=True)
class Suite:
    name: str
    plans: list[Plan]
    benchmarks: list[Benchmark]


def experiment_name(suite: str, sweep: str | None = None) -> str:
    return "/".join(filter(None, ["nightly", suite, sweep]))


def load_suite(file: str, arguments: Sequence[str], out: Path, night: str) -> Suite:
    document, base = read_document(file)
    if "sweeps" in document:
        with errors_about(file):
            listing = validated(_Listing, document)
            if arguments:
                raise InputError(f"a suite of several sweeps takes no overrides, got {arguments[0]!r}")
        loaded = [sweep_from(file, entry, base, ()) for entry in listing.sweeps]
        name = listing.name
    else:
        loaded = [sweep_from(file, document, base, arguments)]
        name = loaded[0][0].name
    plans, benchmarks = [], []
    with errors_about(file):
        if len({sweep.name for sweep, _ in loaded}) < len(loaded):
            raise InputError(f"each sweep needs a name of its own, got {[sweep.name for sweep, _ in loaded]}")
        for sweep, task in loaded:
            for key in ("search", "prune", "then"):
                if getattr(sweep, key):
                    raise InputError(
                        f"{key}: every night must run the same trials, so a suite has grids only"
                    )
            renamed = sweep.model_copy(update={"name": experiment_name(name, sweep.name)})
            plans.append(Plan(file, renamed, task, out, salt=night))
            benchmarks += [_benchmark(plans[-1], sweep.name, cell.given) for cell in plans[-1].cells]
    return Suite(name, plans, benchmarks)


def _benchmark(plan: Plan, sweep: str, given: dict[str, Any]) -> Benchmark:
    record, values = plan.configuration(given), flat_values(resolve(plan.loaded.task, given), given)
    asked = {name: values.get(name, given[name]) for name in given}
    # Inputs go by their place within the suite's inputs, so a suite can be moved, and its data edited.
    root = os.path.commonpath([path.parent for path in plan.inputs]) if plan.inputs else "/"
    key = digest([sweep, asked], lambda path: os.path.relpath(path, root))[:16]
    data = digest([asked, {name: value for name, value in values.items() if isinstance(value, Path)}])
    return Benchmark(key, f"{sweep}: {record.label}" if plan.swept else sweep, plan, given, record.key, data)
