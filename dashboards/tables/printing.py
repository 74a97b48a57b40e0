"""What `harness results` prints for each choice of format and layout."""

from collections.abc import Mapping

from dashboards.tables import formats
from dashboards.tables.layout import arrange, is_one_ranking, ranking_for_paper, stored_layout
from harness.errors import InputError, errors_about
from harness.results.cells import Table
from harness.results.overview import Results
from harness.results.rows import json_rows
from harness.results.tables import to_json
from harness.results.terminal import terminal_text
from harness.sweep.schema import Layout
from harness.task.parameters import validated


def render(results: Results, form: str, chosen: Mapping[str, str], paper: bool | None) -> str:
    """`chosen` has the layout's options that were given, and `paper` is None unless the user said which."""
    if form == "json":
        if chosen or paper:
            raise InputError(
                "JSON holds everything, so it takes no --rows, --columns, --metrics or --statistics"
            )
        return to_json(json_rows(results))
    if form in ("table", "csv") and not (chosen or paper):
        return terminal_text(results) if form == "table" else formats.flat_csv(results)
    placed = not chosen.keys().isdisjoint({"rows", "columns"})
    if paper is None:
        paper = form in ("markdown", "latex") and not placed
    with errors_about("the table"):
        layout = validated(Layout, {**(stored_layout(results) if paper else {}), **chosen})
    if layout.rows or layout.columns or (paper and not is_one_ranking(results)):
        return written(arrange(results, layout), form)
    return written(ranking_for_paper(results, layout), form)


def written(table: Table, form: str) -> str:
    if form == "latex":
        from dashboards.tables.latex import latex

        return latex(table)
    if form == "json":
        titles = list(map(str, table.headings))
        return to_json([dict(zip(titles, (cell.text for cell in row), strict=True)) for row in table.rows])
    return {"table": formats.plain, "csv": formats.table_csv, "markdown": formats.markdown}[form](table)
