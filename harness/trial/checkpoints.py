"""A checkpoint: a task's own state, behind a heading with all that the harness needs to carry on."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.records import Point, Read
from harness.trial import pickles
from harness.trial.reads import Files


@dataclass(frozen=True)
class Heading:
    points: list[Point]
    seconds: float
    peaks: dict[str, float]
    random_state: dict[str, Any]
    reads: list[Read]
    folders: list[str]
    speed: tuple[int, str] | None  # None if it has been resumed on other hardware


def discard_if_stale(path: Path, folders: list[str]) -> None:
    """As it is if it was made from files that have since changed."""
    for heading in pickles.load(path):
        if isinstance(heading, Heading) and not Files(folders).changed(heading.reads, heading.folders):
            return
    path.unlink(missing_ok=True)
