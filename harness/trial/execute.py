"""One trial, in the fresh process that is there for it alone."""

import importlib
import os
import time
import traceback
from collections.abc import Mapping
from dataclasses import replace
from multiprocessing.connection import Connection
from pathlib import Path
from threading import Lock
from typing import Any

from harness.errors import brief
from harness.records import Point, Read, now_ms, outcome_of
from harness.task.definition import Params, Task
from harness.task.parameters import qualified_values, resolve
from harness.task.plugin_loading import plugin_files
from harness.trial import journal, machine, process, reads
from harness.trial.context import Context, Scope, as_metric, clear_unless_resumable
from harness.trial.imports import TrialLoader
from harness.trial.messages import SYSTEM_METRICS_S, Clocks, Job, Result, Setting, Surroundings, Update


class Stopped(BaseException):
    """Raised inside `ctx.report`. It is no Exception, so that a task's own handlers let it through."""


class Reporter:
    """Sends a trial's points to its supervisor, and waits for an answer at each rung."""

    def __init__(self, job: Job, channel: Connection) -> None:
        self._job, self._channel = job, channel
        self._rung = job.prune.grace if job.prune else None
        self._lock = Lock()
        self._count = 0
        self._began, self._samples = time.monotonic(), 0
        self.stopped = False

    def __call__(self, points: list[Point]) -> None:
        with self._lock:
            self.stopped = self.stopped or not self._send(points)
        if self.stopped:
            raise Stopped

    def _send(self, points: list[Point]) -> bool:
        """False if the trial is to stop, in which case no later point is sent."""
        job, sent = self._job, 0
        for count, point in enumerate(points, 1):
            if job.prune and self._rung and point.name == job.objectives[0] and point.step >= self._rung:
                self._rung = job.prune.rung_after(point.step)
                while count < len(points) and points[count].step == point.step:
                    count += 1
                self._channel.send(Update(points[sent:count], rung=(point.step, point.value)))
                sent = count
                if not self._channel.recv():
                    return False
        self._channel.send(points[sent:] + self._gpu_memory())
        self._count += len(points)
        return job.stop_after is None or self._count <= job.stop_after

    def _gpu_memory(self) -> list[Point]:
        due = int((time.monotonic() - self._began) / SYSTEM_METRICS_S)
        if due == self._samples or (reserved := process.gpu_reserved_mb()) is None:
            return []
        self._samples = due
        return [Point("system/gpu_memory_megabytes", reserved, due, now_ms())]


def execute(setting: Setting, job: Job, channel: Connection) -> Result:
    """The task's exception is a result."""
    threads = setting.threads or _default_threads()
    folders = [str(setting.program.root), str(setting.cwd)]
    surroundings = Surroundings(job.cache, setting.gpu, threads, machine.hardware(setting.gpu), folders)
    reporter = Reporter(job, channel)
    covered: list[Path | str] = [*job.inputs, *setting.program.sources.loaded]  # by the trial's identity

    def read_so_far() -> list[Read]:
        return reads.summarise(journal.entries(), covered)

    scope = Scope(job.seed, job.files, job.checkpoint if job.checkpoints else None, reporter, read_so_far)
    try:
        _prepare_files(job, scope, surroundings)
        _seed(0)  # what a module draws at its top level is the same in every trial
        task: Task = getattr(importlib.import_module(setting.program.module), setting.program.name)
        params = resolve(task, job.given)
        covered += plugin_files(params)
        result = _run(task, params, job, surroundings, scope)
    except BaseException:
        result = Result("failed", error=traceback.format_exc())
    if reporter.stopped and result.outcome != "failed":  # even if the task swallowed the exception
        result = replace(result, outcome="pruned")
    with journal.paused():
        return replace(result, threads=threads, reads=read_so_far(), folders=folders)


def _default_threads() -> int:
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return int(asked) if asked.isdecimal() else machine.usable_cores()


def _prepare_files(job: Job, scope: Scope, surroundings: Surroundings) -> None:
    clear_unless_resumable(scope, surroundings)
    job.files.mkdir(parents=True, exist_ok=True)
    if job.logged:  # by descriptor, so that compiled code and child processes are heard too
        if (log := job.files / "output.log").is_symlink():
            log.unlink()
        with log.open("ab") as file:
            os.dup2(file.fileno(), 1)
            os.dup2(file.fileno(), 2)


def _run(task: Task, params: Params, job: Job, surroundings: Surroundings, scope: Scope) -> Result:
    journal.note_named(qualified_values(params).values())
    device = process.start_device(surroundings.gpu)
    _seed(job.seed)
    ctx, stopwatch = Context(surroundings, scope), machine.Stopwatch()
    returned: Any = {}
    result = Result("finished", device=device)
    try:
        returned = task(params, ctx)
    except Stopped:
        result = replace(result, outcome="pruned")
    except BaseException:
        result = replace(result, outcome="failed", error=traceback.format_exc())
    result = _measured(result, ctx, stopwatch.read())
    return _with_returned(result, returned, job) if result.outcome == "finished" else result


def _seed(seed: int) -> None:
    process.seed_everything(seed)
    TrialLoader.on_torch = lambda: process.seed_torch(seed)


def _measured(result: Result, ctx: Context, clocks: Clocks) -> Result:
    try:
        metrics = {"runtime_s": ctx.clock(), **ctx._meter.peaks()}
    except RuntimeError:  # after an error on the GPU, every later call to it fails too
        return replace(result, outcome="failed", error=result.error or traceback.format_exc())
    hardware = ctx._speed[1] if ctx._speed else "several kinds of hardware"
    return replace(result, metrics=metrics, hardware=hardware, clocks=clocks)


def _with_returned(result: Result, returned: object, job: Job) -> Result:
    """Only an objective has to be a number. What else can't be a metric is kept as text."""
    if not isinstance(returned, Mapping):
        error = f"TypeError: a task must return a dict of metrics, got {type(returned).__name__}\n"
        return replace(result, outcome="failed", error=error)
    metrics, others = {}, {}
    for name, value in returned.items():
        try:
            metrics[name] = as_metric(name, value)
        except (TypeError, ValueError, RuntimeError, OverflowError):
            others[name] = value
    metrics |= result.metrics
    notes = [f"the returned {brief(name)} can't be a metric, so it is in returned.txt" for name in others]
    if others:
        (job.files / "returned.txt").unlink(missing_ok=True)
        lines = "".join(f"{name}: {value!r}\n" for name, value in others.items())
        (job.files / "returned.txt").write_text(lines, "utf-8", "backslashreplace")
    if (outcome := outcome_of(metrics, job.objectives)) == "failed":
        wanted = ", ".join(job.objectives)
        error = f"ValueError: a task must return {wanted} as a real number; got {brief(dict(returned))}\n"
        return replace(result, outcome=outcome, metrics=metrics, error=error)
    return replace(result, outcome=outcome, metrics=metrics, notes=notes)
