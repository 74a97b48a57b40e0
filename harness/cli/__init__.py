"""The `harness` command. Each subcommand imports what it needs when it runs, so that --help is instant."""

import sys

import typer

from harness.cli import cache, check, listing, once, report, results, run, ui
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
app.command("list")(listing.listing)
app.command()(check.check)
app.command()(cache.cache)


def main() -> None:
    try:
        app(prog_name="harness")
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
