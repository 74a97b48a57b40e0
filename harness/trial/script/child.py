"""A command's process: what it is given, what it prints, and what it has cost."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from queue import Empty, Queue
from threading import Thread

from harness.task.command import search_path
from harness.trial.imports import SCRATCH

POLL_S = 0.05
MOST_CHUNKS = 10_000  # of output that waits to be read
LINGER_S = 1.0  # for output on its way through another process, such as tee


def environment(seed: int, gpu: bool) -> dict[str, str]:
    variables = {**os.environ, "PATH": search_path(), "HARNESS_SEED": str(seed)}
    del variables[f"{SCRATCH}_PREFIX"]  # it runs no task, so it has no use for the rest of the harness
    return variables if gpu else variables | {"CUDA_VISIBLE_DEVICES": ""}


class Child:
    """It stays in the trial's process group, which ends with the trial. It runs on while a rung is judged."""

    code = 0
    seconds = 0.0
    memory_mb = 0.0

    def __init__(self, arguments: list[str], variables: dict[str, str]) -> None:
        self._chunks: Queue[bytes] = Queue(MOST_CHUNKS)
        self._began = time.perf_counter()
        self._process = subprocess.Popen(
            arguments,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=variables,
            bufsize=0,
        )
        self._listener = Thread(target=self._listen, daemon=True)
        self._listener.start()
        Thread(target=self._wait, daemon=True).start()

    def _listen(self) -> None:
        assert self._process.stdout
        while chunk := self._process.stdout.read(2**14):
            self._chunks.put(chunk)

    def _wait(self) -> None:
        _, status, usage = os.wait4(self._process.pid, 0)
        self.seconds = time.perf_counter() - self._began
        self.code = self._process.returncode = os.waitstatus_to_exitcode(status)
        self.memory_mb = usage.ru_maxrss / 2 ** (10 if sys.platform == "linux" else 20)
        self._listener.join(LINGER_S)
        while self._listener.is_alive() and self._chunks.qsize() > MOST_CHUNKS / 2:  # it is held up, not idle
            self._listener.join(LINGER_S)
        self._chunks.put(b"")

    def output(self) -> Iterator[bytes | None]:
        """Until it has ended, with None in each pause. The last chunk is empty. All goes on to the log."""
        chunk = None
        while chunk != b"":
            try:
                chunk = self._chunks.get(timeout=POLL_S)
            except Empty:
                chunk = None
            sys.stdout.buffer.write(chunk or b"")
            yield chunk

    def stop(self) -> None:
        self.seconds = self.seconds or time.perf_counter() - self._began
        if self._process.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self._process.pid, signal.SIGKILL)
