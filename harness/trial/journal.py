"""A log of the user's files that a trial's processes open, kept by Python's audit hook.

Every process appends to one file and follows it, so a data loader's workers log each file once between them.
"""

import dis
import json
import os
import threading
from functools import cache
from pathlib import Path
from types import CodeType
from typing import Any, Literal, NamedTuple

from harness.records import Read
from harness.task.snapshot import is_own
from harness.trial.inside import hooks, watching
from harness.trial.inside.watching import mark, note, note_named, paused

__all__ = ["Entry", "absolute", "entries", "mark", "note", "note_named", "paused", "start"]

# "opened" is for reading or writing, and counts as read if the file stays as it was. "made" is a folder that
# the trial owns, "launched" marks the start of another program, and "stage" that of a stage.
Kind = Literal["read", "opened", "listed", "imported", "carried", "wrote", "made", "launched", "stage"]


class Entry(NamedTuple):
    kind: Kind
    path: str
    keepers: tuple[tuple[str, str], ...]  # by file and name: the globals and functions that may hold on to it
    version: list[int] | None = None  # None where there is no such file
    read: Read | None = None  # "carried" from a cached stage or a checkpoint


class Journal:
    def __init__(self, file: Path) -> None:
        self._descriptor = os.open(file, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600)
        self._offset = 0
        self._entries: list[Entry] = []
        self._seen: set[object] = set()
        self._lock = threading.RLock()
        os.register_at_fork(before=self.entries, after_in_child=self._renew_lock)

    def _renew_lock(self) -> None:
        self._lock = threading.RLock()

    def entries(self) -> list[Entry]:
        """Every process's so far."""
        with self._lock:
            if unread := os.fstat(self._descriptor).st_size - self._offset:
                for line in os.pread(self._descriptor, unread, self._offset).split(b"\n")[:-1]:
                    self._offset += len(line) + 1
                    self._take(*json.loads(line))
            return self._entries

    def _take(self, kind: Kind, path: str, keepers: Any, version: Any, read: Any) -> None:
        entry = Entry(kind, path, tuple(map(tuple, keepers)), version, read and Read(*read))
        self._entries.append(entry)
        if kind == "stage":  # it needs its own entries of what the trial has opened before
            self._seen.clear()
        elif not read:
            self._seen.add(entry[:3])

    def add(self, entry: Entry) -> None:
        self.entries()
        if entry[:3] not in self._seen:
            os.write(self._descriptor, json.dumps(entry).encode() + b"\n")


_journals: list[Journal] = []


def start(file: Path) -> None:
    """For the rest of this process's life."""
    _journals.append(Journal(file))
    watching.join(_log, is_own)
    hooks.install()


def entries() -> list[Entry]:
    return _journals[0].entries() if _journals else []


def absolute(name: str) -> str:
    """The path under which a read of `name` is logged."""
    with paused():
        path, mirror = watching.absolute(name), watching.Process.mirror
        return mirror.origin(path)[0] if mirror else path


def _log(kind: Kind, path: str, version: list[int] | None, read: Read | None) -> None:
    _journals[0].add(Entry(kind, path, _keepers() if path else (), version, read))


def _keepers() -> tuple[tuple[str, str], ...]:
    """Where the own functions on the stack could keep what they read, beyond their return."""
    found: set[tuple[str, str]] = set()
    for frame in hooks.frames():
        code = frame.f_code
        if code.co_filename.startswith("/") and is_own(code.co_filename):
            names = [
                name for name in code.co_names if isinstance(frame.f_globals.get(name), dict | list | set)
            ]
            names += _assigned_globals(code)
            bound = frame.f_globals.get(code.co_name)
            bound = getattr(bound, "function", bound)  # a task's
            defaults = getattr(bound, "__defaults__", None) or ()
            if getattr(bound, "__code__", None) is not code or any(isinstance(d, dict) for d in defaults):
                names.append(code.co_name)  # a module's top level, a method, or a function with a memory
            found.update((code.co_filename, name) for name in names)
    return tuple(sorted(found))


@cache
def _assigned_globals(code: CodeType) -> list[str]:
    return [step.argval for step in dis.get_instructions(code) if step.opname == "STORE_GLOBAL"]
