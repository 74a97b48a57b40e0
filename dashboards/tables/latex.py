"""A table as a `tabular` for the booktabs package. Labels and values stay text."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import groupby

from pylatexenc.latexencode import UnicodeToLatexEncoder

from dashboards.tables.formats import published
from harness.results.cells import Table, TableCell

DIGIT = r"\enspace{}"  # a space as wide as one
# LaTeX's usual bold is wider than its plain face, which would shift a bold number's decimal point.
NARROW_BOLD = r"\renewcommand{\bfdefault}{b}"

_encoder = UnicodeToLatexEncoder(unknown_char_policy="unihex", unknown_char_warning=False)


def latex(table: Table) -> str:
    numeric = table.numeric
    columns = [
        _numbers(cells) if place in numeric else [escaped(cell.text) + _after(cell) for cell in cells]
        for place, cells in enumerate(table.columns)
    ]
    alignment = "".join("r" if place in numeric else "l" for place in range(len(columns)))
    lines = ["{" + NARROW_BOLD + "%", rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", *_groups(table)]
    lines += [_line([escaped(heading.name) for heading in table.headings]), r"\midrule"]
    for place, row in enumerate(zip(*columns, strict=True)):
        if place in table.breaks:
            lines.append(r"\midrule")
        lines.append(_line(row))
    notes = rf"{{\par\smallskip\footnotesize {escaped(' '.join(table.notes))}\par}}"
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}}", notes])


def escaped(raw: str) -> str:
    raw = " ".join(raw.split())
    if re.fullmatch(r"[-+.\de ()±]*", raw, re.ASCII):  # the common case, which the encoder is slow at
        return re.sub(r"(?<![e\d])-", "$-$", raw).replace("±", r"$\pm$")
    return _encoded(raw)


@cache
def _encoded(raw: str) -> str:
    encoded = str(_encoder.unicode_to_latex(raw)).replace("|", r"\textbar{}").replace("--", "-{}-")
    return "{}" + encoded if encoded.startswith(("[", "*")) else encoded  # or \\ would take it as its own


def _line(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"


def _groups(table: Table) -> list[str]:
    """A line of headings that span several columns, with their rules."""
    spans, rules, first = [], [], 1
    for group, members in groupby(heading.group for heading in table.headings):
        width = len(list(members))
        spans.append(rf"\multicolumn{{{width}}}{{c}}{{{escaped(group)}}}")
        if group:
            rules.append(rf"\cmidrule(lr){{{first}-{first + width - 1}}}")
        first += width
    return [_line(spans), " ".join(rules)] if rules else []


def _after(cell: TableCell) -> str:
    return "" if cell.published is None else f" {escaped(published(cell))}"


def _numbers(cells: Sequence[TableCell]) -> list[str]:
    """Flush right, with whatever follows a number padded to one width, so that the decimal points line up."""
    spreads = [cell.text.partition(" ± ")[2] if cell.statistic else "" for cell in cells]
    figures = [published(cell) for cell in cells]
    widest_spread, widest_figure = max(spreads, key=len), max(figures, key=len)
    written = []
    for cell, spread, figure in zip(cells, spreads, figures, strict=True):
        text = rf"\textbf{{{escaped(cell.text)}}}" if cell.bold else escaped(cell.text)
        if cell.marked:
            text += r"\rlap{$^\dagger$}"
        if cell.statistic and widest_spread:
            text += _padding(spread, widest_spread, r" $\pm$ ")
        if figure:
            text += rf"\, {escaped(figure)}"
        if cell.text and widest_figure:
            text += _padding(figure, widest_figure, r"\, ")
        written.append(text)
    return written


def _padding(part: str, widest: str, before: str) -> str:
    """Space for the digits that `part` lacks or, if it is missing, for all of it."""
    if part:
        return DIGIT * (len(widest) - len(part))
    signs = escaped(re.sub(r"\d", "", widest))
    return rf"\phantom{{{before}{signs}}}" + DIGIT * sum(map(str.isdigit, widest))
