"""`harness check`"""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from harness.cli.options import Settings


def check(
    task: Annotated[str, typer.Argument(help="An installed task, or ./file.py:name.")],
    arguments: Settings = None,
) -> None:
    """Check that a task repeats. It must give the same numbers from the cache or a checkpoint too."""
    from harness.sweep.overrides import single_values
    from harness.task.loading import load_task
    from harness.trial.conformance import claims

    loaded, failed = load_task(task, Path.cwd()), False
    with tempfile.TemporaryDirectory(prefix="harness-check-") as scratch:
        for verdict, claim in claims(
            loaded, single_values(loaded.task.params, arguments or []), Path(scratch)
        ):
            print(f"{verdict:<6}  {claim}", flush=True)
            failed |= verdict == "FAILED"
    raise typer.Exit(3 if failed else 0)
