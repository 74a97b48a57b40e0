"""Hashes of what files and folders hold."""

import hashlib
import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from harness.errors import InputError

SETTLED_S = 2  # a second write within the file system's clock tick would leave a file's times as they are
WORTH_SHARING = 16_000  # bytes; a smaller file is hashed faster than its hash is looked up

_shared: list[Path] = []


def text_digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:32]


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name in ("__pycache__", "__MACOSX")


def files_in(
    folder: Path, enters: Callable[[Path], bool] = Path.is_dir, above: frozenset[Path] = frozenset()
) -> Iterator[Path]:
    """Every file below `folder` that isn't hidden, through links but not round their loops.

    A link to nothing is among them, so that a missing case is an error when it is read.
    """
    if (real := folder.resolve()) in above:
        return
    for path in sorted(folder.iterdir()):
        if is_hidden(path.name):
            continue
        if path.is_file() or not path.exists():
            yield path
        elif enters(path):
            yield from files_in(path, enters, above | {real})


def content_digest(path: Path) -> str:
    """Hash a file's bytes, or the relative names and bytes of a folder's files."""
    if path.is_dir():
        files = filter(Path.is_file, files_in(path))
        named = [(ascii(file.relative_to(path).as_posix()), content_digest(file)) for file in files]
        return text_digest(ascii(("map", sorted(named))))
    if not path.is_file():
        raise InputError(f"no such file or folder: {path}")
    status = path.stat()
    if time.time() - status.st_ctime < SETTLED_S:
        return _hash(path)
    return _remembered(path, *version_of(status))


def version_of(status: os.stat_result) -> list[int]:
    """Changes whenever the file is written or replaced."""
    return [status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns]


def share_hashes(folder: Path) -> None:
    """Keep hashes in `folder` too, so that a later trial's process needn't read a large file again."""
    folder.mkdir(exist_ok=True)
    _shared[:] = [folder]


@lru_cache(maxsize=200_000)
def _remembered(path: Path, size: int, *version: int) -> str:
    if not _shared or size < WORTH_SHARING:
        return _hash(path)
    entry = _shared[0] / text_digest(ascii([path, size, version]))  # a link, which appears whole
    if entry.is_symlink():
        return entry.readlink().name
    found = _hash(path)
    with suppress(OSError):
        entry.symlink_to(found)
    return found


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
