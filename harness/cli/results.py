"""`harness results`"""

import gc
from typing import Annotated, Literal

import typer

from harness.cli.options import DEFAULT_OUT, Out, TrackingUri
from harness.errors import InputError

By = Annotated[
    list[str] | None,
    typer.Option(metavar="A,B", help="More conditions to rank within. Naming a pooled one undoes its pool."),
]
Every = Annotated[bool, typer.Option("--all", help="Include earlier versions of the sweep.")]


def _names(meaning: str) -> object:
    return typer.Option(metavar="A,B", help=meaning)


def results(
    names: Annotated[list[str], typer.Argument(metavar="NAME...", help="Each a sweep's name, or its file.")],
    form: Annotated[Literal["table", "json", "csv", "markdown", "latex"], typer.Option("--format")] = "table",
    by: By = None,
    rows: Annotated[str | None, _names("Parameters down the side.")] = None,
    columns: Annotated[str | None, _names("Parameters across the top.")] = None,
    metrics: Annotated[str | None, _names("The metrics to show.")] = None,
    statistics: Annotated[str | None, _names("Of mean, min, max and std. [default: mean ± std]")] = None,
    paper: Annotated[
        bool | None,
        typer.Option("--paper/--ranking", help="Print the table for a paper, as markdown and latex do."),
    ] = None,
    versus: Annotated[
        tuple[str, str] | None,
        typer.Option(metavar="A B", help="Compare two configurations, each a rank or 'KEY=VALUE ...'."),
    ] = None,
    every: Every = False,
    out: Out = DEFAULT_OUT,
    tracking_uri: TrackingUri = None,
) -> None:
    """Print the ranking of one sweep or several, within each condition, or a table for a paper."""
    from dashboards.tables.printing import render, written
    from harness.results import pairs
    from harness.results.overview import Results
    from harness.results.stored import sweep_name
    from harness.tracking.store import open_store
    from harness.tracking.tracker import deliver_leftovers

    gc.disable()  # all that is read stays in use, and collecting would take a quarter of the time
    options = {"rows": rows, "columns": columns, "metrics": metrics, "statistics": statistics}
    chosen = {key: value for key, value in options.items() if value}
    if versus and (chosen or paper):
        raise InputError("--versus has a table of its own, so it takes no layout")
    for name in map(sweep_name, names):
        deliver_leftovers(out, tracking_uri, name)
    open_store(out, tracking_uri).follow_move()  # which writes only if the output folder has been moved
    found = Results.read(names, out, tracking_uri, every, by or ())
    found.warn()
    print(written(pairs.versus(found, *versus), form) if versus else render(found, form, chosen, paper))
