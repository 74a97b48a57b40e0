"""Copies of the project's small files, for a program that gives no notice before it writes."""

from __future__ import annotations

import os
from contextlib import suppress

from .mirror import Mirror, entries_below, is_foreign

MOST_ENTRIES = 400
MOST_BYTES = 16_000_000


def copy_what_is_small(mirror: Mirror, folder: str) -> None:
    """The folders with the fewest entries come first, and then the smallest files."""
    links = [entry.path for entry in os.scandir(folder) if mirror.is_link(entry.path)]
    sizes = sorted((_count(link), link) for link in links if os.path.isdir(link) and not is_foreign(link))
    room = MOST_ENTRIES
    for count, link in sizes:
        if (room := room - count - 1) >= 0:
            mirror.unfold(link)
    files = [entry.path for entry in entries_below(folder)]
    linked = sorted(
        (os.path.getsize(file), file) for file in files if mirror.is_link(file) and os.path.isfile(file)
    )
    room = MOST_BYTES
    for count, (size, file) in enumerate(linked):
        with suppress(PermissionError, FileNotFoundError):
            if (room := room - size) >= 0 and count < MOST_ENTRIES:
                mirror.copy(file)
            else:  # so that its use shows, as a copy's does
                os.utime(file, ns=(0, 0), follow_symlinks=False)


def _count(folder: str) -> int:
    """Its entries at every depth, up to one too many."""
    count, waiting = 0, [folder]
    while waiting:
        with suppress(OSError), os.scandir(waiting.pop()) as entries:
            for entry in entries:
                if (count := count + 1) > MOST_ENTRIES:
                    return count
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(entry.path)
    return count
