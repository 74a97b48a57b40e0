"""What is stored about sweeps, configurations and trials. docs/records.md describes the format."""

import json
import math
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

FORMAT = 1

Outcome = Literal["finished", "pruned", "diverged", "failed", "interrupted", "running"]


class Point(NamedTuple):
    name: str
    value: float
    step: int
    time_ms: int


@dataclass
class TrialRecord:
    """One attempt at one configuration with one seed."""

    configuration: str
    seed: int
    attempt: str
    started_ms: int
    ended_ms: int | None = None
    outcome: Outcome = "running"
    metrics: dict[str, float] = field(default_factory=dict)
    curves: dict[str, int] = field(default_factory=dict)  # the last step of each
    pictures: list[str] = field(default_factory=list)
    pruning: str = ""  # a hash of the objective and the settings that `rungs` go by
    rungs: list[tuple[int, float]] = field(default_factory=list)  # step and objective at each rung reached
    stopped: bool = False  # at the last of them
    error: str = ""
    host: str = ""
    node: str = ""  # Ray's id for it, since one host can be several nodes
    device: str = ""
    threads: int = 0

    @property
    def key(self) -> str:
        return f"{self.configuration}/{self.seed}"


@dataclass
class ConfigurationRecord:
    """One set of parameter values, with its statistics over the seeds that its sweep last asked for."""

    key: str
    label: str
    task: str
    source: str
    params: dict[str, Any]  # every parameter
    given: dict[str, Any]  # the ones that were set, as they were set
    plan: str = ""  # the last version of the sweep that included it
    cell: str = ""  # the grid cell whose search proposed it
    number: int = 0  # and as which of its points
    outcome: Outcome = "running"
    outcomes: dict[str, int] = field(default_factory=dict)  # seeds by outcome
    seeds: int = 0  # how many of them `metrics` is taken over
    metrics: dict[str, dict[str, float]] = field(default_factory=dict)
    pruned_at: int | None = None
    device: str = ""
    started_ms: int = 0
    changed_ms: int = field(default=0, compare=False)


@dataclass
class SweepRecord:
    """A sweep as it was last run."""

    name: str
    plan: str
    objectives: dict[str, Literal["min", "max"]]
    metrics: dict[str, dict[str, Any]]  # each declared Metric's fields
    levels: dict[str, list[str]]  # each swept parameter, with its text values in the order of the file
    seeds: list[int]
    task: str
    provenance: dict[str, str]
    complete: bool = False
    table: dict[str, Any] = field(default_factory=dict)  # the sweep file's layout for a paper


Verdict = Literal["pass", "improved", "inconclusive", "regressed", "broken"]


@dataclass
class NightRecord:
    """One night of a suite. The latest that was accepted is the baseline."""

    key: str
    started_ms: int
    commit: str
    dirty: bool
    hardware: str
    cases: dict[str, dict[str, Any]]  # each configuration's Measurement
    verdict: Verdict = "inconclusive"
    accepted: bool = False
    against: str = ""  # what it was compared with
    findings: list[dict[str, Any]] = field(default_factory=list)


def text(value: Any) -> str:
    """A parameter's value as it is shown, and as MLflow stores it."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def now_ms() -> int:
    return time.time_ns() // 10**6


def outcome_of(metrics: Mapping[str, float], objectives: Iterable[str]) -> Outcome:
    """The outcome of a trial that returned `metrics`."""
    values = [metrics.get(name) for name in objectives]
    if any(value is not None and not math.isfinite(value) for value in values):
        return "diverged"
    return "failed" if None in values else "finished"
