"""Results on their way to MLflow: numbered files of JSON lines, each removed once it is delivered."""

import json
import os
import re
import shutil
import threading
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

from harness.records import FORMAT, ConfigurationRecord, Point, SweepRecord, TrialRecord
from harness.task.identity import digest
from harness.tracking.encoding import check_format

SEGMENT_BYTES = 4_000_000  # bounds a batch's memory, however long the server was away


@dataclass
class Batch:
    """The net effect of some events: the last state of each run, and all of its new points."""

    sweep: SweepRecord | None = None
    configurations: dict[str, ConfigurationRecord] = field(default_factory=dict)
    trials: dict[str, TrialRecord] = field(default_factory=dict)
    points: dict[str, list[Point]] = field(default_factory=dict)  # by attempt


def file_name(name: str) -> str:
    return re.sub(r"[^\w-]+", "_", name)[:50]


def slug(name: str, *more: str) -> str:
    """A folder name that no other sweep has."""
    return f"{file_name(name)}-{digest([name, *more])[:8]}"


def read_segment(path: Path, batch: Batch) -> Batch:
    for line in path.read_bytes().splitlines():
        try:
            event = json.loads(line)
        except ValueError:  # a crash cut it short; the trial that it told of will run again
            break
        if "sweep" in event:
            check_format(event["format"], str(path))
            batch.sweep = SweepRecord(**event["sweep"])
            continue
        configuration = ConfigurationRecord(**event["configuration"])
        batch.configurations[configuration.key] = configuration
        if event["trial"]:
            trial = TrialRecord(**event["trial"])
            batch.trials[trial.key] = trial
            batch.points.setdefault(trial.attempt, []).extend(map(Point._make, event["points"]))
    return batch


class Outbox:
    """One sweep's events for one store. One thread appends while another delivers."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.sweep: SweepRecord | None = None
        self._open: TextIO | None = None
        self._lock = threading.Lock()
        self._number = max((int(path.stem) for path in self.segments()), default=0)

    def segments(self) -> list[Path]:
        return sorted(self.folder.glob("*.jsonl"))

    def files(self, attempt: str) -> Path:
        """Where an attempt's artifacts wait."""
        return self.folder / "files" / attempt

    def address(self, attempt: str, run_id: str) -> None:
        """Set an attempt's artifacts aside for their run, which now exists."""
        if self.files(attempt).is_dir():
            (self.folder / "uploads").mkdir(exist_ok=True)
            self.files(attempt).rename(self.folder / "uploads" / run_id)

    def uploads(self) -> list[Path]:
        """The folders that wait for a run, each named after it."""
        return sorted(self.folder.glob("uploads/*"))

    def begin(self, sweep: SweepRecord) -> None:
        """Later events belong to this version of the sweep."""
        with self._lock:
            self._close()
            self.sweep = sweep
            self._write([])

    def append(
        self,
        configuration: ConfigurationRecord,
        trial: TrialRecord | None = None,
        points: Sequence[Point] = (),
    ) -> None:
        event = {"configuration": vars(configuration), "trial": trial and vars(trial), "points": points}
        with self._lock:
            self._write([event])

    def _write(self, events: Iterable[object]) -> None:
        if self._open is None:
            self._number += 1
            self.folder.mkdir(parents=True, exist_ok=True)
            self._open = (self.folder / f"{self._number:012}.jsonl").open("x", encoding="ascii")
            events = [{"format": FORMAT, "sweep": vars(self.sweep)}, *events]
        self._open.writelines(json.dumps(event, separators=(",", ":")) + "\n" for event in events)
        self._open.flush()
        if self._open.tell() > SEGMENT_BYTES:
            self._close()

    def _close(self) -> None:
        if file := self._open:
            self._open = None
            with suppress(OSError), file:  # on a full disk, the append has already raised
                os.fsync(file.fileno())

    def seal(self) -> list[Path]:
        """Put all events so far on the disk, and return the segments that hold them, oldest first."""
        with self._lock:
            self._close()
            return self.segments()

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
