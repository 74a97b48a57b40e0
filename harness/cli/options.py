"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

DEFAULT_OUT = Path("harness-out")

Out = Annotated[
    Path, typer.Option(help="The folder for mlflow.db, artifacts, the outbox and the stage cache.")
]
TrackingUri = Annotated[
    str | None,
    typer.Option(envvar="MLFLOW_TRACKING_URI", help="An MLflow server, in place of OUT/mlflow.db."),
]
Address = Annotated[
    str | None, typer.Option(envvar="RAY_ADDRESS", help="A Ray cluster to join, in place of a private one.")
]
Overrides = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[KEY=VALUE]...", help="A parameter or a top-level key. KEY=a,b,c is a grid axis."
    ),
]
Settings = Annotated[
    list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="The task's parameters.")
]
SuiteName = Annotated[str, typer.Argument(help="A sweep file, a file of several sweeps, or a shipped name.")]
