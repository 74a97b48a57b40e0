"""Ending whatever a trial has left running, also in sessions of its own, as torchrun's workers are."""

import ctypes
import os
import signal
import sys
from contextlib import suppress

import psutil

PR_SET_CHILD_SUBREAPER = 36


def hide_behind_a_decoy() -> None:
    """Carry on as a child of this process, which only waits for it.

    Ray kills a worker's own children when the worker ends, before they could end what a trial has left.
    """
    if child := os.fork():
        os.waitpid(child, 0)
        os._exit(0)


def adopt_orphans() -> None:
    """Become the parent of each descendant whose own parent ends. Only Linux can do that."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def end_all(group: int) -> None:
    """Kill a process group, and then this process's children until it has none."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)
    # Asking the kernel whether there are any is much quicker than listing them.
    with suppress(ChildProcessError, psutil.AccessDenied):
        while True:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                for child in psutil.Process().children():
                    child.kill()
                    os.waitpid(child.pid, 0)
