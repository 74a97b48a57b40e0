"""`harness run`"""

import shlex
import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer

from harness.cli.options import DEFAULT_OUT, Address, Out, Overrides, TrackingUri

SHOWN = 30


def run(
    sweep: Annotated[
        str, typer.Argument(help="A sweep file, a shipped sweep's name, a task, or - for standard input.")
    ],
    arguments: Overrides = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check the sweep and show what would run.")
    ] = False,
    keep: Annotated[
        bool,
        typer.Option("--keep-results", help="Keep stored trials, as the latest edits are harmless."),
    ] = False,
    out: Out = DEFAULT_OUT,
    address: Address = None,
    tracking_uri: TrackingUri = None,
) -> None:
    """Run a sweep. Running it again does only what is missing or failed."""
    from harness.sweep.plan import Plan

    address = None if address in ("", "local") else address
    plan = Plan.load(sweep, arguments or [], out)
    if dry_run:
        from harness.running.preview import preview

        print(preview(plan, out, tracking_uri, address, keep, SHOWN))
        return
    from harness.results.overview import Results
    from harness.results.stored import StoredSweep
    from harness.results.terminal import terminal_text
    from harness.running.launch import launch
    from harness.tracking.store import location

    ending = launch(plan, out.absolute(), tracking_uri, address, keep)
    results = Results([StoredSweep(ending.sweep, ending.records, out, tracking_uri)])
    print(terminal_text(results, SHOWN), flush=True)
    where = location(out, tracking_uri)
    print(f"\nCompare the runs in the MLflow UI: {shlex.join([_command(), 'ui', *where])}", file=sys.stderr)
    raise typer.Exit(ending.code)


def _command() -> str:
    """As the user can type it, also when the environment isn't activated."""
    return "harness" if shutil.which("harness") else str(Path(sys.executable).with_name("harness"))
