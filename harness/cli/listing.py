"""`harness list`"""

import sys
from typing import Annotated

import typer

from harness.errors import InputError


def listing(
    task: Annotated[
        str | None, typer.Argument(help="Show only this task; ./file.py:name or a sweep file too.")
    ] = None,
) -> None:
    """List tasks, their parameters, and the shipped sweeps."""
    from harness.results.tables import aligned
    from harness.sweep.loading import read_document, shipped_sweeps
    from harness.task.loading import installed_tasks

    if task:
        print(_describe(task))
        return
    for name in installed_tasks():
        try:
            print(_describe(name), end="\n\n")
        except InputError as error:  # one broken plug-in shouldn't hide the rest
            print(f"warning: {error}", file=sys.stderr)
    documents = {name: read_document(str(path))[0] for name, path in shipped_sweeps().items()}
    rows = [
        [name, sweep.get("task", "(suite)"), sweep.get("description", "")]
        for name, sweep in documents.items()
    ]
    print(aligned([["sweep", "task", "description"], *rows]))


def _describe(reference: str) -> str:
    from harness.results.tables import aligned
    from harness.sweep.one_trial import task_of
    from harness.task import description

    loaded = task_of(reference)
    task = loaded.task
    if command := loaded.program.command:
        lines = [
            f"command: {command.line}",
            f"folder: {command.folder}",
            f"parameters: {', '.join(command.parameters)}",
        ]
        return "\n".join([*lines, f"metrics: {description.metrics_of(task)}"])
    plugins = description.installed_plugins(task)
    parts = [f"{reference}: {description.summary_of(task.function)}"]
    if plugins:
        rows = [[f"{slot}={found.name}", description.summary_of(found.function)] for slot, found in plugins]
        parts.append(aligned([["plug-in", "description"], *rows]))
    for title, parameters in description.parameter_groups(task, plugins).items():
        parts.append(f"{title}:\n{aligned([description.HEADING, *parameters])}")
    return "\n\n".join([*parts, f"metrics: {description.metrics_of(task)}"])
