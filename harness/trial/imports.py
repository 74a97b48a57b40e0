"""Imports inside a trial: own modules come from the snapshot and are logged, and libraries aren't charged."""

import pickle
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from types import ModuleType

from harness.task import snapshot
from harness.trial import journal
from harness.trial.inside import libraries, watching

SCRATCH = "HARNESS_TRIAL"  # names the folder with the snapshot and the journal, for the trial's subprocesses


class TrialLoader(snapshot.Loader):
    library_seconds = 0.0  # that the main thread has spent importing them
    on_torch: Callable[[], None] | None = None
    _importing = False

    def exec_module(self, module: ModuleType) -> None:
        if snapshot.is_own(self.path):
            if (mirror := watching.Process.mirror) and mirror.real(self.path):
                self.path = mirror.origin(self.path)[0]  # by which the snapshot knows it
            journal.note("imported", self.path)
            super().exec_module(module)
            return
        outermost = threading.current_thread() is threading.main_thread() and not TrialLoader._importing
        began = time.perf_counter()
        TrialLoader._importing |= outermost
        try:
            with journal.paused():
                super().exec_module(module)
        finally:
            if outermost:
                TrialLoader._importing = False
                TrialLoader.library_seconds += time.perf_counter() - began
        libraries.watch(sys.modules.get(self.name, module))
        if self.name == "torch" and TrialLoader.on_torch:
            TrialLoader.on_torch()


def working_time() -> float:
    """A clock that stands still while a library is imported."""
    return time.perf_counter() - TrialLoader.library_seconds


def join_trial(scratch: str) -> None:
    """In a Python process that a trial has started, so that it finds the task's functions too."""
    code: snapshot.Snapshot = pickle.loads(Path(scratch, "snapshot").read_bytes())
    code.folders.clear()  # a pool hands on its own sys.path, and another program has no use for it
    snapshot.activate(code, TrialLoader)
    journal.start(Path(scratch, "journal"))
