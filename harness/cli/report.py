"""`harness report`"""

from pathlib import Path
from typing import Annotated

import typer

from harness.cli.options import DEFAULT_OUT, Out, TrackingUri
from harness.cli.results import By, Every


def report(
    names: Annotated[
        list[str],
        typer.Argument(metavar="NAME...", help="Each a sweep's name or file; or one nightly suite's."),
    ],
    by: By = None,
    to: Annotated[Path | None, typer.Option(metavar="FILE", help="[default: OUT/reports/NAME.html]")] = None,
    compare: Annotated[
        str | None, typer.Option(metavar="NAME", help="A second sweep to compare with.")
    ] = None,
    figures: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also save each figure as PNG and PDF.")
    ] = None,
    every: Every = False,
    out: Out = DEFAULT_OUT,
    tracking_uri: TrackingUri = None,
) -> None:
    """Write one self-contained HTML file. It is also attached to the experiment."""
    from dashboards.report.writing import write_report
    from harness.results.stored import sweep_name
    from harness.tracking.outbox import file_name
    from harness.tracking.tracker import deliver_leftovers

    names = list(dict.fromkeys(map(sweep_name, names)))
    for name in names:
        deliver_leftovers(out, tracking_uri, name)
    target = to or out / "reports" / f"{'+'.join(map(file_name, names))[:200]}.html"
    write_report(names, target, out, tracking_uri, compare, figures, by or (), every)
    print(target)
