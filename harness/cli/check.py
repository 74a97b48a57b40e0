"""`harness check`"""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from harness.cli.options import Settings


def check(
    task: Annotated[str, typer.Argument(help="An installed task, ./file.py:name, or a sweep file.")],
    arguments: Settings = None,
) -> None:
    """Check that a task repeats. It must give the same numbers from the cache or a checkpoint too."""
    from harness.sweep.one_trial import trial_of
    from harness.trial.conformance import claims

    (loaded, given), failed = trial_of(task, arguments or []), False
    with tempfile.TemporaryDirectory(prefix="harness-check-") as scratch:
        for verdict, claim in claims(loaded, given, Path(scratch)):
            print(f"{verdict:<6}  {claim}", flush=True)
            failed |= verdict == "FAILED"
    raise typer.Exit(3 if failed else 0)
