"""A table as text, Markdown, LaTeX or CSV. In each, labels and values stay text."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

from dashboards.tables.layout import Cell, Table
from harness.records import text
from harness.results.standings import Standings
from harness.results.tables import aligned, markdown_table, markdown_text


def _published(cell: Cell) -> str:
    return "" if cell.published is None else f" ({text(cell.published)})"


def _titles(table: Table) -> list[str]:
    return [": ".join(filter(None, heading)) for heading in table.headings]


def plain(table: Table) -> str:
    rows = [[cell.text + _published(cell) for cell in row] for row in table.rows]
    return "\n".join([aligned([_titles(table), *rows]), *table.notes])


def markdown(table: Table) -> str:
    def written(cell: Cell) -> str:
        ours = f"**{markdown_text(cell.text)}**" if cell.best else markdown_text(cell.text)
        return f"{ours} {markdown_text(_published(cell))}".strip()

    rows = [list(map(markdown_text, _titles(table))), *(list(map(written, row)) for row in table.rows)]
    return f"{markdown_table(rows)}\n\n{markdown_text(' '.join(table.notes))}"


def latex(table: Table) -> str:
    """A `tabular` for the booktabs package, and its notes."""
    from pylatexenc.latexencode import UnicodeToLatexEncoder

    encoder = UnicodeToLatexEncoder(unknown_char_policy="unihex", unknown_char_warning=False)

    def escaped(raw: str) -> str:
        raw = " ".join(raw.split())
        if re.fullmatch(r"[-+.\de ()±]*", raw):  # the common case, which the encoder is slow at
            return re.sub(r"(?<![e\d])-", "$-$", raw).replace("±", r"$\pm$")
        encoded = str(encoder.unicode_to_latex(raw)).replace("|", r"\textbar{}").replace("--", "-{}-")
        return "{}" + encoded if encoded.startswith(("[", "*")) else encoded  # or \\ would take it as its own

    def written(cell: Cell) -> str:
        ours = rf"\textbf{{{escaped(cell.text)}}}" if cell.best else escaped(cell.text)
        return f"{ours} {escaped(_published(cell))}".strip()

    alignment = "l" * table.labels + "r" * (len(table.headings) - table.labels)
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule"]
    if any(group for group, _ in table.headings):
        spans, rules, first = [], [], 1
        for group, members in groupby(group for group, _ in table.headings):
            width = len(list(members))
            spans.append(rf"\multicolumn{{{width}}}{{c}}{{{escaped(group)}}}")
            rules += [rf"\cmidrule(lr){{{first}-{first + width - 1}}}"] if group else []
            first += width
        lines += [" & ".join(spans) + r" \\", " ".join(rules)]
    lines += [" & ".join(escaped(name) for _, name in table.headings) + r" \\", r"\midrule"]
    for place, row in enumerate(table.rows):
        lines += [r"\midrule"] * (place in table.breaks) + [" & ".join(map(written, row)) + r" \\"]
    notes = rf"{{\par\smallskip\footnotesize {escaped(' '.join(table.notes))}\par}}"
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", notes])


def _csv(rows: Iterable[Sequence[Any]]) -> str:
    def field(value: Any) -> str:
        if value is None or (isinstance(value, float) and math.isnan(value)):
            return ""
        # A spreadsheet would run text that starts like a formula.
        formula = isinstance(value, str) and re.match(r"\s*[=+\-@]|[\t\r]", value)
        return f"'{value}" if formula and not re.fullmatch(r"-[\d.]+(e[-+]?\d+)?", value) else text(value)

    written = io.StringIO()
    csv.writer(written, lineterminator="\n").writerows(map(field, row) for row in rows)
    return written.getvalue().removesuffix("\n")


def flat_csv(standings: Standings) -> str:
    """Every parameter and every statistic, unscaled and unrounded."""
    rows = standings.flat_rows()
    names = list(dict.fromkeys(name for row in rows for name in row))
    return _csv([names, *([row.get(name) for name in names] for row in rows)])


def table_csv(table: Table) -> str:
    columns = []
    for title, cells in zip(_titles(table), zip(*table.rows, strict=True), strict=False):
        columns.append([title, *(cell.text if cell.value is None else cell.value for cell in cells)])
        if any(cell.published is not None for cell in cells):
            columns.append([f"{title} (published)", *(cell.published for cell in cells)])
    return _csv(zip(*columns, strict=True))
