"""The `harness` command. Each subcommand imports what it needs when it runs, so that --help is instant."""

import io
import signal
import sys

import typer

from harness.cli import bisect, cache, check, listing, nightly, once, report, results, run, schedule, ui
from harness.errors import InputError

app = typer.Typer(
    help="Sweeps and benchmarks for image reconstruction.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(run.run)
app.command()(once.once)
app.command()(results.results)
app.command()(report.report)
app.command()(ui.ui)
app.command()(nightly.nightly)
app.command()(bisect.bisect)
app.command()(schedule.schedule)
app.command("list")(listing.listing)
app.command()(check.check)
app.command()(cache.cache)


def main() -> None:
    signal.signal(
        signal.SIGTERM, lambda *_: sys.exit(143)
    )  # so that child processes and locks are cleaned up
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="harness")
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
