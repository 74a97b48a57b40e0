"""`harness schedule`"""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from harness.cli.options import DEFAULT_OUT, Out, Overrides, SuiteName, TrackingUri


def schedule(
    suite: SuiteName,
    arguments: Overrides = None,
    form: Annotated[Literal["systemd", "cron"], typer.Option("--format")] = "systemd",
    at: Annotated[str, typer.Option(metavar="HH:MM")] = "02:30",
    to: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the systemd units into this folder.")
    ] = None,
    out: Out = DEFAULT_OUT,
    tracking_uri: TrackingUri = None,
) -> None:
    """Print a systemd timer or a crontab line. It runs a suite every night, from this folder."""
    from harness.nightly.scheduling import crontab_line, systemd_units
    from harness.nightly.suite import load_suite
    from harness.running.launch import prepare_folder
    from harness.tracking.store import location

    name, out = load_suite(suite, arguments or [], out, "").name, out.absolute()
    command = [
        sys.executable,
        "-P",
        "-m",
        "harness",
        "nightly",
        suite,
        *(arguments or []),
        *location(out, tracking_uri),
    ]
    if form == "cron":
        prepare_folder(out)  # the shell opens the log before the command could make its folder
        print(crontab_line(command, Path.cwd(), out / "nightly.log", at))
        return
    for file, unit in systemd_units(name, command, Path.cwd(), at).items():
        print(f"# {file}\n{unit}")
        if to:
            to.mkdir(parents=True, exist_ok=True)
            (to / file).write_text(unit, encoding="utf-8")
    folder = "With both files in ~/.config/systemd/user (--to puts them there)"
    print(f"{folder}: systemctl --user enable --now {file}", file=sys.stderr)
