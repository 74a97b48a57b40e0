"""`harness delete`"""

import sys
from typing import Annotated

import typer

from harness.cli.options import DEFAULT_OUT, Out, TrackingUri
from harness.errors import InputError


def delete(
    name: Annotated[str, typer.Argument(help="A sweep's name, or its file.")],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Don't ask.")] = False,
    out: Out = DEFAULT_OUT,
    tracking_uri: TrackingUri = None,
) -> None:
    """Remove a sweep for good, after asking. Its files and checkpoints go too."""
    from harness.results.stored import StoredSweep, sweep_name
    from harness.tracking.deleting import delete_sweep
    from harness.tracking.locks import check_idle
    from harness.tracking.store import describe, sqlite_file

    check_idle(out, tracking_uri, name := sweep_name(name))
    sweep = StoredSweep.read(name, out, tracking_uri, every=True)
    trials = sum(sum(record.outcomes.values()) for record in sweep.configurations)
    user = sweep.record.provenance.get("mlflow.user", "an unknown user")
    what = f"{name!r} ({trials} trials, last run by {user}) from {describe(out, tracking_uri)}"
    if not (yes or _agrees(f"Delete {what}, with its files and checkpoints?")):
        raise InputError("nothing was deleted. Answer y, or give --yes")
    gone = delete_sweep(name, out, tracking_uri)
    print(f"Deleted {what}.", file=sys.stderr)
    if not gone:
        print("note: its experiment stays, with what the harness didn't put there", file=sys.stderr)
    if not sqlite_file(out, tracking_uri):
        print("note: a server frees the space when its administrator runs `mlflow gc`", file=sys.stderr)


def _agrees(question: str) -> bool:
    """On standard error, and the end of the input is a no."""
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
