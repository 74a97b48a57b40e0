"""Python's audit events, and the two functions by which a path could leave the mirror unnoticed."""

from __future__ import annotations

import functools
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from types import FrameType

from .copying import copy_what_is_small
from .mirror import PROJECT
from .watching import Process, absolute, claim, mark, note, note_named, text_of, thread, unwatched

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_STANDARD, _HERE = (f"{os.path.dirname(file)}/" for file in (os.__file__, __file__))
_prepared: set[str] = set()  # the folders in which programs have been launched


def install() -> None:
    """For the rest of this process's life."""
    sys.addaudithook(_audit)
    realpath, chdir = os.path.realpath, os.chdir

    @functools.wraps(realpath)
    def mirrored_realpath(filename: Any, **options: Any) -> Any:
        real = realpath(filename, **options)
        if thread.paused or not isinstance(real, str) or not Process.mirror:
            return real
        return _mirrored(real) if Process.mirror.real(os.path.abspath(filename)) else real

    @functools.wraps(chdir)
    def mirrored_chdir(path: Any) -> None:
        text, project = text_of(path), os.environ.get(PROJECT)
        if text and project and text.startswith("/") and f"{text}/".startswith(f"{project}/"):
            path = _mirrored(os.path.abspath(text))
        claim(path, enter=True)
        chdir(path)

    os.path.realpath, os.chdir = mirrored_realpath, mirrored_chdir


def _mirrored(real: str) -> str:
    mirror = Process.mirror
    if mirror and not mirror.real(real) and os.path.isdir(mirror.root + os.path.dirname(real)):
        return mirror.root + real
    return real


def frames() -> Iterator[FrameType]:
    """Those that have called into this folder, the innermost first."""
    frame: FrameType | None = sys._getframe()
    while frame := frame and frame.f_back:
        if not frame.f_code.co_filename.startswith(_HERE):
            yield frame


def _opened(path: object, mode: str | None, flags: int) -> None:
    if flags & (os.O_WRONLY | os.O_RDWR | os.O_TRUNC):
        claim(path, content=not flags & os.O_TRUNC or not flags & os.O_CREAT)
    elif flags & os.O_CREAT and not os.path.exists(text_of(path) or "."):
        claim(path)
    if flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL | os.O_APPEND):
        note("wrote", path)
    else:  # `os.open` gives no mode, and doesn't say which folder a relative name starts at
        note("opened" if flags & os.O_RDWR or mode is None else "read", path)


def _listed(path: object) -> None:
    if not thread.paused and not any("importlib" in f.f_code.co_filename for f in list(frames())[:4]):
        note("listed", "." if path is None else path)


def _walked(top: object, pattern: object = "**") -> None:
    if Process.mirror and not thread.paused and "**" in str(pattern) and (text := text_of(top)):
        with unwatched(), suppress(OSError):
            Process.mirror.unfold_below(absolute(text))


def before_a_program(folder: str) -> None:
    """Its writes can't be foreseen, so the files that it may overwrite are copied."""
    mark("launched")
    if Process.mirror and Process.mirror.real(folder) and folder not in _prepared:
        _prepared.add(folder)
        with unwatched():
            copy_what_is_small(Process.mirror, folder)


def _launched(command: Any, folder: Any = None) -> None:
    if thread.paused:
        return
    files = [frame.f_code.co_filename for frame in frames()]
    callers = [f for f in files if not f.startswith("<") and ("-packages/" in f or _STANDARD not in f)]
    if callers and Process.is_own(callers[0]):  # a library's own helper programs write nothing of the user's
        claim(folder, enter=True)
        before_a_program(os.getcwd())
    for argument in map(os.fsdecode, command if isinstance(command, (list, tuple)) else [command]):
        note_named([argument, *re.split(r"""[\s=<>|;&'"]+""", argument)], os.fsdecode(folder or ""))


def _created(path: object) -> None:
    if (text := text_of(path)) and not os.path.lexists(text):
        claim(text)


def _removed(path: object, folder_descriptor: int | None) -> None:
    if folder_descriptor in (None, -1):
        claim(os.path.dirname(text_of(path) or ""), enter=True)
        note("wrote", path)


def _replaced(path: object) -> None:
    claim(path, enter=True)
    note("made", path)


def _renamed(old: object, new: object, *_: object) -> None:
    _replaced(old)
    claim(os.path.dirname(text_of(new) or ""), enter=True)
    note("made", new)


def _connected(database: object) -> None:
    claim(database)
    note("opened", database)


_HANDLERS: dict[str, Callable[..., object]] = {
    "open": _opened,
    "os.listdir": _listed,
    "os.scandir": _listed,
    "os.walk": lambda top, *_: _walked(top),
    "pathlib.Path.glob": _walked,
    "pathlib.Path.rglob": lambda top, _: _walked(top),
    "os.mkdir": lambda path, *_: _created(path),
    "os.link": lambda old, new, *_: _created(new),
    "os.symlink": lambda old, new, *_: _created(new),
    "os.chmod": lambda path, *_: claim(path),
    "os.truncate": lambda path, *_: claim(path),
    "os.utime": lambda path, *_: claim(path),
    "os.rmdir": lambda path, descriptor: claim(path if descriptor in (None, -1) else None, enter=True),
    "os.remove": _removed,
    "os.rename": _renamed,
    "shutil.rmtree": lambda path, *_: _replaced(path),
    "tempfile.mkdtemp": lambda path: note("made", path),
    "sqlite3.connect": _connected,
    "ctypes.dlopen": lambda path: note_named([path]),
    "import": lambda module, file, *_: note("read", file),  # only a compiled module comes with its file
    "os.system": _launched,
    "subprocess.Popen": lambda program, arguments, folder, _: _launched(arguments, folder),
}


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _HANDLERS and not thread.in_mirror:
        _HANDLERS[event](*arguments)
