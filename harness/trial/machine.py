"""What a trial's times were measured on, and how much of a core it got."""

import os
import platform
import re
import resource
import shutil
import subprocess
import sys
import time
from functools import cache
from pathlib import Path

from harness.trial.messages import Clocks


@cache
def processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    described = cpuinfo.read_text() if cpuinfo.exists() else ""
    found = re.findall(r"^(?:model name|cpu family|model)\s*: (.*)", described, re.MULTILINE)
    return " ".join(found[:3]) or platform.processor() or platform.machine()


@cache
def hardware(gpu: bool) -> str:
    """The GPU's name, if a trial asks for one and there is one, and otherwise the processor's."""
    if not (gpu and shutil.which("nvidia-smi")):
        return processor()
    first = os.environ.get("CUDA_VISIBLE_DEVICES", "").partition(",")[0]
    command = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader", f"--id={first or 0}"]
    asked = subprocess.run(command, capture_output=True, text=True)
    return processor() if asked.returncode else asked.stdout.strip()


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _queued_s() -> float:
    """How long this thread has been ready to run while other processes had the cores. Only Linux tells."""
    statistics = Path("/proc/thread-self/schedstat")
    return int(statistics.read_text().split()[1]) / 1e9 if statistics.exists() else 0.0


def _pauses() -> int | None:
    """How often this thread has given up its core to sleep or wait. Only Linux tells."""
    return resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw if sys.platform == "linux" else None


def _readings() -> tuple[float, float, float, float]:
    return time.perf_counter(), _queued_s(), time.thread_time(), sum(os.times()[:4])


class Stopwatch:
    def __init__(self) -> None:
        self._pauses, self._began = _pauses(), _readings()

    def read(self) -> Clocks:
        wall, queued, thread, family = (
            now - then for now, then in zip(_readings(), self._began, strict=True)
        )
        if self._pauses is not None and self._pauses == _pauses():
            # It never slept, so any other gap is a virtual machine's wait for its host.
            queued = max(0, wall - thread)
        return Clocks(wall, queued, thread, family)
