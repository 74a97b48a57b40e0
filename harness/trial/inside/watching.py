"""What a process does with the user's files: its reads go to the journal, and its writes to the mirror."""

from __future__ import annotations

import _thread
import os
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from .mirror import FOLDER, Mirror, version

_SYSTEM = ["/proc", "/sys", "/dev/fd", "/dev/pts", "/etc", "/bin", "/sbin", "/lib", "/lib64", "/System"]
_SYSTEM += [
    f"{prefix}/{part}"
    for prefix in ("/usr", "/usr/local", sys.prefix, sys.base_prefix)
    for part in ("bin", "include", "lib", "lib64", "sbin", "share")
]
_SYSTEM += [os.path.expanduser(f"~/{part}") for part in (".cache", ".nv", ".triton", "Library/Caches")]
_SYSTEM += [os.path.dirname(os.__file__), __file__.rsplit("/", 3)[0]]  # the standard library, and the harness
_TOOLS = ("/site-packages/", "/dist-packages/", "/.git/", "/torchinductor_")


class _Thread(_thread._local):
    paused = False
    in_mirror = False


class Process:
    """This one, once it has joined a trial."""

    mirror: Mirror | None = None
    system: tuple[str, ...] = ()  # the folders that hold nothing of the user's
    packages: tuple[str, ...] = ()  # the task's and its plug-ins', whose data counts wherever it is installed
    log: Callable[..., None]  # takes an entry's kind, path, version and carried read
    is_own: Callable[[str], bool]  # of a source file


thread = _Thread()


def join(log: Callable[..., None], is_own: Callable[[str], bool]) -> None:
    Process.log, Process.is_own = log, is_own
    if FOLDER in os.environ:  # the trial's own process has yet to make it
        Process.mirror = Mirror(os.environ[FOLDER])
    Process.system = tuple(f"{_real(folder)}/" for folder in _SYSTEM)


def is_users(path: str) -> bool:
    """What counts is where a file really is, and not where the mirror lies."""
    real = f"{_real(path)}/"
    if real.startswith(Process.packages):
        return True
    return not real.startswith(Process.system) and not any(part in real for part in _TOOLS)


def _real(path: str) -> str:
    return (Process.mirror and Process.mirror.real(path)) or path


@contextmanager
def paused(pause: bool = True) -> Iterator[None]:
    """For what the harness or a library opens for itself."""
    before, thread.paused = thread.paused, pause
    try:
        yield
    finally:
        thread.paused = before


@contextmanager
def unwatched() -> Iterator[None]:
    """For changes to the mirror itself."""
    before, thread.in_mirror = thread.in_mirror, True
    try:
        with paused():
            yield
    finally:
        thread.in_mirror = before


def text_of(name: object) -> str | None:
    return os.fsdecode(name) if isinstance(name, (str, bytes, os.PathLike)) else None


def absolute(name: str) -> str:
    """Links stay in the path, since pointing one elsewhere changes what is read."""
    path = name if name.startswith("/") else os.path.join(os.getcwd(), name)
    if ".." in path.split("/"):
        folder, last = os.path.split(path.rstrip("/"))
        path = os.path.join(os.path.realpath(folder), last)
    return os.path.normpath(path)


def note(kind: str, name: object, read: object = None) -> None:
    """Log a path, if it is the user's."""
    if not Process.mirror or thread.paused or (text := text_of(name)) is None:
        return
    with paused(), suppress(OSError, ValueError):  # what can't be named here, the caller can't open
        path = absolute(text)
        if kind != "imported" and not is_users(path):
            return
        if kind == "read":
            path = re.sub(r"/__pycache__/([^/.]*)\.[^/]*\.pyc$", r"/\1.py", path)
        if kind in ("read", "opened") and os.path.exists(path) and not os.path.isfile(path):
            return
        path, found = (path, version(path)) if kind in ("wrote", "made") else Process.mirror.origin(path)
        Process.log(kind, path, found, read)


def mark(kind: str) -> None:
    if Process.mirror:
        Process.log(kind, "", [time.time_ns()], None)


def note_named(values: Iterable[object], folder: str = "") -> None:
    """Text that names a file may reach code that opens it unseen, such as another program."""
    for value in values:
        if isinstance(value, str) and os.path.isfile(path := os.path.join(folder, value)):
            note("opened", path)


def claim(name: object, content: bool = True, enter: bool = False) -> None:
    """Before a write. Python's own cache of bytecode is no output, and may stay where it is."""
    if Process.mirror and not thread.in_mirror and (text := text_of(name)) and "__pycache__" not in text:
        with unwatched(), suppress(ValueError):
            Process.mirror.claim(text, content, enter)
