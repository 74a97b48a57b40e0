"""`harness results`"""

from typing import Annotated, Literal

import typer

from harness.cli.options import DEFAULT_OUT, Out, TrackingUri


def results(
    name: Annotated[str, typer.Argument(help="A sweep's name, or its file.")],
    form: Annotated[Literal["table", "json"], typer.Option("--format")] = "table",
    every: Annotated[bool, typer.Option("--all", help="Include earlier versions of the sweep.")] = False,
    out: Out = DEFAULT_OUT,
    tracking_uri: TrackingUri = None,
) -> None:
    """Print a sweep's ranking, best first."""
    from harness.standings import load_standings
    from harness.tables import terminal_table, to_json

    standings = load_standings(name, out, tracking_uri, every)
    print(to_json(standings.rows()) if form == "json" else terminal_table(standings))
