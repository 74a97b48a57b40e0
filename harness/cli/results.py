"""`harness results`"""

from typing import Annotated, Literal

import typer

from harness.cli.options import DEFAULT_OUT, Out, TrackingUri


def _names(meaning: str) -> object:
    return typer.Option(metavar="A,B", help=meaning)


def results(
    name: Annotated[str, typer.Argument(help="A sweep's name, or its file.")],
    form: Annotated[Literal["table", "json", "csv", "markdown", "latex"], typer.Option("--format")] = "table",
    rows: Annotated[str | None, _names("Parameters down the side.")] = None,
    columns: Annotated[str | None, _names("Parameters across the top.")] = None,
    metrics: Annotated[str | None, _names("The metrics to show.")] = None,
    statistics: Annotated[str | None, _names("Of mean, min, max and std. [default: mean ± std]")] = None,
    paper: Annotated[
        bool | None,
        typer.Option("--paper/--ranking", help="Use the sweep's `table:` layout, as markdown and latex do."),
    ] = None,
    every: Annotated[bool, typer.Option("--all", help="Include earlier versions of the sweep.")] = False,
    out: Out = DEFAULT_OUT,
    tracking_uri: TrackingUri = None,
) -> None:
    """Print a sweep's ranking, best first, or a table for a paper."""
    from dashboards.tables.printing import render
    from harness.results.standings import load_standings

    chosen = {"rows": rows, "columns": columns, "metrics": metrics, "statistics": statistics}
    given = {key: value for key, value in chosen.items() if value}
    print(render(load_standings(name, out, tracking_uri, every), form, given, paper))
