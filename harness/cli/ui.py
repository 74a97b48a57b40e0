"""`harness ui`"""

from typing import Annotated

import typer

from harness.cli.options import DEFAULT_OUT, Out, TrackingUri
from harness.cli.results import By


def ui(
    names: Annotated[
        list[str] | None, typer.Argument(help="The sweeps to print links to. [default: all]")
    ] = None,
    by: By = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 5000,
    out: Out = DEFAULT_OUT,
    tracking_uri: TrackingUri = None,
) -> None:
    """Serve the MLflow UI on loopback. It prints links to prepared views, also on a shared server."""
    from dashboards.ui import listen, prepare_views, serve
    from harness.tracking.store import describe, is_own, sqlite_file

    if database := sqlite_file(out, tracking_uri):
        with listen(port) as listener:
            server = f"http://127.0.0.1:{listener.getsockname()[1]}"
            links = prepare_views(names or [], by or [], out, tracking_uri, server)
            serve(database, is_own(out, tracking_uri), listener, lambda: print(links, flush=True))
    else:
        print(prepare_views(names or [], by or [], out, tracking_uri, describe(out, tracking_uri)))
