"""A log of the user's files that a trial's processes open, kept by Python's audit hook.

Every process appends to one file and follows it, so a data loader's workers log each file once between them.
"""

import dis
import json
import os
import re
import stat
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path
from types import CodeType, FrameType
from typing import Any, Literal, NamedTuple

from harness.records import Read
from harness.task.content import version_of
from harness.task.snapshot import is_library, is_own

# "opened" is for reading or writing, and counts as read if the file stays as it was. "made" is a folder that
# the trial owns, "launched" marks the start of another program, and "stage" that of a stage.
Kind = Literal["read", "opened", "listed", "imported", "carried", "wrote", "made", "launched", "stage"]

_SYSTEM = ["/proc", "/sys", "/dev/fd", "/dev/pts", "/etc", "/bin", "/sbin", "/lib", "/lib64", "/System"]
_SYSTEM += [
    f"{prefix}/{part}"
    for prefix in ("/usr", "/usr/local", sys.prefix, sys.base_prefix)
    for part in ("bin", "include", "lib", "lib64", "sbin", "share")
]
_SYSTEM += [os.path.expanduser(f"~/{part}") for part in (".cache", ".nv", ".triton", "Library/Caches")]  # noqa: PTH111
_NOT_THE_USERS = re.compile(f"^({'|'.join(map(re.escape, _SYSTEM))})/|/(\\.git|torchinductor_[^/]*)/")
_STANDARD = f"{Path(os.__file__).parent}/"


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


class _Thread(threading.local):
    paused = False


_thread = _Thread()
_journals: list[Journal] = []


def start(file: Path) -> None:
    """For the rest of this process's life."""
    _journals.append(Journal(file))
    sys.addaudithook(_audit)


def entries() -> list[Entry]:
    return _journals[0].entries() if _journals else []


@contextmanager
def paused(pause: bool = True) -> Iterator[None]:
    """For what the harness or a library opens for itself."""
    before, _thread.paused = _thread.paused, pause
    try:
        yield
    finally:
        _thread.paused = before


def note(kind: Kind, name: object, read: Read | None = None) -> None:
    """Log a path, if it is the user's."""
    if not _journals or _thread.paused or not isinstance(name, str | bytes | os.PathLike):
        return
    with paused(), suppress(OSError, ValueError):  # what can't be named here, the caller can't open
        path = absolute(os.fsdecode(name))
        if kind != "imported" and (is_library(f"{path}/") or _NOT_THE_USERS.search(f"{path}/")):
            return
        if kind == "read" and "/__pycache__/" in path:
            path = source_from_cache(path)
        version = None
        with suppress(FileNotFoundError):
            status = Path(path).stat()
            if kind in ("read", "opened") and not stat.S_ISREG(status.st_mode):
                return
            version = version_of(status)
        _journals[0].add(Entry(kind, path, _keepers(), version, read))


def mark(kind: Literal["launched", "stage"]) -> None:
    for journal in _journals:
        journal.add(Entry(kind, "", (), [time.time_ns()]))


def note_named(values: Iterable[object], folder: str = "") -> None:
    """Text that names a file may reach code that opens it unseen, such as another program."""
    for value in values:
        if isinstance(value, str) and os.path.isfile(path := os.path.join(folder, value)):  # noqa: PTH113, PTH118
            note("opened", path)


def absolute(name: str) -> str:
    """Links stay in the path, since pointing one elsewhere changes what is read."""
    path = Path(name).absolute()
    return str(path.parent.resolve() / path.name if ".." in path.parts else path)


def _frames() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe()
    while frame := frame and frame.f_back:
        yield frame


def _keepers() -> tuple[tuple[str, str], ...]:
    """Where the own functions on the stack could keep what they read, beyond their return."""
    found: set[tuple[str, str]] = set()
    for frame in _frames():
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


def _opened(path: object, mode: str | None, flags: int) -> None:
    if flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL | os.O_APPEND):
        note("wrote", path)
    else:  # `os.open` gives no mode, and doesn't say which folder a relative name starts at
        note("opened" if flags & os.O_RDWR or mode is None else "read", path)


def _listed(path: object) -> None:
    if not any("importlib" in frame.f_code.co_filename for frame in _caller_frames()[:4]):
        note("listed", "." if path is None else path)


def _caller_frames() -> list[FrameType]:
    return [frame for frame in _frames() if frame.f_code.co_filename != __file__]


def _launched(command: Any, folder: Any = None) -> None:
    files = [frame.f_code.co_filename for frame in _caller_frames()]
    callers = [
        file for file in files if file.startswith("/") and ("-packages/" in file or _STANDARD not in file)
    ]
    if callers and is_own(callers[0]):  # a library's own helper programs write nothing of the user's
        mark("launched")
    for argument in map(os.fsdecode, command if isinstance(command, list | tuple) else [command]):
        note_named([argument, *re.split(r"""[\s=<>|;&'"]+""", argument)], os.fsdecode(folder or ""))


def _removed(path: object, folder_descriptor: int | None) -> None:
    if folder_descriptor in (None, -1):
        note("wrote", path)


def _renamed(old: object, new: object, *_: object) -> None:
    note("made", old)
    note("made", new)


_HANDLERS: dict[str, Callable[..., object]] = {
    "open": _opened,
    "os.listdir": _listed,
    "os.scandir": _listed,
    "os.remove": _removed,
    "os.rename": _renamed,
    "shutil.rmtree": lambda path, *_: note("made", path),
    "tempfile.mkdtemp": lambda path: note("made", path),
    "sqlite3.connect": lambda path: note("opened", path),
    "ctypes.dlopen": lambda path: note_named([path]),
    "import": lambda module, file, *_: note("read", file),  # only a compiled module comes with its file
    "os.system": _launched,
    "subprocess.Popen": lambda program, arguments, folder, _: _launched(arguments, folder),
}


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _HANDLERS and not _thread.paused:
        _HANDLERS[event](*arguments)
