"""Which of the user's files a command has used, where no Python process says so."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from harness.task.command import is_python, which
from harness.trial import journal
from harness.trial.inside import hooks
from harness.trial.inside.mirror import Mirror, entries_below


def is_watched(arguments: Sequence[str]) -> bool:
    """By the name of the file itself, which tells an old Python from a new one."""
    return is_python([os.path.realpath(which(arguments[0]) or arguments[0]), *arguments[1:]])


def before(arguments: Sequence[str]) -> None:
    """A file that an argument names counts as read, and so does a program of the user's."""
    if not is_watched(arguments):
        hooks.before_a_program(str(Path.cwd()))
        journal.note_named([which(arguments[0])])
    journal.note_named(part for argument in arguments[1:] for part in {argument, *re.split("[=,]", argument)})


def after(mirror: Mirror, began_ns: int) -> Iterator[str]:
    """Log the files whose access time has moved, and yield a note on each that changed behind its link."""
    with journal.paused():
        used = [entry.path for entry in entries_below(str(Path.cwd())) if mirror.was_used(entry.path)]
    for path in used:
        journal.note("read", path)
        with suppress(OSError):
            if mirror.is_link(path) and Path(path).is_file() and Path(path).stat().st_mtime_ns > began_ns:
                yield (
                    f"{os.path.relpath(path)} has changed during a trial. It is too large to copy for each "
                    "one, so if the command writes it, trials overwrite each other: move it away first"
                )
