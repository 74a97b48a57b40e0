"""The sentences below a table that say what its numbers are."""

from harness.results.cells import Table
from harness.results.overview import Results
from harness.sweep.schema import Layout


def caption(results: Results, table: Table, layout: Layout) -> list[str]:
    cells = [cell for row in table.rows for cell in row]
    shown = [cell.statistic for cell in cells if cell.statistic]
    metrics = {statistic.metric for statistic in shown}
    seeds = sorted({statistic.entry.record.seeds for statistic in shown})
    what = f"{results.metrics.heading(metrics.pop())}, " if len(metrics) == 1 else ""
    spread = "" if layout.statistics or seeds == [1] else "mean ± standard deviation "
    first = f"{what}{spread}over {' or '.join(map(str, seeds or [0]))} seed{'s' * (seeds != [1])}."
    sentences = [first if what else first.capitalize()]
    if layout.published and any(cell.published is not None for cell in cells):
        published = layout.published
        sentences.append(f"In parentheses: as published in {published.source}. {published.note}".strip())
    return sentences
