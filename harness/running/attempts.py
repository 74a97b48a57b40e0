"""One attempt at a trial: its record, its folder, and how it ends."""

import shutil
import uuid
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.records import Point, TrialRecord, now_ms
from harness.running.messages import Update
from harness.search.ledger import Ledger
from harness.tracking.outbox import Outbox

ERROR_LENGTH = 4000


@dataclass(eq=False)
class Attempt:
    ledger: Ledger
    record: TrialRecord
    folder: Path  # the same for every attempt at a trial, which is how the next one finds a checkpoint
    started: bool = False
    published: bool = False
    waiting: bool = False  # at a rung, for an answer
    last: dict[str, Point] = field(default_factory=dict)

    @classmethod
    def new(cls, ledger: Ledger, seed: int, work: Path, pruning: str) -> "Attempt":
        record = TrialRecord(ledger.record.key, seed, uuid.uuid4().hex, now_ms(), pruning=pruning)
        return cls(ledger, record, work / f"{ledger.record.key}-{seed}")

    @property
    def files(self) -> Path:
        return self.folder / "files"

    @property
    def checkpoint(self) -> Path:
        return self.folder / "checkpoint"

    def take(self, update: Update) -> None:
        """Note a worker's news. The points of an update with a result go out with that result."""
        vars(self.record).update(update.where)
        for point in update.points:
            if point.step >= self.last.get(point.name, point).step:
                self.last[point.name] = point
        if update.rung:
            self.record.rungs.append(update.rung)
            self.waiting = True
        if update.result is None and (update.points or not self.published):
            self.publish(update.points)

    def publish(self, points: list[Point]) -> None:
        self.ledger.publish_trial(self.record, points)
        self.published = True

    def end(self, result: Mapping[str, Any], points: list[Point], outbox: Outbox) -> None:
        """Record the trial's outcome, and hand its files to the outbox."""
        record = self.record
        vars(record).update(result, ended_ms=now_ms())
        record.curves = {
            name: last.step for name, last in self.last.items() if not name.startswith("system/")
        }
        record.pictures = sorted(path.stem for path in self.files.glob("*.png"))
        self._hand_over(outbox.files(record.attempt))
        record.error = record.error[-ERROR_LENGTH:]
        self.ledger.done[record.seed] = record
        self.publish(points + self._final_points())

    def _final_points(self) -> list[Point]:
        """MLflow shows a curve's last point, so a result that differs from it goes one step further."""
        points = []
        for name, value in self.record.metrics.items():
            last = self.last.get(name)
            if last is None or repr(last.value) != repr(value):
                points.append(Point(name, value, last.step + 1 if last else 0, now_ms()))
        return points

    def _hand_over(self, target: Path) -> None:
        resumable = self.record.outcome == "failed" and self.checkpoint.exists()
        if not resumable:  # first, so that no crash leaves a checkpoint without the files written before it
            self.checkpoint.unlink(missing_ok=True)
        if self.files.is_dir() and any(self.files.iterdir()):
            target.parent.mkdir(parents=True, exist_ok=True)
            if resumable:
                shutil.copytree(self.files, target)
            else:
                shutil.move(self.files, target)
        if self.record.error:
            with suppress(OSError):  # the disk may be what failed
                target.mkdir(parents=True, exist_ok=True)
                (target / "traceback.txt").write_text(self.record.error, "utf-8", "backslashreplace")
        if not resumable:
            shutil.rmtree(self.folder, ignore_errors=True)
