"""A light MLflow server on loopback, whose views follow the sweeps while it runs."""

import logging
import os
import socket
import sys
import threading
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from harness.errors import InputError
from harness.tracking.reading import reaching
from harness.tracking.schema import update_for_mlflow

PAUSE_S = 2  # between two looks at the database


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        cause = os.strerror(error.errno or 0).lower()
        raise InputError(
            f"port {port} can't be used: {cause}. Choose another with --port, or 0 for any"
        ) from None


def keep_up(database: Path, refresh: Callable[[], object]) -> None:
    """Call `refresh` from now on whenever the database has changed, using at most a fifth of a core."""

    def watch() -> None:
        seen, pause = 0, float(PAUSE_S)
        while True:
            time.sleep(pause)
            began = time.thread_time()
            with suppress(InputError, OSError):  # a sweep was renamed or deleted, or the database is busy
                if (changed := database.stat().st_mtime_ns) != seen:
                    refresh()
                    seen = changed
            pause = max(PAUSE_S, 4 * (time.thread_time() - began))

    threading.Thread(target=watch, daemon=True).start()


def serve(
    database: Path, own: bool, listener: socket.socket, token: str, ready: Callable[[], object]
) -> None:
    """In this process, so that nothing outlives the command. `mlflow server` would start sixteen.

    Only the output folder's `own` database is migrated, since another may be in use by an older MLflow.
    """
    import uvicorn
    from mlflow.server import constants

    from dashboards.access import Guard

    store = f"sqlite:///{quote(str(database))}"
    os.environ[constants.BACKEND_STORE_URI_ENV_VAR] = os.environ[constants.REGISTRY_STORE_URI_ENV_VAR] = store
    os.environ[constants.ARTIFACT_ROOT_ENV_VAR] = (database.parent / "artifacts").as_uri()
    os.environ["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"
    warnings.simplefilter("ignore")  # MLflow's libraries warn of each other
    from mlflow.server.fastapi_app import app
    from mlflow.server.handlers import initialize_backend_stores

    with reaching(database.parent, None):
        update_for_mlflow(database, own)
        initialize_backend_stores(store, store, os.environ[constants.ARTIFACT_ROOT_ENV_VAR])

    # For each picture the UI asks for a direct link, which a local folder can't give, and then does without.
    logging.getLogger("mlflow.server.handlers").addFilter(lambda said: "Presigned" not in said.getMessage())
    ready()
    print("Ctrl-C stops the UI.", file=sys.stderr)
    guarded = Guard(app, token, listener.getsockname()[1])
    uvicorn.Server(uvicorn.Config(guarded, log_level="error", timeout_graceful_shutdown=1)).run([listener])
