"""Keeps two people from running one sweep into one store at the same time."""

import json
import random
import secrets
import socket
import time
from pathlib import Path

from harness.errors import InputError
from harness.task.identity import digest
from harness.tracking.store import Store

PREFIX = "harness.lease."
RENEW_S = 15
EXPIRE_S = 120


class Taken(InputError):
    """Somebody else is running the sweep."""


def holder_id(out: Path, own_store: bool) -> str:
    """The same for every command that the folder's own lock keeps apart, on whichever host it runs.

    So a command that follows a killed one needn't wait, while a copy of the folder is somebody else.
    """
    if own_store:
        return "own"
    if not (file := out / "outbox" / "id").exists():
        file.write_text(secrets.token_hex(8))
    return digest([file.read_text(), str(out.resolve())])[:12]


class Lease:
    """An experiment tag for each holder. Each writes its own and then looks, so two never both succeed."""

    def __init__(self, store: Store, name: str, out: Path, holder: str) -> None:
        self._store, self._name, self._key = store, name, PREFIX + holder
        self._where = f"{socket.gethostname()}:{out.resolve()}"
        self._renewed = 0.0

    def take(self, experiment: str) -> None:
        for _ in range(3):
            self._renewed = 0
            self.renew(experiment)
            tags = self._store.experiments(self._name)[0].tags
            others = [json.loads(tags[key]) for key in tags if key.startswith(PREFIX) and key != self._key]
            live = [other["where"] for other in others if time.time() - other["time"] < EXPIRE_S]
            if not live:
                return
            self.release(experiment)
            time.sleep(random.SystemRandom().uniform(0, 0.5))  # both may have stepped back
        raise Taken(
            f"the sweep {self._name!r} is being run into this MLflow store from {live[0]}. Wait for it, or "
            f"give yours another name with name=...; a run that was killed holds on for {EXPIRE_S} s"
        )

    def renew(self, experiment: str) -> None:
        if time.time() - self._renewed > RENEW_S:
            value = json.dumps({"where": self._where, "time": time.time()})
            self._store.tag_experiment(experiment, self._key, value)
            self._renewed = time.time()

    def release(self, experiment: str) -> None:
        self._store.tag_experiment(experiment, self._key, None)
