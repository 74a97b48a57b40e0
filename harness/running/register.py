"""The machine's list of sweeps: a file for each, which counts while its sweep holds a lock on it."""

import fcntl
import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import TypeAdapter

from harness.errors import InputError
from harness.running.messages import OUTER_CORES
from harness.running.shares import Share
from harness.tracking.locks import is_locked

SWITCH = "HARNESS_SHARE"
DEFAULT_FOLDER = "/tmp/recon-harness-shares"  # not TMPDIR, which differs between users and shells
_SHARE = TypeAdapter(Share)


def register_folder() -> Path | None:
    """None for a sweep that shares with nobody. One that a trial starts lives on that trial's share."""
    setting = os.environ.get(SWITCH) or DEFAULT_FOLDER
    if setting == "off" or OUTER_CORES in os.environ:
        return None
    if not setting.startswith("/"):
        raise InputError(f"{SWITCH} is either off or a folder's absolute path, got {setting!r}")
    return Path(setting)


def listed(folder: Path | None) -> dict[Path, Share]:
    found = {}
    for file in folder.glob("*.share") if folder else ():
        with suppress(OSError, ValueError):  # every user can write here
            if file.is_file() and is_locked(file):
                found[file] = _SHARE.validate_json(file.read_bytes())
    return found


class Register:
    """One sweep's place on the list. Without a folder, the list has no other."""

    def __init__(self, folder: Path | None, share: Share) -> None:
        self._folder, self._share = folder, share
        if not folder:
            return
        try:
            with suppress(FileExistsError):
                folder.mkdir(parents=True)
                folder.chmod(0o1777)  # as /tmp: all can add files, and each can remove only their own
            self._guard = os.open(folder, os.O_RDONLY)
            self._own, name = tempfile.mkstemp(dir=folder)
        except OSError as error:
            raise InputError(
                f"sweeps share this machine through {folder}, which can't be used: {error.strerror}. "
                f"Set {SWITCH} to another folder, or to off"
            ) from None
        os.fchmod(self._own, 0o644)
        fcntl.flock(self._own, fcntl.LOCK_EX)
        self._file = Path(name).rename(f"{name}.share")
        for file in folder.glob("*.share"):
            with suppress(OSError):
                if file.is_file() and not is_locked(file):  # a killed sweep has left it
                    file.unlink()

    @contextmanager
    def revising(self) -> Iterator[list[Share]]:
        """Gives the other sweeps' shares, and afterwards publishes this one's.

        Raises BlockingIOError while another is at it. That one may be suspended, so nobody waits for it.
        """
        if not self._folder:
            yield []
            return
        fcntl.flock(self._guard, fcntl.LOCK_EX | fcntl.LOCK_NB)
        try:
            yield [share for file, share in listed(self._folder).items() if file != self._file]
            written = os.pwrite(self._own, json.dumps(vars(self._share)).encode(), 0)
            os.ftruncate(self._own, written)
        finally:
            fcntl.flock(self._guard, fcntl.LOCK_UN)

    def close(self) -> None:
        if self._folder:
            self._file.unlink(missing_ok=True)
            os.close(self._own)
            os.close(self._guard)
            self._folder = None
