"""What a trial's process is told, and what it answers."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.records import Outcome, Point, Read
from harness.sweep.schema import Prune
from harness.task.loading import Program

SYSTEM_METRICS_S = 10.0  # between samples of a trial's processor and memory use


@dataclass(frozen=True)
class Setting:
    """What is the same for every trial that one warm process starts."""

    program: Program
    cwd: Path
    threads: int | None  # None leaves every library its own default
    gpu: bool
    scratch: Path | None = None  # in place of the system's temporary folder


@dataclass(frozen=True)
class Job:
    given: dict[str, Any]
    seed: int
    objectives: list[str]
    inputs: dict[Path, str]  # the files that its identity covers, with their hashes
    folder: Path  # the same for every attempt at a trial, which is how the next one finds a checkpoint
    cache: Path
    prune: Prune | None = None
    timeout: float | None = None
    logged: bool = True  # whether what it prints goes to output.log, or else to standard error
    checkpoints: bool = True
    stop_after: int | None = None  # this many points

    @property
    def files(self) -> Path:
        return self.folder / "files"

    @property
    def checkpoint(self) -> Path:
        return self.folder / "checkpoint"


@dataclass(frozen=True)
class Surroundings:
    """Where a trial and its stages run."""

    cache: Path
    gpu: bool
    threads: int
    hardware: str
    folders: list[str]  # the task's, and the one that the command was started in

    @property
    def speed(self) -> tuple[int, str]:
        """Times compare only where this is the same."""
        return self.threads, self.hardware


@dataclass(frozen=True)
class Clocks:
    """Seconds that the task's function took."""

    wall: float = 0
    queued: float = 0  # ready to run, while other processes had the cores
    thread: float = 0  # computing, on the main thread
    family: float = 0  # computing, on every thread and child process


@dataclass(frozen=True)
class Result:
    outcome: Outcome
    metrics: dict[str, float] = field(default_factory=dict)
    error: str = ""
    device: str = ""
    hardware: str = ""
    threads: int = 0
    reads: list[Read] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    clocks: Clocks = Clocks()
    logged_params: dict[str, str] = field(default_factory=dict)  # by the trial's own MLflow calls
    logged_tags: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Update:
    """A running trial's news. At a `rung` it waits for an answer; with a `result` it has ended."""

    points: list[Point] = field(default_factory=list)
    rung: tuple[int, float] | None = None
    result: Result | None = None


@dataclass(frozen=True)
class Lost:
    """The trial's process is gone: killed, out of memory, timed out, or on a node that died."""

    reason: str
    counts: bool = True  # against its retries, unless it was lost for another trial's sake
