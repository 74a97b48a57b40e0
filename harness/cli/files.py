"""`harness files`"""

import sys
from typing import Annotated

import typer

from harness.cli.options import DEFAULT_OUT, Out, TrackingUri
from harness.cli.results import Every
from harness.errors import InputError


def files(
    name: Annotated[str, typer.Argument(help="A sweep's name, or its file.")],
    arguments: Annotated[
        list[str] | None,
        typer.Argument(metavar="[KEY=VALUE]...", help="Only configurations with these values, or seed=N."),
    ] = None,
    best: Annotated[bool, typer.Option("--best", help="The winner. [default without values]")] = False,
    rank: Annotated[int | None, typer.Option(min=1, help="A place in the ranking.")] = None,
    seed: Annotated[int | None, typer.Option(help="[default: the sweep's first]")] = None,
    all_seeds: Annotated[bool, typer.Option("--all-seeds", help="A folder for each seed.")] = False,
    every: Every = False,
    out: Out = DEFAULT_OUT,
    tracking_uri: TrackingUri = None,
) -> None:
    """Print the folder with a trial's files. A sweep with conditions has a winner in each."""
    from harness.results.folders import Folders
    from harness.results.frames import delivered_results
    from harness.results.picking import pick
    from harness.results.selection import Selection
    from harness.running.state import trial_name

    selection = Selection.parse([*(arguments or []), *([] if seed is None else [f"seed={seed}"])])
    if best and rank:
        raise InputError("--best is --rank 1, so give one of the two")
    results = delivered_results(name, out, tracking_uri, every)
    picked = pick(results, selection, rank or (1 if best or not selection.values else None))
    folders, missing = Folders(results.sweeps[0]), False
    for contest, configuration, trials in picked:
        for trial in trials if all_seeds or selection.seeds else trials[:1]:
            where = f" ({contest.title})" if contest.title else ""
            what = f"{trial_name(configuration.label, trial.record.seed)}{where}, {trial.record.outcome}"
            folder = folders.of(trial, download=True)
            _say(f"{what}:" if folder else f"error: the store has no files of {what}")
            missing |= not folder
            if folder:
                print(folder, flush=True)
    results.warn()
    if len(picked) > 1:
        _say(f"note: these are {len(picked)} configurations; KEY=VALUE picks among them")
    if not (all_seeds or selection.seeds) and any(len(each.trials) > 1 for each in picked):
        _say("note: that is the first seed; --seed N or --all-seeds gives others")
    raise typer.Exit(2 if missing else 0)


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
