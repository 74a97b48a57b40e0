"""One sweep's connection to MLflow: what is known already, and the thread that empties the outbox."""

import sys
import threading
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import TracebackType
from typing import Self

from harness.errors import Failure, InputError
from harness.records import now_ms
from harness.tracking import reading
from harness.tracking.lease import Lease, holder_id
from harness.tracking.locks import is_running, sweep_lock
from harness.tracking.outbox import Batch, Outbox
from harness.tracking.store import Unusable, describe, is_own, open_store, sqlite_file
from harness.tracking.uploads import Uploader
from harness.tracking.writer import Writer

PATIENCE_S = 8  # how long the end of a command waits for a store that keeps failing


class Tracker:
    """Holds the sweep's lock. `known` has every record so far, delivered or not."""

    def __init__(self, out: Path, uri: str | None, name: str) -> None:
        self._out, self._uri, self._name = out, uri, name
        self._folder = reading.outbox_folder(out, uri, name)
        self._lock = ExitStack()
        self._writer: Writer | None = None
        self._closing, self._abandoned = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._keep_delivering, daemon=True)
        self.problem: Exception | None = None

    def __enter__(self) -> Self:
        with ExitStack() as lock:
            lock.enter_context(sweep_lock(self._out, self._uri, self._name))
            self._store = open_store(self._out, self._uri)
            holder = holder_id(self._out, is_own(self._out, self._uri))
            self._lease = Lease(self._store, self._name, self._out, holder)
            self.outbox = Outbox(self._folder)
            self._uploader = Uploader(self._store, self.outbox)
            self.known = reading.merge(self._stored(), reading.read_outbox(self._folder))
            self._close_abandoned_runs()
            self._lock = lock.pop_all()
        self._thread.start()
        return self

    def _stored(self) -> Batch:
        file = sqlite_file(self._out, self._uri)
        if file and not file.exists():  # the thread creates it, while the sweep gets going
            return Batch()
        try:
            with reading.reaching(self._out, self._uri):
                self._writer, stored = self._connect()
                return stored.batch
        except reading.Unreachable as error:
            if file:
                raise
            self.problem = error
            print(f"warning: {error}. Results wait in the outbox until it answers.", file=sys.stderr)
            return Batch()

    def _connect(self) -> tuple[Writer, reading.Stored]:
        self._lease.take(self._store.open_experiment(self._name).id)
        # Read only now, when nobody else can be writing.
        stored = reading.Stored.read(self._store, self._store.open_experiment(self._name))
        return Writer(self._store, stored), stored

    def _close_abandoned_runs(self) -> None:
        """We hold the lock, so whatever is still running belongs to a command that was killed."""
        configurations, trials = self.known.configurations, self.known.trials
        if self.known.sweep is None:
            return
        self.outbox.sweep = self.known.sweep
        for key, record in configurations.items():
            if record.outcome == "running":
                outcomes = dict(record.outcomes)
                outcomes["interrupted"] = outcomes.pop("running", 0)
                configurations[key] = replace(
                    record, outcome="interrupted", outcomes=outcomes, changed_ms=now_ms()
                )
                self.outbox.append(configurations[key])
        for key, trial in trials.items():
            if trial.outcome == "running" and trial.configuration in configurations:
                trials[key] = replace(trial, outcome="interrupted", ended_ms=now_ms())
                self.outbox.append(configurations[trial.configuration], trials[key])

    def _keep_delivering(self) -> None:
        working = time.monotonic()
        while not self._abandoned.is_set():
            last_round = self._closing.is_set()
            try:
                segments = self.outbox.seal()
                writer = self._writer = self._writer or self._connect()[0]
                self._lease.renew(writer.experiment)
                for segment in segments:
                    writer.deliver(self.outbox, segment)
                    self._lease.renew(writer.experiment)
                    self.problem, working = None, time.monotonic()
                self.problem = self._uploader.deliver(
                    last_round, partial(self._lease.renew, writer.experiment)
                )
                if last_round:
                    self._lease.release(writer.experiment)
                    if not self.problem:
                        self.outbox.remove()
                    return
            except Exception as error:
                self._writer, self.problem = None, error
                if last_round and (isinstance(error, Unusable) or time.monotonic() - working > PATIENCE_S):
                    return
                time.sleep(1)
            if not last_round:
                working = time.monotonic()
            self._closing.wait(0.5)

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._closing.set()
        try:
            self._thread.join(3)
            if self._thread.is_alive():
                print("Delivering the outbox to MLflow. Ctrl-C leaves the rest for later.", file=sys.stderr)
                self._thread.join()
        finally:
            self._abandoned.set()
            self._lock.close()
            if isinstance(self.problem, Unusable) and not error:
                raise Failure(f"{self.problem}. The results are kept in the outbox, {self._folder}")
            if self.outbox.seal() or self.outbox.uploads():
                cause = f" ({reading.reason(self.problem)})" if self.problem else ""
                print(
                    f"warning: not everything has reached MLflow at {describe(self._out, self._uri)}{cause}. "
                    f"It is kept in the outbox, {self._folder}, and the next `harness run` or "
                    "`harness results` of this sweep delivers it.",
                    file=sys.stderr,
                )


def deliver_leftovers(out: Path, uri: str | None, name: str) -> None:
    """Deliver what a killed or disconnected command left, unless the sweep is running now."""
    if reading.outbox_folder(out, uri, name).is_dir() and not is_running(out, uri, name):
        with suppress(InputError, Failure, OSError), Tracker(out, uri, name):
            pass
