"""The actor that Ray Tune reuses. It runs no code of the user's, and supervises a process for each trial."""

import os
import socket
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray
from ray.tune import Trainable

from harness.running.messages import OUTER_CORES, Place
from harness.running.ray_tune.parcel import Parcel
from harness.trial.launcher import Launcher, RunningTrial
from harness.trial.messages import Job, Lost, Setting, Update

BUNDLE_S = 1.0


@dataclass(frozen=True)
class News:
    place: Place
    message: Update | Lost
    pid: int  # of the trial's process
    actor: Any = None  # while the trial runs, to answer or cancel it


class HarnessTrainable(Trainable):
    def setup(  # type: ignore[override]
        self, config: dict[str, Any], setting: Setting, marker: Path
    ) -> None:
        if not marker.exists():
            raise FileNotFoundError(f"{socket.gethostname()} can't see {marker.parent}")
        context = ray.get_runtime_context()
        # Without it, a task that uses Ray would start a head of its own.
        os.environ["RAY_ADDRESS"] = context.gcs_address
        os.environ[OUTER_CORES] = str(setting.threads)
        self._place = Place(socket.gethostname(), context.get_node_id()[:8])
        self._launcher = Launcher(setting)
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self._job: Job
        self._name, self._job = new_config["trial"].take()
        self._running: RunningTrial | None = None
        self._heard = time.monotonic()
        return True

    def step(self) -> dict[str, Any]:
        message = self._next_message()
        if isinstance(message, Update) and message.rung is not None:
            self._heard = time.monotonic()
        done = isinstance(message, Lost) or message.result is not None
        actor = None if done else ray.get_runtime_context().current_actor
        news = News(self._place, message, self._running.pid if self._running else 0, actor)
        return {"news": Parcel(news), "done": done}

    def _next_message(self) -> Update | Lost:
        try:
            self._running = self._running or self._launcher.start(self._job)
        except (EOFError, ConnectionError):
            return Lost("the process that imports the task's libraries has died")
        if self._running.at_rung:  # its answer can't arrive during a step, so those are short at first
            return self._running.next_update(min(BUNDLE_S, (time.monotonic() - self._heard) / 5))
        return self._running.next_update(BUNDLE_S)

    def answer(self, name: str, carry_on: bool) -> None:
        if self._running and name == self._name:
            self._running.answer(carry_on)

    def cancel(self, name: str) -> None:
        if self._running and name == self._name:
            self._running.cancel()

    def cleanup(self) -> None:
        self._launcher.close()
