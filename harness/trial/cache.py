"""The stage cache on disk: one file for each result, and a lock while it is being computed."""

import os
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from harness.records import Point, Read
from harness.trial import pickles

_OURS = re.compile(r"\w*-[0-9a-f]{32}")  # the folder may be one of the user's, with files of their own


@dataclass(frozen=True)
class Entry:
    """A stage's value, with all that computing it would have added to a trial."""

    value: bytes  # pickled, so that every use gets a copy of its own
    seconds: float
    memory: dict[str, float]  # how far it raised each peak above what the trial held at its start
    points: list[Point]
    files: dict[str, bytes]
    links: dict[str, str]
    reads: list[Read]
    folders: list[str]
    written: dict[str, bytes]  # by relative paths


@dataclass(frozen=True)
class StageCache:
    folder: Path

    def path(self, function: str, key: str) -> Path:
        name = re.sub(r"\W", "", function, flags=re.ASCII)[:80]
        return self.folder / f"{name}-{key}.stage"

    def fetch(
        self, path: Path, usable: Callable[[Entry], bool], compute: Callable[[Path], Entry], wait: bool
    ) -> Entry | None:
        """Load a `usable` entry, or else `compute(work folder)` it.

        None if another process is at it, unless `wait`. The system frees the lock of a process that dies,
        and the next one finds its work folder.
        """
        if entry := self._load(path, usable):
            return entry
        self.folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(path.with_suffix(".lock"))
        try:
            lock.acquire(blocking=wait, poll_interval=0.02)
        except Timeout:
            return None
        try:
            if not (entry := self._load(path, usable)):
                entry = compute(path.with_suffix(".work"))
                pickles.save(path, entry)
                shutil.rmtree(path.with_suffix(".work"), ignore_errors=True)
            return entry
        finally:
            lock.release()

    def _load(self, path: Path, usable: Callable[[Entry], bool]) -> Entry | None:
        entry: Entry | None = next(iter(pickles.load(path)), None)
        if not (entry and usable(entry)):
            return None
        with suppress(OSError):  # a colleague's entry, or one pruned just now
            os.utime(path)  # pruning goes by last use
        return entry

    def _ours(self, ending: str) -> list[Path]:
        return [path for path in self.folder.glob(f"*{ending}") if _OURS.fullmatch(path.stem)]

    def entries(self) -> dict[Path, os.stat_result]:
        """Every entry, the most recently used first."""
        found = {path: path.stat() for path in self._ours(".stage")}
        return dict(sorted(found.items(), key=lambda item: -item[1].st_mtime))

    def remove(self, path: Path) -> None:
        path.unlink(missing_ok=True)
        path.with_suffix(".lock").unlink(missing_ok=True)

    def remove_abandoned(self) -> None:
        """Remove the checkpoints of stages that nobody is computing."""
        for work in self._ours(".work"):
            with suppress(Timeout), FileLock(work.with_suffix(".lock"), blocking=False):
                shutil.rmtree(work)
