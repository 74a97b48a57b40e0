"""Giving the numbers of a column the same decimals."""

import math
from collections.abc import Sequence
from statistics import median

from harness.results.cells import Statistic, Table

DIGITS = 4  # significant ones, of a typical number; the smallest has at most one fewer
MOST_DECIMALS = 7
LARGEST = 1e7


def align_decimals(table: Table) -> None:
    """A metric has the same in all of its columns. Very small or large numbers get exponents instead."""
    cells = [cell for row in table.rows for cell in row if cell.statistic]
    for metric in {cell.statistic.metric for cell in cells if cell.statistic}:
        shown = [
            (cell, cell.statistic) for cell in cells if cell.statistic and cell.statistic.metric == metric
        ]
        shown = [(cell, statistic) for cell, statistic in shown if math.isfinite(statistic.value)]
        form, spread_form = _forms([statistic for _, statistic in shown])
        for cell, statistic in shown:
            cell.text = format(statistic.value, form)
            if statistic.spread is not None:
                cell.text += f" ± {statistic.spread:{spread_form}}"
            cell.text += statistic.remark


def _forms(shown: Sequence[Statistic]) -> tuple[str, str]:
    """For the values, and for their standard deviations."""
    sizes = [abs(statistic.value) for statistic in shown if statistic.value and statistic.kind != "std"]
    sizes = sizes or [abs(statistic.value) for statistic in shown if statistic.value] or [1]
    decimals = max(0, _decimals(median(sizes), DIGITS), _decimals(min(sizes), DIGITS - 1))
    if decimals > MOST_DECIMALS or max(sizes) >= LARGEST:
        return f".{DIGITS - 1}e", ".1e"
    if span := max(sizes) - min(sizes):  # or scores such as 0.99991 and 0.99996 would look the same
        decimals = max(decimals, min(MOST_DECIMALS, _decimals(span, 2)))
    numbers = [number for statistic in shown for number in (statistic.value, statistic.spread or 0)]
    while decimals and all(f"{number:.{decimals}f}".endswith("0") for number in numbers):
        decimals -= 1
    return f".{decimals}f", f".{decimals}f"


def _decimals(size: float, digits: int) -> int:
    return digits - 1 - math.floor(math.log10(size))
