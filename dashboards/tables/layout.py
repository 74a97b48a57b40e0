"""Arranging a ranking as a table, with parameters down its rows and across its columns."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from harness.errors import InputError, unknown
from harness.records import ConfigurationRecord, text
from harness.results.standings import Standings
from harness.results.tables import number, own_count, parameter_column, status, with_spread
from harness.sweep.schema import Layout


@dataclass
class Cell:
    text: str
    value: float | None = None  # unrounded
    published: float | None = None
    best: bool = False


@dataclass(frozen=True)
class Table:
    headings: list[tuple[str, str]]  # a group, which neighbours may share, and the column's own name
    rows: list[list[Cell]]
    notes: list[str]
    labels: int  # how many leading columns name the row
    breaks: frozenset[int]  # the rows that begin a new block


def order(value: Any) -> tuple[int, Any]:
    """Numbers as numbers, and before text."""
    return (0, value) if isinstance(value, int | float) else (1, text(value))


def arrange(standings: Standings, layout: Layout) -> Table:
    """With no rows or columns chosen, a row for each configuration, best first."""
    _check(standings, layout)
    ranking = not (layout.rows or layout.columns)
    down = layout.rows or [name for name in standings.varying() if name not in layout.columns]
    metrics = layout.metrics or list(standings.headline_metrics() if ranking else standings.sweep.objectives)
    statistics: Sequence[str] = layout.statistics

    def place(params: Mapping[str, Any], row: str | None = None) -> tuple[Any, Any]:
        return row if ranking else _key(params, down), _key(params, layout.columns)

    cells: dict[tuple[Any, Any], list[ConfigurationRecord]] = defaultdict(list)
    for record in standings.records:
        cells[place(record.params, record.key)].append(record)
    published: dict[tuple[Any, Any], dict[str, Any]] = defaultdict(dict)
    for entry in layout.published.rows if layout.published else ():
        published[place(entry)] |= entry
    rows = _sorted(standings, {row: found[0] for (row, _), found in cells.items()}, [] if ranking else down)
    columns = _sorted(standings, {column: found[0] for (_, column), found in cells.items()}, layout.columns)

    body = [[Cell(label) for label in labels] for labels in _labels(rows, down)]
    # With several row parameters the first makes blocks, such as noise levels, each with its own best.
    blocks = [line[0].text if len(down) > 1 and not ranking else "" for line in body]
    headings = [("", name) for name in down]
    for column, labels in zip(columns, _labels(columns, layout.columns), strict=True):
        group = ", ".join(f"{name} = {label}" for name, label in zip(layout.columns, labels, strict=True))
        for metric, statistic in product(metrics, statistics or [""]):
            in_the_note = statistic and group and len(metrics) == 1
            title = "" if in_the_note else standings.heading(metric)
            headings.append((group, f"{title} {statistic}".strip()))
            for row, line in zip(rows, body, strict=True):
                line.append(_cell(standings, cells.get((row, column)), metric, statistic, ranking))
                line[-1].published = _figure(published[row, column], metric, statistic or "mean")
            if statistic != "std":
                _mark_best([line[-1] for line in body], blocks, standings.best(metric))
    if ranking:
        headings += [("", "seeds"), ("", "status")]
        for line, record in zip(body, rows.values(), strict=True):
            line += [Cell(str(record.seeds)), Cell(status(record))]
    breaks = frozenset(row for row in range(1, len(blocks)) if blocks[row] != blocks[row - 1])
    shown = any(cell.published is not None for line in body for cell in line)
    return Table(headings, body, _notes(standings, layout, metrics, cells, shown), len(down), breaks)


def _labels(found: Mapping[Any, ConfigurationRecord], names: Sequence[str]) -> list[list[str]]:
    columns = [parameter_column(list(found.values()), name) for name in names]
    return [[column[place] for column in columns] for place in range(len(found))]


def _figure(entry: Mapping[str, Any], metric: str, statistic: str) -> Any:
    return entry.get(f"{metric}.{statistic}", entry.get(metric) if statistic == "mean" else None)


def _check(standings: Standings, layout: Layout) -> None:
    if standings.records:
        parameters = dict.fromkeys(name for record in standings.records for name in record.params)
        known = dict.fromkeys([*standings.metrics(), *standings.sweep.metrics])
        stored = standings.sweep.table.get("metrics", [])  # a paper's groups, which other data may lack
        for name in [*layout.rows, *layout.columns]:
            if name not in parameters:
                raise InputError(unknown("parameter", name, parameters))
        for name in layout.metrics:
            if name not in known and name not in stored:
                raise InputError(unknown("metric", name, known))


def _key(params: Mapping[str, Any], names: Sequence[str]) -> tuple[Any, ...]:
    return tuple(order(params.get(name)) for name in names)


def levels_of(standings: Standings, name: str) -> dict[Any, str]:
    """A parameter's values with their labels. Numbers ascend, and the rest stand as in the sweep file."""
    found = {order(record.params.get(name)): record for record in standings.records}
    listed = {order(value): place for place, value in enumerate(standings.sweep.levels.get(name, []))}
    levels = sorted(found, key=lambda level: (level[0], listed.get(level, len(listed)), level))
    return dict(zip(levels, parameter_column([found[level] for level in levels], name), strict=True))


def _sorted(
    standings: Standings, found: dict[Any, ConfigurationRecord], names: Sequence[str]
) -> dict[Any, ConfigurationRecord]:
    places = [{level: place for place, level in enumerate(levels_of(standings, name))} for name in names]
    keys = sorted(found, key=lambda key: [place[level] for place, level in zip(places, key, strict=False)])
    return {key: found[key] for key in keys}


def _cell(
    standings: Standings, found: list[ConfigurationRecord] | None, metric: str, statistic: str, ranking: bool
) -> Cell:
    if not found:
        return Cell("")
    record = found[0]
    if record.outcome != "finished":  # never a number from the surviving seeds alone
        return Cell("" if ranking else status(record))
    if not (shown := standings.shown(record, metric)):
        return Cell("")
    written = number(shown[statistic]) + own_count(shown) if statistic else with_spread(shown, record.seeds)
    return Cell(written, shown[statistic or "mean"])


def _mark_best(cells: Sequence[Cell], blocks: Sequence[str], best: str | None) -> None:
    rivals = defaultdict(list)
    for cell, block in zip(cells, blocks, strict=True):
        if best and cell.value is not None and math.isfinite(cell.value):
            rivals[block].append((cell.value if best == "min" else -cell.value, cell))
    for scored in rivals.values():
        lowest = min(cost for cost, _ in scored)
        for cost, cell in scored:
            cell.best = cost == lowest


def _notes(
    standings: Standings,
    layout: Layout,
    metrics: Sequence[str],
    cells: Mapping[Any, list[ConfigurationRecord]],
    published: bool,
) -> list[str]:
    seeds = sorted({record.seeds for record in standings.records if record.outcome == "finished"})
    what = f"{standings.heading(metrics[0])}, " if len(metrics) == 1 else ""
    spread = "" if layout.statistics or seeds == [1] else "mean ± standard deviation "
    notes = [f"{what}{spread}over {' or '.join(map(str, seeds or [0]))} seed{'s' * (seeds != [1])}."]
    if crowded := [found for found in cells.values() if len(found) > 1]:
        hidden = [
            n
            for n in standings.varying()
            if any(r.params.get(n) != f[0].params.get(n) for f in crowded for r in f)
        ]
        goal = next(iter(standings.sweep.objectives))
        notes.append(
            f"Where several configurations fit a cell, it has the best by {goal} over {', '.join(hidden)}."
        )
    if published and layout.published:
        notes.append(
            f"In parentheses: as published in {layout.published.source}. {layout.published.note}".strip()
        )
    return notes
