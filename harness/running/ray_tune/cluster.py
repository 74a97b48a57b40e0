"""Starting a private Ray, or joining a cluster."""

import gc
import logging
import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from unittest.mock import patch

from harness.errors import InputError
from harness.running.ray_tune import internals, watchdog
from harness.trial.machine import usable_cores

ALWAYS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # or `uv run` uploads the folder and builds a new environment
    "RAY_CHDIR_TO_TRIAL_DIR": "0",
    "RAY_TRAIN_ENABLE_V2_MIGRATION_WARNINGS": "0",
    "TUNE_PRINT_ALL_TRIAL_ERRORS": "0",
    "TUNE_WARN_THRESHOLD_S": "1e9",
    "TUNE_WARN_INSUFFICENT_RESOURCE_THRESHOLD_S": "1e9",
}
PRIVATE = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on every system, this is what keeps Ray on loopback
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(32),  # our own, so that Ray writes none into the user's home
    "RAY_enable_worker_prestart": "0",  # Tune's actors can't use those
    "RAY_prestart_worker_first_driver": "0",
    "RAY_worker_niceness": "0",  # or any other busy process would multiply a trial's run time
    "RAY_enable_metrics_collection": "0",
    "RAY_task_events_report_interval_ms": "0",
}


@contextmanager
def privately() -> Iterator[None]:
    """Nodes started inside stay on loopback, need a token and contact nothing. Enter before `import ray`."""
    os.environ.update(ALWAYS | PRIVATE)
    with ExitStack() as stack:
        internals.skip_api_server(stack)
        yield


@contextmanager
def connect(address: str | None) -> Iterator[Path]:
    """To a private Ray, without an `address`. Gives a scratch folder that is gone afterwards."""
    os.environ.update(ALWAYS)
    with ExitStack() as stack:
        # Ray replaces the handler for SIGTERM, when it connects and when it disconnects.
        ours = partial(signal.signal, signal.SIGTERM, signal.getsignal(signal.SIGTERM))
        stack.callback(ours)
        folder = stack.enter_context(watched_folder())
        if not address:
            stack.enter_context(privately())
            internals.skip_slow_shutdown(stack)
        stack.callback(_disconnect)
        if address:
            _join(address)
        else:
            _start(folder)
        ours()
        logging.getLogger("ray").setLevel(logging.CRITICAL)
        yield Path(folder)


@contextmanager
def watched_folder() -> Iterator[str]:
    """A folder for Ray. It and the processes started inside are gone at the end, even after a SIGKILL."""
    # Ray's socket paths must fit in about 100 bytes, which a long TMPDIR doesn't allow.
    folder = tempfile.mkdtemp(prefix="ray", dir=None if len(tempfile.gettempdir()) < 16 else "/tmp")
    # Without SPT_NOENV, Ray's processes would write their titles over the mark in their environment.
    command = [sys.executable, "-P", watchdog.__file__, folder]
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True),
        patch.dict(os.environ, {watchdog.MARK: folder}, SPT_NOENV="1"),
    ):
        yield folder


def private_cores() -> int:
    """How many a private Ray takes. Its own count follows a container's quota, but not taskset or SLURM."""
    with privately():
        return max(1, min(usable_cores(), internals.container_cpus()))


def _disconnect() -> None:
    """Ray ends the process if another thread collects one of its references halfway through this."""
    import ray

    gc.disable()
    try:
        ray.shutdown()
    finally:
        gc.enable()


def _start(folder: str) -> None:
    import ray

    ray.init(
        "local",
        num_cpus=private_cores(),
        include_dashboard=False,
        object_store_memory=200 * 2**20,  # only messages pass through it
        log_to_driver=False,
        logging_level=logging.ERROR,
        _temp_dir=folder,
    )


def _join(address: str) -> None:
    import ray

    if "://" in address:
        raise InputError(
            f"--address takes a head node's HOST:PORT, or auto; got {address.split('://')[0]}://"
        )
    try:
        if address != "auto":  # Ray itself would keep trying for minutes
            host, _, port = address.rpartition(":")
            socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
        raise InputError(f"can't join the Ray cluster at {address}: {error}") from None
