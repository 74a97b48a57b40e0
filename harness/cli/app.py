"""The subcommands. Each imports what it needs when it runs, so that --help is instant."""

import typer

from harness.cli import (
    bisect,
    cache,
    cancel,
    check,
    delete,
    export,
    files,
    listing,
    nightly,
    once,
    report,
    results,
    run,
    schedule,
    status,
    ui,
)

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
app.command()(status.status)
app.command()(cancel.cancel)
app.command()(results.results)
app.command()(files.files)
app.command()(report.report)
app.command()(ui.ui)
app.command()(export.export)
app.command()(delete.delete)
app.command()(nightly.nightly)
app.command()(bisect.bisect)
app.command()(schedule.schedule)
app.command("list")(listing.listing)
app.command()(check.check)
app.command()(cache.cache)
