"""The state of a trial's process: random numbers, library settings and memory."""

import os
import random
import re
import resource
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from harness.task.loading import environment_kept


def _cuda() -> Any:
    """`torch.cuda`, if this process uses it. A trial on the CPU must not claim memory on a GPU."""
    torch = sys.modules.get("torch")
    return torch.cuda if torch and torch.cuda.is_initialized() else None


def seed_everything(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
    seed_torch(seed)


def seed_torch(seed: int) -> None:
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


def settings() -> dict[str, Any]:
    """The switches of torch that change what a function computes, where they aren't at their defaults."""
    if not (torch := sys.modules.get("torch")):
        return {}
    found = {
        "dtype": (str(torch.get_default_dtype()), "torch.float32"),
        "gradients": (torch.is_grad_enabled(), True),
        "matmul": (torch.get_float32_matmul_precision(), "highest"),
        "autocast": ([torch.is_autocast_enabled(device) for device in ("cpu", "cuda")], [False, False]),
    }
    return {name: value for name, (value, default) in found.items() if value != default}


@contextmanager
def state_kept() -> Iterator[None]:
    """Undo what the code inside does to the process, since a cache hit wouldn't do it."""
    with ExitStack() as undo:
        undo.callback(set_random_state, random_state())
        undo.callback(os.chdir, Path.cwd())
        undo.enter_context(environment_kept())
        undo.callback(np.seterr, **np.geterr())
        if torch := sys.modules.get("torch"):
            undo.callback(torch.set_default_dtype, torch.get_default_dtype())
            undo.callback(torch.set_grad_enabled, torch.is_grad_enabled())
            undo.callback(torch.set_num_threads, torch.get_num_threads())
        yield


def start_device(gpu: bool) -> str:
    """Pay for what torch's libraries do on their first use, and name the device."""
    if not (torch := sys.modules.get("torch")):
        return "cpu"
    device = "cuda" if gpu and torch.cuda.is_available() else "cpu"
    if device == "cuda":
        ones = torch.ones(1, 1, 8, 8, device=device)
        torch.fft.rfft2(torch.nn.functional.conv2d(ones @ ones, ones, padding=1))
        return f"cuda ({torch.cuda.get_device_name()})"
    return device


def synchronise() -> None:
    """Wait for queued GPU work, so that a clock reading includes it."""
    if cuda := _cuda():
        cuda.synchronize()


def gpu_reserved_mb() -> float | None:
    return float(cuda.memory_reserved()) / 2**20 if (cuda := _cuda()) else None


def take_peaks() -> dict[str, float]:
    """Peak memory since the last call, in MB (2²⁰ bytes). Only Linux lets the host's peak be reset."""
    if sys.platform == "linux":
        [kilobytes] = re.findall(rb"VmHWM:\s*(\d+)", Path("/proc/self/status").read_bytes())
        peaks = {"peak_memory_mb": int(kilobytes) / 2**10}
        with suppress(OSError):
            Path("/proc/self/clear_refs").write_bytes(b"5")
    else:
        peaks = {"peak_memory_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20}
    if cuda := _cuda():
        peaks["peak_gpu_memory_mb"] = cuda.max_memory_allocated() / 2**20
        cuda.reset_peak_memory_stats()
    return peaks


def memory_in_use() -> dict[str, float]:
    """Under the names of the peaks, which start again from here."""
    take_peaks()
    return take_peaks()
