"""One sweep's part of the machine: waiting for its turn, and giving way to those that come later."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from harness.running.register import Register, listed, register_folder
from harness.running.shares import Share, fitting, free_gpus, slots_for, slots_on
from harness.sweep.schema import Resources

VISIBLE = "CUDA_VISIBLE_DEVICES"


class Sharing:
    """Cores change hands between trials. GPUs are kept to the end, since Ray counts them when it starts."""

    def __init__(self, name: str, options: list[str], resources: Resources, capacity: float) -> None:
        self._gpu = 1.0 if resources.gpu == "auto" else resources.gpu
        self._visible = visible_gpus() if self._gpu else {}
        folder = register_folder()
        if outer := _outer_share(folder):
            folder, capacity = None, outer.cpu
        too_few = resources.gpu != "auto" and self._gpu > len(self._visible)
        self.never_fits = too_few or resources.cpu > capacity  # Ray's refusal then needn't wait for a turn
        self._share = Share(name, options, os.getuid(), os.getpid(), _cores(), capacity, resources.cpu)
        self._share.gpus = list(self._visible)
        self._register = Register(folder, self._share)
        self.slots = 0  # none until its turn has come
        self._rivals: Sequence[Share] = []

    def revise(self, running: int, left: int) -> None:
        """`left` counts the trials that are running too. Until the next call, `slots` of them may run."""
        share = self._share
        with suppress(BlockingIOError), self._register.revising() as others:
            self._rivals = share.rivals_among(others)
            share.wanted = min(max(left, 1), fitting(share.capacity, share.cpu))
            gpus = share.gpus if share.held else free_gpus(share, self._rivals)
            if self._visible:
                share.wanted = min(share.wanted, slots_on(len(gpus), self._gpu))
            self.slots = slots_for(share, self._rivals)
            if self.slots and not share.held:
                share.gpus = self._fewest(gpus)
            share.held = max(self.slots, running)

    def _fewest(self, gpus: list[str]) -> list[str]:
        while gpus and slots_on(len(gpus) - 1, self._gpu) >= self._share.wanted:
            gpus = gpus[:-1]
        return gpus

    @property
    def environment(self) -> dict[str, str]:
        """What keeps Ray to this sweep's GPUs."""
        names = [self._visible[gpu] for gpu in self._share.gpus]
        return {VISIBLE: ",".join(names)} if names else {}

    def obstacle(self) -> str:
        """What it waits for, if anything."""
        if self._share.held or self.never_fits or not self._rivals:
            return ""
        lacking = "a GPU" if self._visible and not self._share.wanted else "cores"
        names = ", ".join(repr(rival.name) for rival in self._rivals)
        return f"{lacking}, behind {names} on this machine"

    def close(self) -> None:
        self._register.close()


def _outer_share(folder: Path | None) -> Share | None:
    """Of the sweep whose trial has started this one with an environment of its own, and waits for it."""
    ancestors = {process.pid for process in psutil.Process().parents()}
    return next((share for share in listed(folder).values() if share.pid in ancestors), None)


def _cores() -> list[int]:
    process = psutil.Process()
    return list(process.cpu_affinity() if hasattr(process, "cpu_affinity") else range(os.cpu_count() or 1))


def visible_gpus() -> dict[str, str]:
    """The name by which this process knows each one, by its UUID."""
    if not shutil.which("nvidia-smi"):
        return {}
    command = ["nvidia-smi", "--query-gpu=index,uuid", "--format=csv,noheader"]
    asked = subprocess.run(command, capture_output=True, text=True)
    if asked.returncode:
        return {}
    uuids = {index: uuid for index, _, uuid in (line.partition(", ") for line in asked.stdout.splitlines())}
    found = {}
    for name in os.environ.get(VISIBLE, ",".join(uuids)).replace(" ", "").split(","):
        meant = [uuid for index, uuid in uuids.items() if name == index or (name and uuid.startswith(name))]
        if not (meant or name.startswith("MIG-")):
            break  # as CUDA does, so that -1 hides them all
        found[meant[0] if meant else name] = name
    return found
