"""A table as text, Markdown or CSV. In each, labels and values stay text."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from dashboards.tables.emphasis import MARK
from harness.records import text
from harness.results.cells import Table, TableCell
from harness.results.overview import Results
from harness.results.rows import flat_columns, flat_rows
from harness.results.tables import markdown_table, markdown_text
from harness.spreadsheets import to_csv


def published(cell: TableCell) -> str:
    return "" if cell.published is None else f"({text(cell.published)})"


def plain(table: Table) -> str:
    """A star stands for bold."""

    def written(cell: TableCell) -> TableCell:
        ours = cell.text + " *" * cell.bold + MARK * cell.marked
        return TableCell(f"{ours} {published(cell)}".strip())

    notes = [note.replace("Bold:", "*:", 1) if note.startswith("Bold:") else note for note in table.notes]
    return replace(table, rows=[list(map(written, row)) for row in table.rows], notes=notes).as_text()


def markdown(table: Table) -> str:
    def written(cell: TableCell) -> str:
        ours = f"**{markdown_text(cell.text)}**" if cell.bold else markdown_text(cell.text)
        return " ".join(filter(None, [ours, MARK * cell.marked, markdown_text(published(cell))]))

    headings = [markdown_text(str(heading)) for heading in table.headings]
    rows = [list(map(written, row)) for row in table.rows]
    return f"{markdown_table([headings, *rows], table.numeric)}\n\n{markdown_text(' '.join(table.notes))}"


def flat_csv(results: Results) -> str:
    """Every parameter and every statistic, unscaled and unrounded."""
    rows = flat_rows(results)
    names = flat_columns(results, rows)
    return _csv([names, *([row.get(name) for name in names] for row in rows)])


def table_csv(table: Table) -> str:
    columns: list[list[Any]] = []
    for heading, cells in zip(table.headings, table.columns, strict=True):
        values = [cell.statistic.value if cell.statistic else cell.text for cell in cells]
        columns.append([str(heading), *values])
        if any(cell.published is not None for cell in cells):
            columns.append([f"{heading} (published)", *(cell.published for cell in cells)])
    return _csv(zip(*columns, strict=True))


def _csv(rows: Iterable[Sequence[Any]]) -> str:
    return to_csv(rows).removesuffix("\n")
