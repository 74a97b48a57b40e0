"""A trial's mirror of the user's folders, in which it reads their files and writes its own.

The real /a/b is ROOT/a/b there. It starts as a link, which gives way to a folder or a copy before a write.
"""

from __future__ import annotations

import fcntl
import json
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress

FOLDER = "HARNESS_TRIAL_FOLDER"  # names the job's folder
PROJECT = "HARNESS_TRIAL_PROJECT"  # and the real one in whose mirror the trial starts


def version(path: str) -> list[int] | None:
    """Changes whenever the file is written or replaced. None where there is none."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return [status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns]


def entries_below(folder: str) -> Iterator[os.DirEntry[str]]:
    """All but the folders and Python's bytecode. No link is followed, which would move its access time."""
    for entry in list(os.scandir(folder)):
        if not entry.is_dir(follow_symlinks=False):
            yield entry
        elif entry.name != "__pycache__":
            if not os.access(entry.path, os.R_OK | os.W_OK | os.X_OK):  # a copied input can be read-only
                os.chmod(entry.path, stat.S_IRWXU)
            yield from entries_below(entry.path)


def is_foreign(folder: str) -> bool:
    """Whether it is hidden, an environment or the harness's output, none of which a trial works in."""
    marks = ("pyvenv.cfg", "conda-meta", "outbox")
    hidden = os.path.basename(folder).startswith(".")
    return hidden or any(os.path.exists(f"{folder}/{mark}") for mark in marks)


class Mirror:
    def __init__(self, folder: str) -> None:
        self.root = f"{folder}/mirror"
        self._log = f"{folder}/copies"
        self._copies: dict[str, list[list[int]]] = {}  # the version of each copy, and then of its original
        self._offset = 0

    def real(self, path: str) -> str | None:
        return path[len(self.root) :] or "/" if f"{path}/".startswith(f"{self.root}/") else None

    def is_link(self, path: str) -> bool:
        """One of the mirror's, and not one that the trial has made."""
        try:
            return os.readlink(path) == self.real(path)
        except OSError:
            return False

    def link_entries(self, real: str) -> None:
        place = self.root + real.rstrip("/")
        os.makedirs(place, exist_ok=True)
        with suppress(PermissionError, FileNotFoundError):
            for name in os.listdir(real):
                with suppress(FileExistsError):
                    os.symlink(os.path.join(real, name), f"{place}/{name}")

    def claim(self, name: str, content: bool = True, enter: bool = False) -> None:
        """Make a write to `name` stay in the mirror. With `enter`, also writes below it."""
        parts, path = os.path.join(os.getcwd(), name).split("/"), ""
        for count, part in enumerate(parts, 1):
            if part in ("", ".", ".."):
                path = path.rpartition("/")[0] if part == ".." else path
                continue
            path += f"/{part}"
            if path.startswith(self.root) and self.is_link(path):
                if os.path.isfile(path) and count == len(parts):
                    self._detach(path, content)
                elif os.path.isdir(path) and (enter or count < len(parts)):
                    self.unfold(path)

    def unfold(self, link: str) -> None:
        """Replace a link to a folder by folders all the way down, since a walk skips linked ones."""
        real = link[len(self.root) :]
        with self._locked():
            if self.is_link(link) and not self.root.startswith(f"{os.path.realpath(real)}/"):
                unfinished = f"{self.root}-unfinished-{os.getpid()}"
                _link_tree(real, unfinished)
                os.unlink(link)
                os.rename(unfinished, link)

    def unfold_below(self, folder: str) -> None:
        """Before a walk."""
        if self.real(folder) and not os.path.islink(folder):
            for entry in list(os.scandir(folder)):
                if entry.is_dir() and not is_foreign(entry.path):
                    if not self.is_link(entry.path):
                        self.unfold_below(entry.path)
                    elif not os.path.islink(entry.path[len(self.root) :]):
                        self.unfold(entry.path)

    def _detach(self, link: str, content: bool) -> None:
        with self._locked():
            if self.is_link(link) and content:
                self.copy(link)
            elif self.is_link(link):
                os.unlink(link)

    def copy(self, path: str, text: bytes | None = None) -> None:
        """Put a copy of the real file at `path`, or else `text`. Its access time shows if it is read."""
        real, unfinished = path[len(self.root) :], f"{self.root}-copy-{os.getpid()}"
        original = version(real)
        mode = stat.S_IMODE(os.stat(real).st_mode) if original else 0o666
        with open(os.open(unfinished, os.O_WRONLY | os.O_CREAT, mode), "wb") as target:
            target.writelines(_blocks(real) if text is None else [text])
        os.utime(unfinished, ns=(0, original[2] if original else 0))
        with open(self._log, "ab", buffering=0) as log:
            log.write(
                json.dumps([path, version(unfinished), original if text is None else None]).encode() + b"\n"
            )
        with suppress(FileNotFoundError):
            os.unlink(path)  # ext4 takes a renaming over a file as a request to write to the disk at once
        os.rename(unfinished, path)

    def copies(self) -> dict[str, list[list[int]]]:
        with suppress(FileNotFoundError), open(self._log, "rb") as log:
            log.seek(self._offset)
            for line in log.read().split(b"\n")[:-1]:
                self._offset += len(line) + 1
                path, *versions = json.loads(line)
                self._copies[path] = versions
        return self._copies

    def is_copy(self, path: str) -> bool:
        """And unchanged."""
        logged, found = self._copies.get(path) or self.copies().get(path), version(path)
        return bool(logged and found and logged[0][:3] == found[:3])

    def was_used(self, path: str) -> bool:
        """Of a copy or a link, by its access time. Some file systems keep none."""
        try:
            status = os.lstat(path)
        except OSError:
            return False
        if stat.S_ISLNK(status.st_mode):
            return status.st_atime_ns > status.st_mtime_ns and self.is_link(path)
        return status.st_atime_ns > 0 and self.is_copy(path)

    def origin(self, path: str) -> tuple[str, list[int] | None]:
        """What a read of `path` depends on, with its version: the user's file, unless it is the trial's."""
        real = self.real(path)
        if real is None:
            return path, version(path)
        if self.is_copy(path) and self._copies[path][1]:
            return real, self._copies[path][1]
        found = version(path)
        if found is None or found == version(real) or (os.path.isdir(path) and os.path.isdir(real)):
            return real, version(real)
        return path, found

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with open(self._log, "a") as log:
            fcntl.flock(log, fcntl.LOCK_EX)
            yield


def _blocks(file: str) -> Iterator[bytes]:
    with open(file, "rb", buffering=0) as source:
        while block := source.read(2**16):
            yield block


def _link_tree(real: str, place: str) -> None:
    os.mkdir(place)
    with suppress(PermissionError), os.scandir(real) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False) and not is_foreign(entry.path):
                _link_tree(entry.path, f"{place}/{entry.name}")
            else:
                os.symlink(entry.path, f"{place}/{entry.name}")
