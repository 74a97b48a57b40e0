"""`harness list`"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from harness.errors import InputError


def listing(
    task: Annotated[str | None, typer.Argument(help="Show only this task; ./file.py:name too.")] = None,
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
    import inspect

    from pydantic_core import to_jsonable_python

    from harness.records import text
    from harness.results.tables import aligned
    from harness.task.loading import load_task
    from harness.task.parameters import accepts

    task = load_task(reference, Path.cwd()).task
    rows = [["parameter", "default", "values", "description"]]
    for name, field in task.params.model_fields.items():
        if field.is_required() or field.default_factory_takes_validated_data:
            default = "(required)" if field.is_required() else "(depends)"
        else:
            default = field.get_default(call_default_factory=True)
        kinds = (
            "null" if k is type(None) else getattr(k, "__name__", str(k)) for k in accepts(task.params, name)
        )
        shown = text(to_jsonable_python(default, fallback=repr))
        rows.append([name, shown, "|".join(sorted(kinds)), field.description or ""])
    metrics = ", ".join(
        f"{name} ({', '.join(filter(None, [m.best, m.unit]))})" for name, m in task.metrics.items()
    )
    summary = (inspect.getdoc(task.function) or "").partition("\n")[0]
    return f"{reference}: {summary}\n\n{aligned(rows)}\n\nmetrics: {metrics}"
