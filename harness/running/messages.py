"""What the driver and a trial say to each other."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.records import Point
from harness.sweep.schema import Prune


@dataclass(frozen=True)
class Setting:
    """What is the same for every trial of a sweep."""

    task: str
    sources: dict[str, bytes]  # a task file and its helpers, by relative path, for nodes that can't see them
    cwd: Path
    marker: Path  # a node that sees it shares the output folder
    prune: Prune | None


@dataclass(frozen=True)
class Update:
    """A running trial's news. At a `rung` it waits for an answer; with a `result` it has ended."""

    where: dict[str, str] = field(default_factory=dict)
    points: list[Point] = field(default_factory=list)
    rung: tuple[int, float] | None = None
    result: dict[str, Any] | None = None


@dataclass(frozen=True)
class Started:
    """A worker has taken the trial."""


@dataclass(frozen=True)
class Lost:
    """The trial's worker is gone: killed, out of memory, timed out, or on a node that died."""

    reason: str


Message = Update | Started | Lost
