"""Which configuration stands in each cell of a table with parameters down its side and across its top."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from itertools import product, takewhile
from typing import Any

from harness.results.cells import Heading, TableCell, metric_cell
from harness.results.entries import Entry
from harness.results.overview import Results
from harness.results.ranking_table import Column, Row, circumstance_columns
from harness.results.tables import status
from harness.results.values import differing, labels, level_of, levels_of, order, spelled, varying
from harness.sweep.schema import Layout


class Sheet:
    """Which configurations fit each cell. They are all of one contest, and the best of them is shown."""

    def __init__(self, results: Results, layout: Layout) -> None:
        self._results, self._layout = results, layout
        self._reported = reported = results.reported
        self._all = [(contest, entry) for contest, entries in reported.items() for entry in entries]
        self._apart = [name for name, _ in circumstance_columns(list(reported))]
        placed = [*layout.rows, *layout.columns]
        self._conditions = varying([entry.record.params for _, entry in self._all], results.conditions)
        added = [name for name in self._conditions if name not in placed]
        self._across = layout.columns
        self._down = [*added, *(layout.rows or self._naming())]
        self._by_origin = self._has_namesakes()
        self._cells: dict[tuple[Hashable, Hashable], list[Entry]] = defaultdict(list)
        for row in self._all:
            self._cells[self._row_of(row), self._column_of(row)].append(row[1])
        self.rows = {self._row_of(row): row for row in sorted(self._all, key=self._place_down)}
        self._columns = {self._column_of(row): row for row in sorted(self._all, key=self._place_across)}

    def _naming(self) -> list[str]:
        """The choices that the columns leave to be told apart."""
        groups = defaultdict(list)
        for row in self._all:
            groups[row[0], self._column_of(row)].append(row[1])
        return [name for name in self._results.naming(groups.values()) if name not in self._across]

    def _has_namesakes(self) -> bool:
        """Whether several sweeps or versions fit one cell, such as a baseline and its tuned self."""
        origins = defaultdict(set)
        for contest, entry in self._all:
            cell = levels_of(entry.record.params, [*self._down, *self._across])
            origins[contest, cell].add(self._origin(entry))
        return any(len(found) > 1 for found in origins.values())

    def _origin(self, entry: Entry) -> tuple[int, str]:
        return self._results.sweeps.index(entry.sweep), entry.version

    def _circumstances(self, row: Row) -> tuple[str, ...]:
        return tuple(row[0].circumstances[name] for name in self._apart)

    def _row_of(self, row: Row) -> Hashable:
        entry = row[1]
        origin = self._origin(entry) if self._by_origin else None
        return self._circumstances(row), levels_of(entry.record.params, self._down), origin

    def _column_of(self, row: Row) -> Hashable:
        return levels_of(row[1].record.params, self._across)

    def _places(self, entry: Entry, names: Sequence[str]) -> list[Any]:
        return [self._results.place(name, level_of(entry.record.params, name)) for name in names]

    def _place_down(self, row: Row) -> Any:
        return self._circumstances(row), self._places(row[1], self._down), self._origin(row[1])

    def _place_across(self, row: Row) -> Any:
        return self._places(row[1], self._across)

    def block_of(self, row: Row) -> Hashable:
        """The leading conditions make blocks or, if there are none, the first of several row parameters."""
        leading = list(takewhile(self._results.conditions.__contains__, self._down[:-1]))
        names = leading or self._down[:-1][:1]
        return self._circumstances(row), levels_of(row[1].record.params, names)

    def label_columns(self) -> list[Column]:
        rows = list(self.rows.values())
        values = [entry.record.params for _, entry in rows]
        columns: list[Column] = [(name, [c.circumstances[name] for c, _ in rows]) for name in self._apart]
        columns += [(name, labels(values, name)) for name in self._down]
        if self._by_origin:
            columns += self._results.origins([entry for _, entry in rows]).items()
        return columns

    def number_columns(self) -> list[tuple[Heading, list[TableCell]]]:
        layout, metrics = self._layout, self._results.metrics
        names = layout.metrics or (metrics.objectives if layout.rows or layout.columns else metrics.main)
        values = [entry.record.params for _, entry in self._columns.values()]
        groups = spelled(values, self._across, "{} = {}", ", ")
        kinds: Sequence[str] = layout.statistics
        columns = []
        for column, group in zip(self._columns, groups, strict=True):
            for metric, kind in product(names, kinds or [""]):
                in_the_caption = kind and group and len(names) == 1
                title = "" if in_the_caption else metrics.heading(metric)
                cells = [self._cell(row, column, metric, kind) for row in self.rows]
                columns.append((Heading(f"{title} {kind}".strip(), group), cells))
        return columns

    def _cell(self, row: Hashable, column: Hashable, metric: str, kind: str) -> TableCell:
        cell = TableCell("")
        if fitting := self._cells.get((row, column)):
            best = fitting[0]  # never a number from the surviving seeds alone
            finished = best.finished
            cell = (
                metric_cell(self._results.metrics, best, metric, kind)
                if finished
                else TableCell(status(best.record))
            )
        cell.published = self._published(row, column, metric, kind or "mean")
        return cell

    def _published(self, row: Hashable, column: Hashable, metric: str, kind: str) -> Any:
        """The paper's figure for these values of the parameters."""
        if not self._layout.published:
            return None
        down, across = self.rows[row][1].record.params, self._columns[column][1].record.params
        values = {name: down.get(name) for name in self._down} | {
            name: across.get(name) for name in self._across
        }
        fitting = self._cells.get((row, column))
        known = fitting[0].record.params if fitting else values
        placed = [*self._layout.rows, *self._across]
        found: dict[str, Any] = {}
        for figures in self._layout.published.rows:
            named = [name for name in [*placed, *figures] if name in known]
            if all(order(figures.get(name)) == order(known.get(name)) for name in named):
                found |= figures
        return found.get(f"{metric}.{kind}", found.get(metric) if kind == "mean" else None)

    def rivals(self) -> Mapping[Any, Sequence[Entry]]:
        """Those of a condition compete. If no condition varies, those of a column and a block do."""
        if self._conditions:
            return {contest: contest.entries for contest in self._reported}
        groups = defaultdict(list)
        for row in self._all:
            groups[row[0], self.block_of(row), self._column_of(row)].append(row[1])
        return groups if len(groups) > len(self._reported) else {c: c.entries for c in self._reported}

    def _differing(self) -> list[str]:
        """Within one method, or among all rows. Two methods' own parameters may just share a name."""
        methods = defaultdict(list)
        for _, entry in self._all:
            methods[frozenset(entry.record.plugins)].append(entry.record.params)
        rows = [values for alike in methods.values() for values in alike]
        shared = [name for name in differing(rows) if all(name in values for values in rows)]
        return list(
            dict.fromkeys([*shared, *(name for alike in methods.values() for name in differing(alike))])
        )

    def omissions(self) -> list[str]:
        """What the table doesn't show."""
        notes = []
        crowded = [fitting for fitting in self._cells.values() if len(fitting) > 1]
        hidden = {name for fitting in crowded for name in differing(e.record.params for e in fitting)}
        if crowded:
            over = ", ".join(name for name in self._results.choices if name in hidden) or "its versions"
            goal = self._all[0][0].objective
            notes.append(f"Where several configurations fit a cell, it has the best by {goal} over {over}.")
        differ = self._differing()
        if unseen := [name for name in differ if name not in {*hidden, *self._down, *self._across}]:
            notes.append(f"The configurations also differ in {', '.join(unseen)}.")
        if both := [
            c for c, entries in self._reported.items() if any(e.record.phase == "both" for e in entries)
        ]:
            where = "; ".join(filter(None, spelled([c.condition for c in both], self._conditions)))
            notes.append(f"{f'At {where}, the' if where else 'The'} trials shown also chose their settings.")
        return notes
