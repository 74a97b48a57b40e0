"""Whether a sweep is running, here or from another folder, and keeping it from starting."""

import fcntl
import json
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from harness.tracking.lease import EXPIRE_S, PREFIX, Taken
from harness.tracking.reading import outbox_folder, reaching
from harness.tracking.store import Experiment, is_own, open_store


def _file(out: Path, uri: str | None, name: str) -> Path:
    return outbox_folder(out, uri, name).with_suffix(".lock")


@contextmanager
def sweep_lock(out: Path, uri: str | None, name: str) -> Iterator[None]:
    """It outwaits `is_running`, which holds the lock for a moment."""
    try:
        held = FileLock(_file(out, uri, name), timeout=0.5).acquire()
    except Timeout:
        raise Taken(f"the sweep {name!r} is already running in {out}") from None
    with held:
        yield


def is_locked(file: Path) -> bool:
    """The system lifts a lock when its holder ends, however that happens."""
    try:
        with file.open("rb") as opened:
            fcntl.flock(opened, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


def is_running(out: Path, uri: str | None, name: str) -> bool:
    """From this output folder, on any host that shares it."""
    return is_locked(_file(out, uri, name))


def runner_elsewhere(experiment: Experiment, out: Path, uri: str | None) -> str | None:
    """The host and the folder from which somebody else runs it into a shared store."""
    if is_own(out, uri):
        return None
    leases = [json.loads(value) for key, value in experiment.tags.items() if key.startswith(PREFIX)]
    live = {lease["where"] for lease in leases if time.time() - lease["time"] < EXPIRE_S}
    return min(live - {f"{socket.gethostname()}:{out.resolve()}"}, default=None)


def check_idle(out: Path, uri: str | None, name: str) -> None:
    if is_running(out, uri, name):
        raise Taken(f"the sweep {name!r} is running. Wait for it, or stop it with `harness cancel`")
    with reaching(out, uri):
        for experiment in open_store(out, uri).experiments(name):
            if runner := runner_elsewhere(experiment, out, uri):
                raise Taken(
                    f"the sweep {name!r} is running from {runner}, and `harness cancel` stops it only with "
                    f"that output folder. A run that was killed holds on for {EXPIRE_S} s"
                )
