"""`harness nightly`"""

from typing import Annotated

import typer

from harness.cli.options import DEFAULT_OUT, Out, Overrides, SuiteName, TrackingUri


def nightly(
    suite: SuiteName,
    arguments: Overrides = None,
    accept: Annotated[bool, typer.Option("--accept", help="Make this night the baseline.")] = False,
    against: Annotated[
        str | None,
        typer.Option(metavar="GIT_REF", help="Compare with a commit, run in turn, not with the baseline."),
    ] = None,
    webhook: Annotated[
        str | None, typer.Option(metavar="URL", envvar="HARNESS_WEBHOOK", help="Post here on a regression.")
    ] = None,
    out: Out = DEFAULT_OUT,
    tracking_uri: TrackingUri = None,
) -> None:
    """Run a suite afresh and judge it against its baseline. The first run records one."""
    from harness.nightly.night import run_night

    raise typer.Exit(
        run_night(suite, arguments or [], out.absolute(), tracking_uri, accept, against, webhook)
    )
