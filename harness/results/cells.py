"""A table before it has a format."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from harness.results.entries import Entry
from harness.results.metrics import Metrics
from harness.results.tables import aligned, number, own_count, with_spread


class Statistic(NamedTuple):
    """The number in a cell, scaled as its heading says but not rounded."""

    entry: Entry
    metric: str
    kind: str  # mean, min, max or std
    value: float
    spread: float | None  # the standard deviation, where it is shown beside the mean
    remark: str


@dataclass(slots=True)
class TableCell:
    text: str
    statistic: Statistic | None = None
    published: float | None = None
    bold: bool = False
    marked: bool = False  # better than all of its rivals, beyond chance
    link: str = ""  # to a run, from the address of the MLflow UI on


class Heading(NamedTuple):
    name: str
    group: str = ""  # which neighbours may share

    def __str__(self) -> str:
        return ": ".join(filter(None, [self.group, self.name]))


@dataclass
class Table:
    headings: list[Heading]
    rows: list[list[TableCell]]
    notes: list[str] = field(default_factory=list)
    breaks: frozenset[int] = frozenset()  # the rows that begin a new block

    @classmethod
    def of(
        cls, columns: Sequence[tuple[Heading | str, Sequence[TableCell | str]]], notes: Sequence[str] = ()
    ) -> "Table":
        headings = [name if isinstance(name, Heading) else Heading(name) for name, _ in columns]
        cells = [[c if isinstance(c, TableCell) else TableCell(c) for c in column] for _, column in columns]
        return cls(headings, list(map(list, zip(*cells, strict=True))), list(notes))

    @classmethod
    def from_rows(cls, titles: Sequence[str], rows: Sequence[Sequence[TableCell | str]]) -> "Table":
        return cls.of([(title, [row[place] for row in rows]) for place, title in enumerate(titles)])

    @property
    def columns(self) -> list[list[TableCell]]:
        return [[row[place] for row in self.rows] for place in range(len(self.headings))]

    @property
    def numeric(self) -> set[int]:
        """The places of the columns that hold a metric."""
        return {place for place, cells in enumerate(self.columns) if any(cell.statistic for cell in cells)}

    @property
    def quoted(self) -> set[int]:
        """The places of the columns that have published figures."""
        return {place for row in self.rows for place, cell in enumerate(row) if cell.published is not None}

    def as_text(self, gaps: bool = False) -> str:
        """With `gaps`, an empty line stands between its blocks."""
        rows = [list(map(str, self.headings)), *([cell.text for cell in row] for row in self.rows)]
        title, rule, *lines = aligned(rows).split("\n")
        spaced = ["\n" * (gaps and place in self.breaks) + line for place, line in enumerate(lines)]
        return "\n".join([title, rule, *spaced, *self.notes])


def breaks_in(blocks: Sequence[object]) -> frozenset[int]:
    return frozenset(row for row in range(1, len(blocks)) if blocks[row] != blocks[row - 1])


def metric_cell(metrics: Metrics, entry: Entry, metric: str, kind: str) -> TableCell:
    """One statistic or, without a `kind`, the mean ± the standard deviation."""
    shown, seeds = metrics.shown(entry.record, metric), entry.record.seeds
    if not shown:
        return TableCell("")
    remark = own_count(shown)
    if kind:
        return TableCell(
            number(shown[kind]) + remark, Statistic(entry, metric, kind, shown[kind], None, remark)
        )
    spread = shown["std"] if shown.get("count", seeds) > 1 else None
    return TableCell(
        with_spread(shown, seeds), Statistic(entry, metric, "mean", shown["mean"], spread, remark)
    )
