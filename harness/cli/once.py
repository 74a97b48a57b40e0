"""`harness once`"""

import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import typer

from harness.cli.options import DEFAULT_OUT, Out, Settings, TrackingUri
from harness.errors import InputError


def once(
    task: Annotated[str | None, typer.Argument(help="An installed task, or ./file.py:name.")] = None,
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
    from harness.sweep.overrides import single_values
    from harness.task.loading import load_task
    from harness.trial import single
    from harness.trial.messages import Setting

    arguments = list(arguments or [])
    if replay and task and "=" in task:
        arguments.insert(0, task)
        task = None
    given: dict[str, Any] = {}
    configuration = trial = None
    if replay:
        from harness.tracking.reading import find_run

        configuration, trial = find_run(replay, out, tracking_uri)
        task, given = task or configuration.task, configuration.given
    if not task:
        raise InputError("name a task, or a run to replay with --from; `harness list` shows the tasks")
    threads = trial.threads or None if trial else None
    with closing(single.warm_up_for(task, threads)) as early:
        loaded = load_task(task, Path.cwd())
        if configuration and configuration.source != loaded.source:
            print("note: the task's code has changed since that run", file=sys.stderr)
        seed = seed if seed is not None else trial.seed if trial else 0
        job = single.job_for(
            loaded, given | single_values(loaded.task.params, arguments), seed, out.absolute()
        )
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
