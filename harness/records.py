"""What is stored about sweeps, configurations and trials. docs/records.md describes the format."""

import json
import math
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

FORMAT = 2  # format 1 is this one without some fields that have defaults

Outcome = Literal["finished", "pruned", "diverged", "failed", "interrupted", "running"]


class Point(NamedTuple):
    name: str
    value: float
    step: int
    time_ms: int


class Read(NamedTuple):
    """Something of the user's that a trial or a stage has read, with a hash of what it found."""

    kind: Literal["code", "file", "names", "tree"]  # a module, a file, a folder's listing, or all below it
    path: str
    endings: list[str]  # of a folder's files that count; none means all
    digest: str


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
    resources: str = ""  # what it asked for
    hardware: str = ""  # the kind of processor or GPU that its times were measured on
    reads: list[Read] = field(default_factory=list)  # beyond what its configuration's key covers
    folders: list[str] = field(default_factory=list)  # the task's and the current one, which reads move with
    replaces: str = ""  # an attempt whose result had gone stale
    kept: list[str] = field(default_factory=list)  # the changes that --keep-results has accepted since
    files: int = 0  # how many it left
    reused_from: str = ""  # the sweep that ran it, if that was another
    logged_params: dict[str, str] = field(default_factory=dict)  # by the trial's own MLflow calls
    logged_tags: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.reads = [Read(*read) for read in self.reads]

    @property
    def key(self) -> str:
        return f"{self.configuration}/{self.seed}"

    @property
    def setup(self) -> str:
        return f"{self.resources} on {self.hardware}" if self.resources else ""

    @property
    def is_result(self) -> bool:
        return self.outcome in ("finished", "diverged") and not self.stopped


@dataclass
class ConfigurationRecord:
    """One set of parameter values, with its statistics over the seeds that its sweep last asked for."""

    key: str
    label: str
    task: str
    source: str
    params: dict[str, Any]  # every parameter that reaches it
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
    identity: str = ""  # a hash of the parameters and their files, which every version of the code shares
    inputs: dict[str, str] = field(default_factory=dict)  # the hash of each of those files
    setup: str = ""  # the resources and the hardware that its times are from
    plugins: dict[str, str] = field(default_factory=dict)  # the hash of each one's code, by its name
    phase: Literal["", "chooses", "reports", "both"] = ""  # in a sweep with `then`
    own_seeds: list[int] = field(default_factory=list)  # where `then` gave it others than the sweep's
    pool_size: int = 1  # how many configurations it is judged together with, itself included
    places: list[str] = field(default_factory=list, compare=False)  # the output folder and the current one

    def posed(self, names: Iterable[str]) -> str:
        """The same for configurations that agree on these parameters. A file stands for its content."""

        def plain(value: Any) -> Any:
            if isinstance(value, list):
                return [plain(item) for item in value]
            if isinstance(value, dict):
                return {key: plain(item) for key, item in value.items()}
            if isinstance(value, float) and value.is_integer():
                return int(value)
            return self.inputs.get(value, value) if isinstance(value, str) else value

        return json.dumps([plain(value_of(self.params, name)) for name in names], sort_keys=True)


class SweepVersion(NamedTuple):
    """One state of a sweep: what it asked for, on which code and files."""

    plan: str  # the name that its configurations carry
    asked: str  # a hash of what the sweep file and the command line asked for
    sources: list[str]  # the hashes of the task's code and its plug-ins'
    complete: bool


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
    setup: str = ""  # the resources and the hardware that times count for
    versions: list[SweepVersion] = field(default_factory=list)  # the latest ones, this one last
    sources: dict[str, dict[str, str]] = field(default_factory=dict)  # the hash of each file in their sources
    conditions: list[str] = field(default_factory=list)  # fixed and pooled ones too
    pool: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.versions = [SweepVersion(*version) for version in self.versions]

    def seeds_of(self, record: ConfigurationRecord) -> list[int]:
        return record.own_seeds or self.seeds

    def completed(self) -> "SweepRecord":
        *earlier, this = self.versions
        return replace(self, complete=True, versions=[*earlier, this._replace(complete=True)])


Verdict = Literal["pass", "improved", "inconclusive", "regressed", "broken"]


@dataclass
class NightRecord:
    """One night of a suite. The latest that was accepted is the baseline."""

    key: str
    started_ms: int
    commit: str
    dirty: bool
    hardware: str
    cases: dict[str, dict[str, Any]]  # each configuration's Readings
    verdict: Verdict = "inconclusive"
    accepted: bool = False
    against: str = ""  # what it was compared with
    findings: list[dict[str, Any]] = field(default_factory=list)
    number: int = 0  # one more than the night before, whatever the clock says


def text(value: Any) -> str:
    """A parameter's value as it is shown, and as MLflow stores it."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def value_of(values: Mapping[str, Any], name: str) -> Any:
    """By a name that may be dotted, whether a nested model is there as a whole or field by field."""
    if name in values:
        return values[name]
    outer, _, inner = name.partition(".")
    if isinstance(values.get(outer), Mapping):
        return value_of(values[outer], inner)
    return {key: value for key, value in values.items() if key.startswith(f"{name}.")} or None


def now_ms() -> int:
    return time.time_ns() // 10**6


def outcome_of(metrics: Mapping[str, float], objectives: Iterable[str]) -> Outcome:
    """The outcome of a trial that returned `metrics`."""
    values = [metrics.get(name) for name in objectives]
    if any(value is not None and not math.isfinite(value) for value in values):
        return "diverged"
    return "failed" if None in values else "finished"
