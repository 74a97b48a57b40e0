"""Running one trial in this process. `harness once` and Ray's workers both come here."""

import importlib
import socket
import traceback
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.records import outcome_of
from harness.task.loading import LoadedTask
from harness.task.parameters import configuration_key, resolve
from harness.trial import process
from harness.trial.cache import StageCache
from harness.trial.context import Context, Listener, as_metric


class Stopped(BaseException):
    """Raised inside `ctx.report`. It is no Exception, so that a task's own handlers let it through."""


@dataclass(frozen=True)
class Job:
    configuration: str
    given: dict[str, Any]
    seed: int
    objectives: Sequence[str]
    threads: int | None
    gpu: bool
    files: Path
    checkpoint: Path | None
    cache: Path


def execute(loaded: LoadedTask, job: Job, listener: Listener) -> dict[str, Any]:
    """Run the task and return the fields of its TrialRecord. The task's exception is a result."""
    if loaded.uses_torch:  # now, so that it is seeded and its import isn't timed
        importlib.import_module("torch")
    if job.threads:
        process.limit_threads(job.threads)
    process.take_peaks()
    ctx = Context(job.seed, job.gpu, job.files, job.checkpoint, StageCache(job.cache), listener)
    result: dict[str, Any] = {"host": socket.gethostname(), "threads": job.threads or 0}
    metrics: dict[str, float] = {}
    try:
        result["device"] = _device_name(ctx) if loaded.uses_torch else "cpu"  # which starts CUDA
        params = resolve(loaded.task, job.given)
        process.seed_everything(job.seed)
        ctx._set_clock(0)
        try:
            returned = loaded.task(params, ctx)
        finally:
            metrics = measured = {"runtime_s": ctx.clock(), **ctx._take_peaks()}
        if not isinstance(returned, Mapping):
            raise TypeError(f"a task must return a dict of metrics, got {type(returned).__name__}")
        if not job.configuration.endswith(configuration_key(loaded, params)):
            raise RuntimeError("the task's code or input files changed while the sweep was running")
        metrics = {name: as_metric(name, value) for name, value in returned.items()} | measured
        result["outcome"] = outcome_of(metrics, job.objectives)
        if result["outcome"] == "failed":
            raise ValueError(f"a task must return {', '.join(job.objectives)}; got {sorted(returned)}")
    except Stopped:
        result["outcome"] = "pruned"
    except (Exception, SystemExit):
        result |= {"outcome": "failed", "error": traceback.format_exc()}
    process.release_gpu()
    return result | {"metrics": metrics}


def _device_name(ctx: Context) -> str:
    import torch

    return f"cuda ({torch.cuda.get_device_name()})" if ctx.device.type == "cuda" else "cpu"
