"""`harness cancel`"""

import sys
from typing import Annotated

import typer

from harness.cli.options import DEFAULT_OUT, Out, TrackingUri


def cancel(
    name: Annotated[str, typer.Argument(help="A running sweep's name, or its file.")],
    arguments: Annotated[
        list[str] | None,
        typer.Argument(metavar="[KEY=VALUE]...", help="Only the trials with these values, or this seed=N."),
    ] = None,
    out: Out = DEFAULT_OUT,
    tracking_uri: TrackingUri = None,
) -> None:
    """Stop a running sweep, or some of its trials. Running it again carries on."""
    from harness.results.stored import sweep_name
    from harness.running.cancelling import cancel_sweep

    print(cancel_sweep(sweep_name(name), arguments or [], out, tracking_uri), file=sys.stderr)
