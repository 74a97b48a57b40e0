"""`harness bisect`"""

from typing import Annotated

import typer

from harness.cli.options import DEFAULT_OUT, Out, Overrides, SuiteName, TrackingUri
from harness.errors import InputError


def bisect(
    suite: SuiteName,
    arguments: Overrides = None,
    good: Annotated[
        str | None, typer.Option(metavar="GIT_REF", help="[default: the baseline's commit]")
    ] = None,
    bad: Annotated[str, typer.Option(metavar="GIT_REF")] = "HEAD",
    out: Out = DEFAULT_OUT,
    tracking_uri: TrackingUri = None,
) -> None:
    """Find the commit that brought a regression. Your checkout isn't touched."""
    from harness.nightly import bisecting
    from harness.nightly.history import read_history
    from harness.nightly.suite import load_suite
    from harness.tracking.reading import reaching
    from harness.tracking.store import open_store

    loaded = load_suite(suite, arguments or [], out, "")
    if not good:
        with reaching(out, tracking_uri):
            baseline = read_history(open_store(out, tracking_uri), loaded.name).baseline
        if not baseline or baseline.commit == "none":
            raise InputError(
                f"{loaded.name!r} has no baseline with a commit, so name a sound one with --good"
            )
        good = baseline.commit
    code, said = bisecting.bisect(loaded, good, bad)
    print(said)
    raise typer.Exit(code)
