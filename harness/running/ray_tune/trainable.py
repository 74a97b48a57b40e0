"""The actor that Ray Tune reuses from trial to trial."""

import importlib
import socket
from typing import Any

import ray
from ray.tune import Trainable

from harness.running.worker import RunningTrial, prepare


class HarnessTrainable(Trainable):
    def setup(self, config: dict[str, Any]) -> None:
        setting = ray.get(config["setting"][0])
        self._loaded, self._prune = prepare(setting), setting.prune
        if self._loaded.uses_torch:  # here, where no trial's timeout is running
            importlib.import_module("torch")
        self._where = {"host": socket.gethostname(), "node": ray.get_runtime_context().get_node_id()[:8]}
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self._job = new_config["job"]
        self._running: RunningTrial | None = None
        return True

    def step(self) -> dict[str, Any]:
        self._running = self._running or RunningTrial(self._loaded, self._job, self._prune, self._where)
        return {"update": self._running.next_update()}

    def answer(self, carry_on: bool) -> None:
        assert self._running
        self._running.answer(carry_on)
