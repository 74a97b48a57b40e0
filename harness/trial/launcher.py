"""Starting trials in fresh processes, and supervising them, for every command that runs one."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from multiprocessing.connection import Connection
from pathlib import Path
from select import POLLIN, poll
from shutil import rmtree
from typing import Self

import psutil

from harness.errors import InputError
from harness.records import Point, now_ms
from harness.task.content import content_digest
from harness.trial import relative_writes
from harness.trial.imports import SCRATCH
from harness.trial.messages import SYSTEM_METRICS_S, Job, Lost, Result, Setting, Update

EXIT_S = 5.0  # for a trial's own threads and exit handlers, once it has returned
THREAD_VARIABLES = [f"{library}_NUM_THREADS" for library in ("OMP", "MKL", "OPENBLAS", "NUMEXPR", "NUMBA")]


class WarmProcess:
    """The supervisor's end of one. It starts importing `libraries` at once, and ends when this is closed."""

    def __init__(
        self, environment: Mapping[str, str], libraries: Sequence[str] = (), folder: Path | None = None
    ) -> None:
        self.environment, self.ready = environment, False
        variables = {name: value for name, value in os.environ.items() if not name.startswith(SCRATCH)}
        # A replay then meets its sets in the same order, and asking torch for a GPU doesn't start CUDA.
        variables |= {**environment, "PYTHONHASHSEED": "0", "PYTORCH_NVML_BASED_CUDA_CHECK": "1"}
        with ExitStack() as stack:
            scratch = tempfile.mkdtemp(prefix="harness-trial-", dir=folder)
            stack.callback(rmtree, scratch, ignore_errors=True)
            self.socket, theirs = map(stack.enter_context, socket.socketpair())
            lifeline, held = os.pipe()
            self._lifeline = stack.enter_context(os.fdopen(held, "wb"))
            program = [sys.executable, "-P", "-c", "from harness.trial.warm import main; main()"]
            self.process = subprocess.Popen(
                [*program, str(theirs.fileno()), str(lifeline), scratch],
                pass_fds=[theirs.fileno(), lifeline],
                stdout=2,  # standard output is for results
                env=variables | {"PYTHONUNBUFFERED": "1"},
                start_new_session=True,
            )
            stack.callback(self.process.wait)
            stack.callback(self._kill)
            theirs.close()
            os.close(lifeline)
            self.orders = stack.enter_context(Connection(os.dup(self.socket.fileno())))
            self.orders.send(libraries)
            self._resources = stack.pop_all()

    def _kill(self) -> None:
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)  # the decoy, and the warm process behind it

    def close(self) -> None:
        if self.ready:  # it is given time to end what a running trial has started in other sessions
            for end in (self._lifeline, self.orders, self.socket):
                end.close()
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(EXIT_S)
        self._resources.close()


class Launcher:
    """Runs one trial at a time. `many` says that it pays to prepare more for them."""

    def __init__(self, setting: Setting, many: bool = True, early: WarmProcess | None = None) -> None:
        self._setting, self._many = setting, many
        self._environment = setting.program.environment | environment_for(setting.threads)
        if early and early.environment != self._environment:
            early.close()
            early = None
        self._warm = self._prepared(early or self._new_process())

    def _new_process(self) -> WarmProcess:
        return WarmProcess(self._environment, folder=self._setting.scratch)

    def _prepared(self, warm: WarmProcess) -> WarmProcess:
        warm.orders.send((self._setting, self._many))
        return warm

    def wait_until_ready(self) -> None:
        """Raises EOFError or OSError if the warm process dies just now."""
        if self._warm.process.poll() is not None:
            self._warm.close()
            self._warm = self._prepared(self._new_process())
        try:
            if not self._warm.ready:
                self._warm.orders.recv()
                self._warm.ready = True
        except (EOFError, OSError):
            self._warm.close()
            raise

    def start(self, job: Job) -> "RunningTrial":
        self.wait_until_ready()
        return RunningTrial(self._warm, job)

    def run(self, job: Job, listener: Callable[[list[Point]], object] = lambda points: None) -> Result:
        """A whole trial, without pruning or retries."""
        try:
            trial = self.start(job)
        except (EOFError, ConnectionError):
            return Result("failed", error="The process that imports the task's libraries has died.\n")
        while isinstance(update := trial.next_update(0.25), Update):
            listener([point for point in update.points if not point.name.startswith("system/")])
            if update.result:
                return update.result
        return Result("failed", error=f"The trial's process was lost: {update.reason}.\n")

    def close(self) -> None:
        self._warm.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def environment_for(threads: int | None) -> dict[str, str]:
    return dict.fromkeys(THREAD_VARIABLES, str(threads)) if threads else {}


class RunningTrial:
    def __init__(self, warm: WarmProcess, job: Job) -> None:
        self._warm, self._job = warm, job
        ours, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(warm.socket, [b"f"], [theirs.fileno()])
        self._channel = Connection(ours.detach())
        self.pid = 0
        with suppress(EOFError, ConnectionError):  # `next_update` will find out why
            self.pid = self._channel.recv()
            self._channel.send(job)
        self._events = poll()
        self._events.register(self._channel, POLLIN)
        self._events.register(warm.orders, POLLIN)
        self._began = time.monotonic()
        self._deadline = self._began + (job.timeout or float("inf"))
        self._overdue = f"it ran past its timeout of {job.timeout or 0:g} s"
        self._at_rung_since: float | None = None
        self._usage: tuple[float, float] = (self._began, 0.0)  # when it was last sampled, and its CPU time

    @property
    def at_rung(self) -> bool:
        return self._at_rung_since is not None

    def answer(self, carry_on: bool) -> None:
        """Waiting at a rung doesn't count towards the timeout."""
        if self._at_rung_since is not None:
            self._deadline += time.monotonic() - self._at_rung_since
            self._at_rung_since = None
            with suppress(OSError):
                self._channel.send(carry_on)

    def cancel(self) -> None:
        """The next update ends it, and says that it is lost."""
        self._at_rung_since, self._deadline, self._overdue = None, 0, "it was cancelled"

    def next_update(self, seconds: float) -> Update | Lost:
        """The points of the next `seconds`, or of less if the trial reaches a rung or its end."""
        points: list[Point] = []
        deadline = float("inf") if self.at_rung else self._deadline
        until = min(time.monotonic() + seconds, deadline)
        while ready := dict(self._events.poll(max(0.0, until - time.monotonic()) * 1000)):
            try:
                if self._channel.fileno() not in ready:
                    raise EOFError
                message: list[Point] | Update = self._channel.recv()
            except (EOFError, OSError):
                return Lost(self._end(1))
            if isinstance(message, Update):
                return self._take(replace(message, points=points + message.points))
            points += message
            if time.monotonic() > until:
                break
        if time.monotonic() >= deadline:
            self._end(0)
            return Lost(self._overdue)
        return Update(points + self._system_metrics())

    def _take(self, update: Update) -> Update:
        if not update.result:
            self._at_rung_since = time.monotonic()
            return update
        self._end(EXIT_S)
        if (log := self._job.files / "output.log").is_file() and not log.lstat().st_size:
            log.unlink()
        if update.result.outcome != "failed" and (edited := self._edited_inputs()):
            error = f"RuntimeError: the input {edited[0]} changed while the trial's sweep was running\n"
            return replace(update, result=replace(update.result, outcome="failed", error=error))
        return update

    def _edited_inputs(self) -> list[str]:
        """Its result would otherwise be stored under the identity of what they held before."""
        edited = []
        for path, expected in self._job.inputs.items():
            with suppress(InputError, OSError):
                if content_digest(path) == expected:
                    continue
            edited.append(str(path))
        return edited

    def _end(self, patience: float) -> str:
        """Wait until nothing of the trial is left, and say how its process ended."""
        if not self._warm.orders.poll(patience):
            self._kill()
        self._channel.close()
        try:
            code: int = self._warm.orders.recv()
        except (EOFError, OSError):
            self._kill()
            self._warm.close()
            return "the process that started it has died"
        relative_writes.collect(self._job)
        if code >= 0:
            return f"its process exited before the task returned, with code {code}"
        hint = ", as when memory runs out" if -code == signal.SIGKILL else ""
        return f"its process was ended by signal {-code} ({signal.strsignal(-code)}){hint}"

    def _kill(self) -> None:
        if self.pid:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.pid, signal.SIGKILL)

    def _system_metrics(self) -> list[Point]:
        (sampled, used), now = self._usage, time.monotonic()
        if now - sampled < SYSTEM_METRICS_S:
            return []
        try:
            process = psutil.Process(self.pid)
            self._usage = now, sum(process.cpu_times()[:2])
            values = {
                "process_cpu_percentage": 100 * (self._usage[1] - used) / (now - sampled),
                "process_memory_megabytes": process.memory_info().rss / 2**20,
                "system_memory_usage_percentage": psutil.virtual_memory().percent,
            }
        except psutil.Error:
            return []
        step = int((now - self._began) / SYSTEM_METRICS_S)
        return [Point(f"system/{name}", value, step, now_ms()) for name, value in values.items()]
