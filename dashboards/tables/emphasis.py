"""Which numbers of a table are bold, and which are marked as significant."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from harness.results.cells import Table, TableCell
from harness.results.contests import Contest
from harness.results.entries import Entry
from harness.results.judging import Judgement, judge
from harness.results.overview import Results
from harness.results.ranking import costs

MARK = "†"


def emphasise(results: Results, table: Table, rivals: Mapping[Any, Sequence[Entry]]) -> list[str]:
    """Within each group of `rivals`, which includes those that lost their cell. Returns the legend."""
    group_of = {entry: key for key, entries in rivals.items() for entry in entries}
    competing: dict[tuple[Any, str, str, str], list[TableCell]] = defaultdict(list)
    for cell in (cell for row in table.rows for cell in row):
        shown = cell.statistic
        if shown and shown.kind != "std" and math.isfinite(shown.value):
            setup = shown.entry.setup if results.metrics.is_cost(shown.metric) else ""
            competing[group_of[shown.entry], shown.metric, shown.kind, setup].append(cell)
    tested = False
    for (group, metric, kind, setup), cells in competing.items():
        best = results.metrics.best(metric)
        if not best or len(cells) == 1:
            continue
        leader = _bold_the_best(cells, best)
        if kind == "mean":
            entries = [entry for entry in rivals[group] if setup in ("", entry.setup)]
            tested |= _bold_its_equals(cells, _judgement(group, entries, leader, metric, best))
    every_cell = [cell for cells in competing.values() for cell in cells]
    if not tested:
        return ["Bold: the best value, without a test."] * any(cell.bold for cell in every_cell)
    marks = any(cell.marked for cell in every_cell)
    legend = "Bold: the best, and any mean that can't be told from it at the 5% level."
    return [legend] + [f"A {MARK} marks a significant lead over all rivals."] * marks


def _bold_the_best(cells: Sequence[TableCell], best: str) -> Entry:
    shown = [cell.statistic for cell in cells if cell.statistic]
    leader = (min if best == "min" else max)(shown, key=lambda statistic: statistic.value)
    for cell, statistic in zip(cells, shown, strict=True):
        cell.bold = statistic.value == leader.value
    return leader.entry


def _judgement(group: Any, entries: Sequence[Entry], leader: Entry, metric: str, best: str) -> Judgement:
    """The ranking's own, where the question is the same."""
    if isinstance(group, Contest) and group.objectives == {metric: best} and leader is group.winner:
        return group.judgement
    ranked = sorted(entries, key=lambda entry: (not entry.finished, costs(entry.record, {metric: best})))
    return judge(ranked, [leader], {metric: best})


def _bold_its_equals(cells: Sequence[TableCell], judgement: Judgement) -> bool:
    """Returns whether any could be tested."""
    verdicts = [judgement.verdicts.get(cell.statistic.entry) for cell in cells if cell.statistic]
    alone = verdicts.count("worse") == len(cells) - 1
    for cell, verdict in zip(cells, verdicts, strict=True):
        cell.bold |= verdict == "tied"
        cell.marked = alone and verdict == "best"
    return "tied" in verdicts or "worse" in verdicts
