"""A light MLflow server on loopback, and the links to each sweep's prepared views."""

import os
import socket
import sys
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from dashboards.data import load
from dashboards.views import views
from harness.errors import InputError
from harness.tracking.reading import reaching, sweep_names
from harness.tracking.schema import by_mlflow
from harness.tracking.store import describe, open_store


def prepare_views(names: Sequence[str], out: Path, uri: str | None, server: str) -> str:
    """Save each sweep's views into its experiment, and return their links."""
    with reaching(out, uri):
        store = open_store(out, uri)
        names = names or sweep_names(store)
        if not names:
            raise InputError(f"{describe(out, uri)} holds no sweep; run one, or point --out at its folder")
        lines = []
        for name in names:
            data = load(name, out, uri)
            lines.append(data.standings.sweep.name)
            store.tag_experiment(data.experiment, "mlflow.experimentKind", "custom_model_development")
            for view in views(data):
                store.tag_experiment(data.experiment, *view.tag())
                lines.append(f"  {view.purpose:<24} {view.link(server, data.experiment)}")
    return "\n".join(lines)


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        cause = os.strerror(error.errno or 0).lower()
        raise InputError(
            f"port {port} can't be used: {cause}. Choose another with --port, or 0 for any"
        ) from None


def serve(database: Path, own: bool, listener: socket.socket, ready: Callable[[], object]) -> None:
    """In this process, so that nothing outlives the command. `mlflow server` would start sixteen.

    Only the output folder's `own` database is migrated, since another may be in use by an older MLflow.
    """
    import uvicorn
    from mlflow.exceptions import MlflowException
    from mlflow.server import constants
    from starlette.responses import PlainTextResponse

    store = f"sqlite:///{quote(str(database))}"
    os.environ[constants.BACKEND_STORE_URI_ENV_VAR] = os.environ[constants.REGISTRY_STORE_URI_ENV_VAR] = store
    os.environ[constants.ARTIFACT_ROOT_ENV_VAR] = (database.parent / "artifacts").as_uri()
    os.environ["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"
    warnings.simplefilter("ignore")  # MLflow's libraries warn of each other
    from mlflow.server.fastapi_app import app
    from mlflow.server.handlers import initialize_backend_stores

    initialise = partial(initialize_backend_stores, store, store, os.environ[constants.ARTIFACT_ROOT_ENV_VAR])
    with reaching(database.parent, None):
        try:
            initialise()
        except MlflowException as error:
            if "out-of-date database schema" not in str(error):
                raise
            if not own:
                raise InputError(
                    f"{database} is from an older MLflow; `mlflow db upgrade` updates it"
                ) from None
            print(f"Updating {database} for the installed MLflow.", file=sys.stderr)
            by_mlflow("upgrade", database)
            initialise()

    async def without_assistant(scope: Any, receive: Any, send: Any) -> None:
        """MLflow's assistant can run commands here, and send what it reads to a model provider."""
        if "/mlflow/assistant" in scope.get("path", ""):
            await PlainTextResponse("The assistant is off in `harness ui`.", 404)(scope, receive, send)
        else:
            await app(scope, receive, send)

    ready()
    print("Ctrl-C stops the UI.", file=sys.stderr)
    uvicorn.Server(uvicorn.Config(without_assistant, log_level="error", timeout_graceful_shutdown=1)).run(
        [listener]
    )
