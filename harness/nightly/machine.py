"""What the machine is, and how fast and how busy it is just now."""

import platform
import time
from collections.abc import Callable

import numpy as np
import psutil

from harness.trial.machine import processor

_SIGNAL = np.random.default_rng(0).random((128, 128))


def hardware() -> str:
    """Times are compared only where this is the same."""
    return f"{processor()}, {platform.machine()}, {psutil.cpu_count()} CPUs"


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
