"""The warm process: it imports a task's libraries once, and forks a fresh process for each trial.

It never runs the user's code, which might start threads or CUDA, and neither survives a fork.
"""

import atexit
import fcntl
import gc
import importlib
import io
import os
import pickle
import shutil
import signal
import socket
import sys
import weakref
from collections.abc import Iterable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TYPE_CHECKING

from harness.task import content, snapshot, sources
from harness.trial import journal, leftovers
from harness.trial.imports import SCRATCH, TrialLoader

if TYPE_CHECKING:
    from harness.trial.messages import Setting


def main() -> None:
    """The arguments are a socket to the supervisor, a pipe that only it holds open, and a scratch folder."""
    control, lifeline, scratch = socket.socket(fileno=int(sys.argv[1])), int(sys.argv[2]), Path(sys.argv[3])
    leftovers.hide_behind_a_decoy()
    atexit.register(_leave)  # first, so that it runs last
    signal.pthread_sigmask(signal.SIG_SETMASK, [])  # a Ray worker blocks and ignores some
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    snapshot.activate(snapshot.Snapshot(), TrialLoader)
    orders = Connection(os.dup(control.fileno()))
    try:
        _preload(["harness.trial.execute", *orders.recv()])  # while the supervisor may still be busy
        setting, many = orders.recv()
        _prepare(setting, many, scratch)
        leftovers.adopt_orphans()
        orders.send(None)
        while descriptors := socket.recv_fds(control, 1, 1)[1]:
            if not (child := os.fork()):
                break
            os.close(descriptors[0])
            status = os.waitpid(child, 0)[1]
            leftovers.end_all(child)
            orders.send(os.waitstatus_to_exitcode(status))
        else:
            raise EOFError
    except (EOFError, ConnectionError):
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(0)
    orders.close()
    control.close()
    _be_a_trial(setting, descriptors[0], lifeline, scratch)


def _preload(names: Iterable[str]) -> None:
    """A name may end in an attribute, which some libraries import only when it is asked for."""
    for name in names:
        with suppress(Exception, SystemExit):  # the trial meets the same error, and can report it
            top, *parts = name.split(".")
            found = importlib.import_module(top)
            for part in parts:
                found = getattr(found, part, None) or importlib.import_module(f"{found.__name__}.{part}")


def _prepare(setting: "Setting", many: bool, scratch: Path) -> None:
    from harness.trial import machine

    program = setting.program
    if setting.cwd.is_dir():
        os.chdir(setting.cwd)
    sys.argv = [program.snapshot.names.get(program.module, program.module)]
    (scratch / "snapshot").write_bytes(pickle.dumps(program.snapshot))
    content.share_hashes(scratch / "hashes")
    machine.hardware(setting.gpu)
    _preload(program.sources.libraries)
    snapshot.activate(program.snapshot, TrialLoader)
    plugins = [sources.sources_of(origin.partition(":")[0]) for origin in program.snapshot.plugins.values()]
    _preload(library for each in plugins for library in each.libraries)
    if many:  # what each trial would otherwise do for itself
        if "torch" in sys.modules:
            _preload(["torch._dynamo"])  # which the first optimiser imports, for over a second
        reachable = program.sources.reachable.union(*(each.reachable for each in plugins))
        for path in reachable & program.snapshot.texts.keys():
            sources.source_of(path)
            with suppress(SyntaxError, ValueError):
                snapshot.compiled(path, snapshot.text_of(path))
    for found in gc.get_objects():
        if type(found) is weakref.finalize:  # torch's would spend 50 ms of each trial's exit on unregistering
            found.atexit = False
    gc.freeze()  # or each trial's first collection would copy every page


def _be_a_trial(setting: "Setting", descriptor: int, lifeline: int, scratch: Path) -> None:
    from harness.trial.execute import execute
    from harness.trial.messages import Update

    os.setsid()
    _end_with_the_supervisor(lifeline)
    os.set_inheritable(descriptor, False)
    channel, trial = Connection(descriptor), os.getpid()
    with suppress(ConnectionError, EOFError):
        channel.send(trial)
        job = channel.recv()
        startup = str(Path(__file__).with_name("startup"))
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [startup, os.environ.get("PYTHONPATH")]))
        os.environ.update({SCRATCH: str(scratch), f"{SCRATCH}_PREFIX": sys.prefix})
        (scratch / "journal").unlink(missing_ok=True)
        journal.start(scratch / "journal")
        result = execute(setting, job, channel)
        if os.getpid() == trial:  # and not a fork of the task's that has returned through here
            channel.send(Update(result=result))


def _end_with_the_supervisor(lifeline: int) -> None:
    """Have the kernel kill this process group when the pipe's other end closes, whatever Python is doing."""
    os.set_inheritable(lifeline, False)
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
    if sys.platform == "linux":
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


def _leave() -> None:
    """Threads and exit handlers have had their turn. Unloading torch would take longer than a short trial."""
    streams = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)
    for file in [*(found for found in gc.get_objects() if type(found) in streams), sys.stdout, sys.stderr]:
        with suppress(OSError, ValueError):
            file.flush()
    os._exit(0)
