"""What `harness results` prints for each choice of format and layout."""

from collections.abc import Mapping

from dashboards.tables import formats
from dashboards.tables.layout import arrange
from harness.errors import InputError, errors_about
from harness.results.standings import Standings
from harness.results.tables import terminal_table, to_json
from harness.sweep.schema import Layout
from harness.task.parameters import validated

WRITERS = {
    "table": formats.plain,
    "csv": formats.table_csv,
    "markdown": formats.markdown,
    "latex": formats.latex,
}


def render(standings: Standings, form: str, chosen: Mapping[str, str], paper: bool | None) -> str:
    if form == "json":
        if chosen or paper:
            raise InputError(
                "JSON holds everything, so it takes no --rows, --columns, --metrics or --statistics"
            )
        return to_json(standings.rows())
    if paper and not standings.sweep.table:
        raise InputError(f"--paper needs a `table:` in the sweep file, and {standings.sweep.name!r} has none")
    if paper is None:
        paper = form in ("markdown", "latex") and not {"rows", "columns"} & chosen.keys()
    if not (chosen or paper) and form in ("table", "csv"):
        return terminal_table(standings) if form == "table" else formats.flat_csv(standings)
    with errors_about("the table"):
        layout = validated(Layout, {**(standings.sweep.table if paper else {}), **chosen})
    return WRITERS[form](arrange(standings, layout))
