"""Where a sweep's trials run: on a cluster, or on its part of this machine."""

import os
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from functools import cached_property
from pathlib import Path
from unittest.mock import patch

from harness.errors import errors_about
from harness.running.coordinator import Coordinator
from harness.running.messages import OUTER_CORES
from harness.running.ray_tune.cluster import connect, private_cores
from harness.running.sharing import Sharing
from harness.sweep.plan import Plan
from harness.trial.machine import hardware
from harness.trial.messages import Setting


class Workers:
    """Connects to Ray when it is first needed, and so starts none unless there is a trial to run."""

    def __init__(self, plan: Plan, address: str | None, marker: Path, stack: ExitStack) -> None:
        self._outer_cores = int(os.environ.get(OUTER_CORES, 0))
        if self._outer_cores and address == os.environ.get("RAY_ADDRESS"):
            address = None  # the trials that wait for this sweep may hold every slot of that Ray
        self._plan, self._address, self._marker, self._stack = plan, address, marker, stack
        self._sharing: Sharing | None = None

    @cached_property
    def _connection(self) -> tuple[Path, Mapping[str, float]]:
        """A scratch folder, and one trial's resources."""
        if self._sharing:
            self._stack.enter_context(patch.dict(os.environ, self._sharing.environment))
        scratch = self._stack.enter_context(connect(self._address))
        from harness.running.ray_tune import nodes

        with errors_about(self._plan.file):
            return scratch, nodes.request_for(self._plan.sweep.resources)

    def hardware(self) -> str:
        """What the trials will run on. A cluster's nodes are checked on the way."""
        if not self._address:
            return hardware(bool(self._plan.sweep.resources.gpu))
        _, request = self._connection
        from harness.running.ray_tune import nodes

        self._marker.mkdir(parents=True, exist_ok=True)
        return nodes.check_nodes(request, [self._marker, *self._plan.inputs])

    def sharing(self, options: list[str]) -> Sharing | None:
        """Join the sweeps on this machine, unless the trials go to a cluster."""
        if not self._address:
            sweep, cores = self._plan.sweep, self._outer_cores or private_cores()
            sharing = Sharing(sweep.name, options, sweep.resources, cores)
            self._sharing = self._stack.enter_context(closing(sharing))
        return self._sharing

    def run(self, coordinator: Coordinator, carry_on: Callable[[], bool]) -> None:
        scratch, request = self._connection
        from harness.running.ray_tune.runner import Runner

        threads, gpu = self._plan.sweep.resources.threads, "GPU" in request
        setting = Setting(
            self._plan.loaded.program, Path.cwd(), threads, gpu, None if self._address else scratch
        )
        Runner(coordinator, request, carry_on, coordinator.cancelled).run(setting, self._marker, scratch)
