"""Results as a table for a paper."""

from typing import Any

from dashboards.tables.captions import caption
from dashboards.tables.decimals import align_decimals
from dashboards.tables.emphasis import emphasise
from dashboards.tables.sheet import Sheet
from harness.errors import InputError, unknown
from harness.results.cells import Table, breaks_in
from harness.results.overview import Results
from harness.results.ranking_table import ranking_table, rows_of
from harness.sweep.schema import Layout


def stored_layout(results: Results) -> dict[str, Any]:
    """That of the first sweep whose file has one."""
    return next((sweep.record.table for sweep in results.sweeps if sweep.record.table), {})


def is_one_ranking(results: Results) -> bool:
    """Then the ranking itself is the table, for want of a layout."""
    phases = any(entry.record.phase for entry in results.entries)
    return len(results.sweeps) == 1 and len(results.contests) <= 1 and not phases


def ranking_for_paper(results: Results, layout: Layout) -> Table:
    """A row for each configuration, best first."""
    _check(results, layout)
    table = ranking_table(results, rows_of(results.contests), layout.metrics, layout.statistics)
    marks = emphasise(results, table, {contest: contest.entries for contest in results.contests})
    align_decimals(table)
    table.notes = [*caption(results, table, layout), *marks, *table.notes, *results.notes]
    return table


def arrange(results: Results, layout: Layout) -> Table:
    """With no rows or columns chosen, a block for each condition and a row for each method."""
    _check(results, layout)
    if not results.reported:
        return Table.of([("nothing to report yet", [])], results.notes)
    sheet = Sheet(results, layout)
    table = Table.of([*sheet.label_columns(), *sheet.number_columns()])
    table.breaks = breaks_in(list(map(sheet.block_of, sheet.rows.values())))
    marks = emphasise(results, table, sheet.rivals())
    align_decimals(table)
    table.notes = [*caption(results, table, layout), *marks, *sheet.omissions(), *results.notes]
    return table


def _check(results: Results, layout: Layout) -> None:
    if not results.entries:
        return
    stored = stored_layout(results)  # may name a paper's groups and methods, which these results lack
    known = dict.fromkeys([*results.metrics.names, *results.metrics.declared])
    for name in [*layout.rows, *layout.columns]:
        if name not in (*results.parameters, *stored.get("rows", []), *stored.get("columns", [])):
            raise InputError(unknown("parameter", name, results.parameters))
    for name in layout.metrics:
        if name not in known and name not in stored.get("metrics", []):
            raise InputError(unknown("metric", name, known))
