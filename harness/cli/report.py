"""`harness report`"""

from pathlib import Path
from typing import Annotated

import typer

from harness.cli.options import DEFAULT_OUT, Out, TrackingUri


def report(
    name: Annotated[str, typer.Argument(help="A sweep's name or file, or a nightly suite's.")],
    to: Annotated[Path | None, typer.Option(metavar="FILE", help="[default: OUT/reports/NAME.html]")] = None,
    compare: Annotated[
        str | None, typer.Option(metavar="NAME", help="A second sweep to compare with.")
    ] = None,
    figures: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also save each figure as PNG and PDF.")
    ] = None,
    out: Out = DEFAULT_OUT,
    tracking_uri: TrackingUri = None,
) -> None:
    """Write one self-contained HTML file. It is also attached to the experiment."""
    from dashboards.report.writing import write_report
    from harness.results.standings import sweep_name
    from harness.tracking.outbox import file_name

    name = sweep_name(name)
    target = to or out / "reports" / f"{file_name(name)}.html"
    write_report(name, target, out, tracking_uri, compare, figures)
    print(target)
