"""What the machine is, and how fast and how busy it is just now."""

import platform
import re
import resource
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import psutil

_SIGNAL = np.random.default_rng(0).random((128, 128))


def hardware() -> str:
    """Times are compared only where this is the same."""
    cpuinfo = Path("/proc/cpuinfo")
    found = (
        re.findall(r"^(?:model name|cpu family|model)\s*: (.*)", cpuinfo.read_text(), re.M)
        if cpuinfo.exists()
        else []
    )
    return f"{' '.join(found[:3]) or platform.processor()}, {platform.machine()}, {psutil.cpu_count()} CPUs"


def queued_s() -> float:
    """How long this thread has been ready to run while other processes had the cores. Only Linux tells."""
    statistics = Path("/proc/thread-self/schedstat")
    return int(statistics.read_text().split()[1]) / 1e9 if statistics.exists() else 0.0


def pauses() -> int | None:
    """How often this thread has given up its core to sleep or wait. Only Linux tells."""
    return resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw if sys.platform == "linux" else None


def busy_cores() -> float:
    """How many cores other processes are using."""
    return float(sum(psutil.cpu_percent(0.1, percpu=True))) / 100


def _interpreter() -> None:
    total = 0
    for number in range(400_000):
        total += number * number % 7


def _vectors() -> None:
    for _ in range(130):
        np.fft.irfft2(np.fft.rfft2(_SIGNAL))


def reference_s() -> list[float]:
    """Processor time of fixed workloads. They last long enough to be interrupted, as a trial is."""

    def timed(work: Callable[[], None]) -> float:
        began = time.thread_time()
        work()
        return time.thread_time() - began

    return [timed(_interpreter), timed(_vectors)]
