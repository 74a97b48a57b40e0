"""Run as a program: once the driver has ended, however it ended, end its private Ray and remove its folder.

After a SIGKILL, Ray's agents would linger for a minute. Nothing of a private Ray needs saving.
"""

import os
import shutil
import sys
from contextlib import suppress

import psutil

MARK = "HARNESS_RAY_FOLDER"  # in the environment of Ray's processes, and so of whatever a task starts


def _marked(folder: str) -> list[psutil.Process]:
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.pid != os.getpid() and process.environ().get(MARK) == folder:
                found += [process, *process.children(recursive=True)]
    return found


def watch(folder: str) -> None:
    sys.stdin.buffer.read()  # returns when the driver's end of the pipe closes
    for _ in range(2):  # one may have been starting another
        for process in _marked(folder):
            with suppress(psutil.Error):
                process.kill()
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    watch(sys.argv[1])
