"""Sending a trial's points to its supervisor, and stopping the trial where it is pruned."""

import math
import time
from multiprocessing.connection import Connection
from threading import Lock

from harness.records import Point, now_ms
from harness.trial import process
from harness.trial.messages import SYSTEM_METRICS_S, Job, Update


class Stopped(BaseException):
    """Raised inside `ctx.report`. It is no Exception, so that a task's own handlers let it through."""


class Reporter:
    """Waits for an answer at each rung.

    A trial that loses at one is stopped at its next value of the objective. If none comes, the rung was its
    last step, and it finishes.
    """

    def __init__(self, job: Job, channel: Connection) -> None:
        self._job, self._channel = job, channel
        self._rung = job.prune.grace if job.prune else None
        self._lost_at: int | None = None
        self._held: list[Point] = []  # of later steps
        self._lock = Lock()
        self._count = 0
        self._began, self._samples = time.monotonic(), 0
        self.stopped = False

    def __call__(self, points: list[Point]) -> None:
        with self._lock:
            self.stopped = self.stopped or not self._send(points)
        if self.stopped:
            raise Stopped

    def finish(self) -> None:
        with self._lock:
            if self._held and not self.stopped:
                self._channel.send(self._held)

    def _send(self, points: list[Point]) -> bool:
        """False if the trial is to stop, in which case no later point is sent."""
        job = self._job
        self._count += len(points)
        while self._lost_at is None and (rung := self._at_a_rung(points)):
            count = points.index(rung) + 1
            while count < len(points) and points[count].step == rung.step:
                count += 1
            self._channel.send(Update(points[:count], rung=(rung.step, rung.value)))
            points = points[count:]
            if not self._channel.recv():
                if not math.isfinite(rung.value):
                    return False
                self._lost_at = rung.step
        if self._lost_at is not None:
            later = [point for point in points if point.step > self._lost_at]
            points = [point for point in points if point.step <= self._lost_at]
            self._held += later
            if any(point.name == job.objectives[0] for point in later):
                self._channel.send(points)
                return False
        self._channel.send(points + self._gpu_memory())
        return job.stop_after is None or self._count <= job.stop_after

    def _at_a_rung(self, points: list[Point]) -> Point | None:
        """The first that reaches the next rung, which is then the one after."""
        job = self._job
        for point in points:
            if job.prune and self._rung and point.name == job.objectives[0] and point.step >= self._rung:
                self._rung = job.prune.rung_after(point.step)
                return point
        return None

    def _gpu_memory(self) -> list[Point]:
        due = int((time.monotonic() - self._began) / SYSTEM_METRICS_S)
        if due == self._samples or (reserved := process.gpu_reserved_mb()) is None:
            return []
        self._samples = due
        return [Point("system/gpu_memory_megabytes", reserved, due, now_ms())]
