"""`harness once`"""

import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from harness.cli.options import DEFAULT_OUT, Out, Settings, TrackingUri
from harness.errors import InputError


class _Stored(NamedTuple):
    """What a replay takes from its run."""

    task: str = ""
    given: dict[str, Any] | None = None
    source: str = ""
    seed: int = 0
    threads: int = 0


def once(
    task: Annotated[
        str | None, typer.Argument(help="An installed task, ./file.py:name, or a sweep file.")
    ] = None,
    arguments: Settings = None,
    seed: Annotated[int | None, typer.Option(min=0, max=2**32 - 1, help="[default: 0]")] = None,
    replay: Annotated[
        str | None, typer.Option("--from", metavar="RUN_ID", help="Replay a run's parameters and seed.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the metrics as JSON.")] = False,
    out: Out = DEFAULT_OUT,
    tracking_uri: TrackingUri = None,
) -> None:
    """Run one trial, without Ray or MLflow. Its outputs go straight into OUT."""
    from harness.results.tables import to_json
    from harness.sweep.one_trial import trial_of
    from harness.trial import single
    from harness.trial.messages import Setting

    arguments = list(arguments or [])
    if replay and task and "=" in task:
        arguments.insert(0, task)
        task = None
    stored = _stored(replay, out, tracking_uri) if replay else _Stored()
    if not (task := task or stored.task):
        raise InputError("name a task, or a run to replay with --from; `harness list` shows the tasks")
    threads = stored.threads or None
    with closing(single.warm_up_for(task, threads)) as early:
        loaded, given = trial_of(task, arguments, stored.given)
        if replay and stored.source != loaded.source:
            print("note: the task's code has changed since that run", file=sys.stderr)
        job = single.job_for(loaded, given, stored.seed if seed is None else seed, out.absolute())
        setting = Setting(loaded.program, Path.cwd(), threads, gpu=True)
        ended = single.run_single(setting, job, out.absolute(), early)
    result = ended.result
    if result.outcome == "failed":
        print(result.error, end="", file=sys.stderr)
        raise typer.Exit(3)
    if as_json:
        print(to_json(ended.summary))
    else:
        for name, value in result.metrics.items():
            unit = loaded.task.metrics[name].unit if name in loaded.task.metrics else ""
            print(f"{name:<{max(map(len, result.metrics))}}  {value:.6g} {unit}".rstrip())
    for note in result.notes:
        print(f"note: {note}", file=sys.stderr)
    print(f"{result.outcome}; outputs are in {out}", file=sys.stderr)


def _stored(run_id: str, out: Path, uri: str | None) -> _Stored:
    from harness.task.moving import replayed
    from harness.tracking.reading import find_run

    configuration, trial = find_run(run_id, out, uri)
    places = [out.resolve(), Path.cwd()]
    task, given, notes = replayed(configuration.task, configuration.given, configuration.places, places)
    for note in notes:
        print(f"note: {note}", file=sys.stderr)
    seed, threads = (trial.seed, trial.threads) if trial else (0, 0)
    return _Stored(task, given, configuration.source, seed, threads)
