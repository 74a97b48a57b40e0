"""A trial on a worker: the task runs in a thread, and the driver collects its news in bundles."""

import os
import queue
import shutil
import socket
import sys
import tempfile
import threading
import time
import traceback
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil

from harness.records import Point, now_ms
from harness.running.messages import Setting, Update
from harness.sweep.schema import Prune
from harness.task.loading import LoadedTask, load_task
from harness.trial.execute import Job, Stopped, execute

BUNDLE_S = 1.0
SYSTEM_METRICS_S = 10.0


def prepare(setting: Setting) -> LoadedTask:
    """Load the task, from the driver's copy of its files if this node can't see them."""
    if not setting.marker.exists():
        raise FileNotFoundError(f"{socket.gethostname()} can't see {setting.marker.parent}")
    if setting.cwd.is_dir():
        os.chdir(setting.cwd)
    file, _, name = setting.task.rpartition(":")
    if not setting.sources or Path(file).exists():
        return load_task(setting.task, setting.cwd)
    copy = Path(tempfile.mkdtemp(prefix="harness-task-"))
    for path, content in setting.sources.items():
        (copy / path).parent.mkdir(parents=True, exist_ok=True)
        (copy / path).write_bytes(content)
    return load_task(f"{next(iter(setting.sources))}:{name}", copy)


class RunningTrial:
    def __init__(self, loaded: LoadedTask, job: Job, prune: Prune | None, where: dict[str, str]) -> None:
        self._loaded, self._job, self._prune, self._where = loaded, job, prune, where
        self._rung = prune.grace if prune else None
        self._points: deque[Point] = deque()
        self._news: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
        self._answers: queue.SimpleQueue[bool] = queue.SimpleQueue()
        self._stopped = False
        self._process = psutil.Process()
        self._process.cpu_percent()
        self._sampled, self._samples = time.monotonic(), 0
        threading.Thread(target=self._run, daemon=True).start()

    def next_update(self) -> Update:
        try:
            news = self._news.get(timeout=BUNDLE_S)
        except queue.Empty:
            news = {}
        points = [self._points.popleft() for _ in range(len(self._points))]
        return Update(self._where, points + self._system_metrics(), **news)

    def answer(self, carry_on: bool) -> None:
        self._answers.put(carry_on)

    def _run(self) -> None:
        job = self._job
        try:
            if not (job.checkpoint and job.checkpoint.exists()):
                shutil.rmtree(job.files, ignore_errors=True)
            job.files.mkdir(parents=True, exist_ok=True)
            with _output_to(job.files / "output.log"):
                result = execute(self._loaded, job, self._listen)
        except BaseException:
            result = {"outcome": "failed", "error": traceback.format_exc()}
        if self._stopped and result["outcome"] != "failed":  # even if the task swallowed the exception
            result["outcome"] = "pruned"
        self._news.put({"result": result})

    def _listen(self, points: list[Point]) -> None:
        if self._stopped:
            raise Stopped
        self._points.extend(points)
        if self._prune and self._rung:
            for point in points:
                if point.name == self._job.objectives[0] and point.step >= self._rung:
                    self._rung = self._prune.rung_after(point.step)
                    self._news.put({"rung": (point.step, point.value)})
                    if not self._answers.get():
                        self._stopped = True
                        raise Stopped

    def _system_metrics(self) -> list[Point]:
        if time.monotonic() - self._sampled < SYSTEM_METRICS_S:
            return []
        self._sampled, self._samples = time.monotonic(), self._samples + 1
        values = {
            "process_cpu_percentage": self._process.cpu_percent(),
            "process_memory_megabytes": self._process.memory_info().rss / 2**20,
            "system_memory_usage_percentage": psutil.virtual_memory().percent,
        }
        if (torch := sys.modules.get("torch")) and self._loaded.uses_torch and torch.cuda.is_initialized():
            values["gpu_memory_megabytes"] = torch.cuda.memory_reserved() / 2**20
        return [Point(f"system/{name}", value, self._samples, now_ms()) for name, value in values.items()]


@contextmanager
def _output_to(log: Path) -> Iterator[None]:
    """Keep what the trial prints, from compiled code too, as an artifact."""
    saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    try:
        with log.open("ab") as file:
            for descriptor in saved:
                os.dup2(file.fileno(), descriptor)
        yield
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        for descriptor, original in saved.items():
            os.dup2(original, descriptor)
            os.close(original)
    if log.exists() and not log.stat().st_size:
        log.unlink()
