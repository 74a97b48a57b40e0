"""The state that trials on a reused worker would otherwise inherit: random numbers, threads, peak memory."""

import gc
import os
import random
import re
import resource
import sys
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits


def _cuda() -> Any:
    """`torch.cuda`, if this process uses it. A trial on the CPU must not claim memory on a GPU."""
    torch = sys.modules.get("torch")
    return torch.cuda if torch and torch.cuda.is_initialized() else None


def seed_everything(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        # manual_seed also queues a call with a formatted stack for each kind of idle accelerator.
        (torch if _cuda() else torch.default_generator).manual_seed(seed)


def random_state() -> dict[str, Any]:
    state: dict[str, Any] = {"random": random.getstate(), "numpy": np.random.get_state()}
    if torch := sys.modules.get("torch"):
        state["torch"] = torch.get_rng_state()
    if cuda := _cuda():
        state["cuda"] = cuda.get_rng_state()
    return state


def set_random_state(state: dict[str, Any]) -> None:
    random.setstate(state["random"])
    np.random.set_state(state["numpy"])
    if "torch" in state:
        import torch

        torch.set_rng_state(state["torch"])
        if "cuda" in state and _cuda():
            torch.cuda.set_rng_state(state["cuda"])


def limit_threads(count: int) -> None:
    _limit_libraries(count, len(sys.modules))
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(count)


@lru_cache(maxsize=1)
def _limit_libraries(count: int, modules: int) -> None:
    """Finding the loaded libraries takes milliseconds, so look again only after an import."""
    for library in ("OMP", "MKL", "OPENBLAS", "NUMEXPR", "NUMBA"):
        os.environ[f"{library}_NUM_THREADS"] = str(count)
    threadpool_limits(count)


def synchronise() -> None:
    """Wait for queued GPU work, so that a clock reading includes it."""
    if cuda := _cuda():
        cuda.synchronize()


def release_gpu() -> None:
    if cuda := _cuda():
        gc.collect()
        cuda.empty_cache()


def take_peaks() -> dict[str, float]:
    """Peak memory since the last call, in MB (2²⁰ bytes). Only Linux lets the host's peak be reset."""
    if sys.platform == "linux":
        [kilobytes] = re.findall(rb"VmHWM:\s*(\d+)", Path("/proc/self/status").read_bytes())
        peaks = {"peak_memory_mb": int(kilobytes) / 2**10}
        if os.access("/proc/self/clear_refs", os.W_OK):
            Path("/proc/self/clear_refs").write_bytes(b"5")
    else:
        peaks = {"peak_memory_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20}
    if cuda := _cuda():
        peaks["peak_gpu_memory_mb"] = cuda.max_memory_allocated() / 2**20
        cuda.reset_peak_memory_stats()
    return peaks
