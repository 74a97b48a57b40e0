"""`harness export`"""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from harness.cli.options import DEFAULT_OUT, Out, TrackingUri

LISTED = 5


def export(
    name: Annotated[str, typer.Argument(help="A sweep's name, or its file.")],
    to: Annotated[Path, typer.Option(metavar="DIR", help="A new or an empty folder.")],
    with_pickles: Annotated[
        bool, typer.Option("--with-pickles", help="Include trials' pickled files, such as torch.save's.")
    ] = False,
    out: Out = DEFAULT_OUT,
    tracking_uri: TrackingUri = None,
) -> None:
    """Copy one sweep into an output folder of its own. It holds no pickles."""
    from harness.results.stored import StoredSweep, sweep_name
    from harness.tracking.exporting import export_sweep

    name = StoredSweep.read(sweep_name(name), out, tracking_uri).name
    exported = export_sweep(name, out, tracking_uri, to, with_pickles)
    print(to)
    lines = [f"Exported {exported.trials} trials: {shlex.join(['harness', 'results', name, f'--out={to}'])}"]
    if pickles := exported.pickles:
        names = ", ".join(sorted(pickles)[:LISTED]) + ", ..." * (len(pickles) > LISTED)
        fate = "are included" if with_pickles else "are left out, and --with-pickles includes them"
        lines.append(f"note: {pickles.total()} pickled files ({names}) {fate}. Loading one can run code.")
    if exported.incomplete:
        lines.append(f"warning: the store lacks some of the files of {exported.incomplete} trials")
    print("\n".join(lines), file=sys.stderr)
