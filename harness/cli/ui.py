"""`harness ui`"""

import secrets
import sys
from typing import Annotated

import typer

from harness.cli.options import DEFAULT_OUT, Out, TrackingUri
from harness.cli.results import By


def ui(
    names: Annotated[
        list[str] | None, typer.Argument(help="The sweeps and suites to print links to. [default: all]")
    ] = None,
    by: By = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 5000,
    token: Annotated[
        bool,
        typer.Option(
            help="Require the token in the printed links, which keeps this machine's other users out."
        ),
    ] = True,
    out: Out = DEFAULT_OUT,
    tracking_uri: TrackingUri = None,
) -> None:
    """Serve the MLflow UI on loopback. It prints links to prepared views, also on a shared server."""
    from dashboards.address import remember_port, ui_address
    from dashboards.ui import keep_up, listen, serve
    from dashboards.views.preparing import Preparer
    from harness.tracking.store import is_own, sqlite_file

    preparer = Preparer(names or [], by or [], out, tracking_uri)
    if not (database := sqlite_file(out, tracking_uri)):
        print("\n".join(found.links(ui_address(out, tracking_uri)) for found in preparer.first()))
        print("The views show the results so far. Run this again to bring them up to date.", file=sys.stderr)
        return
    with listen(port) as listener:
        secret = secrets.token_urlsafe(24) if token else ""
        start = f"http://127.0.0.1:{listener.getsockname()[1]}/" + (f"?token={secret}" if secret else "")
        links = "\n".join(found.links(start) for found in preparer.first())

        def ready() -> None:
            print(links, flush=True)
            remember_port(out, listener.getsockname()[1])
            keep_up(database, preparer.again)

        serve(database, is_own(out, tracking_uri), listener, secret, ready)
