"""A light MLflow server on loopback, and the links to each sweep's prepared views."""

import os
import socket
import sys
import warnings
from collections.abc import Callable, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any
from urllib.parse import quote

from dashboards.run_tags import APPLIED, has_several_rankings, tag_runs
from dashboards.views import MOST_RANKINGS, is_prepared, views
from harness.errors import InputError
from harness.results.nested import opened
from harness.results.overview import Results, checked_conditions, split_names
from harness.results.stored import StoredSweep, sweep_name
from harness.tracking.reading import reaching, sweep_names
from harness.tracking.schema import update_for_mlflow
from harness.tracking.store import describe, open_store
from harness.tracking.tracker import deliver_leftovers


def prepare_views(names: Sequence[str], by: Sequence[str], out: Path, uri: str | None, server: str) -> str:
    """Save each sweep's views into its experiment, and return their links."""
    with reaching(out, uri):
        store = open_store(out, uri)
        store.follow_move()
        names = list(map(sweep_name, names)) or sweep_names(store)
        if not names:
            raise InputError(f"{describe(out, uri)} holds no sweep; run one, or point --out at its folder")
        for name in names:
            deliver_leftovers(out, uri, name)
        conditions = split_names(by)
        sweeps = opened([StoredSweep.read(name, out, uri) for name in names], conditions)
        conditions = checked_conditions(conditions, sweeps)
        lines = []
        for sweep in sweeps:
            results = Results([sweep], [name for name in conditions if name in sweep.parameters])
            results.warn()
            lines += [sweep.name, *_save_views(results, server)]
    return "\n".join(lines)


def _save_views(results: Results, server: str) -> list[str]:
    [sweep] = results.sweeps
    store = sweep.store
    if not sweep.experiment:
        raise InputError(f"nothing of {sweep.name!r} has reached MLflow yet")
    [experiment] = store.experiments(sweep.name)
    tag_runs(results, experiment.id, experiment.tags.get(APPLIED))
    store.tag_experiment(experiment.id, "mlflow.experimentKind", "custom_model_development")
    prepared = views(results)
    tags = dict(view.tag() for view in prepared)
    for key in experiment.tags.keys() - tags.keys():
        if is_prepared(key):  # it may rank across what is now a condition
            store.tag_experiment(experiment.id, key, None)
    for key, value in tags.items():
        store.tag_experiment(experiment.id, key, value)
    lines = []
    for title, alike in groupby(prepared, key=lambda view: view.title):
        lines += [f"  {title if title.isprintable() else ascii(title)}"] if title else []
        indent = "    " if title else "  "
        lines += [f"{indent}{view.purpose:<24} {view.link(server, experiment.id)}" for view in alike]
    if (more := len(results.contests) - MOST_RANKINGS) > 0:
        lines.append(f"  {more} more conditions have no view; `harness results` ranks them all")
    if has_several_rankings(results) and not sweep.record.complete:
        lines.append("  Runs that start later join the rankings when you run `harness ui` again")
    return lines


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
    from mlflow.server import constants
    from starlette.responses import PlainTextResponse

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
