"""What a stage writes by relative paths, which every trial that uses it must find in its own mirror."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from harness.records import Read
from harness.trial import journal, reads, relative_writes
from harness.trial.inside.watching import Process


class StageWrites:
    """Made before the stage runs."""

    def __init__(self) -> None:
        self._before = relative_writes.own_files()

    def files(self) -> dict[str, bytes]:
        return {name: Path(name).read_bytes() for name in relative_writes.own_files() - self._before}

    def ties(self, value: bytes, entries: Iterable[journal.Entry]) -> list[Read]:
        """A read that never holds again, if the stage is of use to this trial alone.

        It is if its pickled `value` has a path into this trial's mirror, or it has changed an earlier file.
        """
        if not (mirror := Process.mirror):
            return []
        written = {entry.path for entry in entries if entry.kind in ("wrote", "made")}
        changed = any(os.path.abspath(name) in written for name in self._before)  # noqa: PTH100
        pointing = all(os.fsencode(part) in value for part in Path(mirror.root).parts[-2:])
        return (
            [Read("file", f"{mirror.root}/no such file", [], reads.UNSTEADY)] if changed or pointing else []
        )


def write_again(files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content)
