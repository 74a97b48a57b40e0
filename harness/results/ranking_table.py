"""The ranking as a table, for the terminal, for a paper and for the report."""

from collections.abc import Sequence
from itertools import product

from harness.results.cells import Table, TableCell, breaks_in, metric_cell
from harness.results.contests import Contest
from harness.results.entries import Entry
from harness.results.overview import Results
from harness.results.tables import status
from harness.results.values import differing, labels

Column = tuple[str, Sequence[TableCell | str]]
Row = tuple[Contest, Entry]

PHASES = "The phase that chooses picked the settings which the phase that reports then ran."
TIED = "tied: can't be told from the best, at 5% over its whole ranking."


def ranking_table(
    results: Results,
    rows: Sequence[Row],
    metrics: Sequence[str] = (),
    statistics: Sequence[str] = (),
    partial: bool = False,
    extra: Sequence[Column] = (),
    titled: bool = False,
) -> Table:
    """`extra` columns precede the metrics, and stand for any of the same name.

    With `partial`, it has the numbers of what didn't finish, too. A `titled` one leaves out the conditions.
    """
    entries = [entry for _, entry in rows]
    columns: list[Column] = [("#", [_place(contest, entry) for contest, entry in rows])]
    origins = results.origins(entries)
    columns += [column for column in circumstance_columns([c for c, _ in rows]) if column[0] not in origins]
    columns += parameter_columns(
        entries, results.choices if titled else [*results.conditions, *results.choices]
    )
    columns += [*origins.items(), *extra]
    for metric, kind in product(metrics or results.metrics.headline, statistics or [""]):
        cells = [
            metric_cell(results.metrics, e, metric, kind) if partial or e.finished else "" for e in entries
        ]
        columns.append((f"{results.metrics.heading(metric)} {kind}".strip(), cells))
    columns.append(("seeds", [str(entry.record.seeds) for entry in entries]))
    columns.append(("status", [status(entry.record) for entry in entries]))
    verdicts = [contest.verdict(entry) or "" for contest, entry in rows]
    if {"tied", "worse"}.intersection(verdicts) and "verdict" not in dict(extra):
        columns.append(("verdict", verdicts))
    if len({entry.setup for entry in entries}) > 1 and "measured with" not in dict(columns):
        columns.append(("measured with", [entry.setup for entry in entries]))
    table = Table.of(columns)
    table.breaks = breaks_in([contest for contest, _ in rows])
    table.notes = _notes(rows) + [TIED] * ("tied" in verdicts)
    return table


def rows_of(contests: Sequence[Contest], limit: int | None = None) -> list[Row]:
    """With a `limit`, each contest has an equal share of the rows, and at least its winner."""
    share = limit and max(1, limit // max(1, len(contests)))
    if limit and sum(len(contest.entries) for contest in contests) <= limit:
        share = None
    return [(contest, entry) for contest in contests for entry in contest.entries[:share]]


def circumstance_columns(contests: Sequence[Contest]) -> list[Column]:
    """Whatever sets these contests apart, other than their conditions."""
    rows = [{"phase": contest.phase, **contest.circumstances} for contest in contests]
    return [(name, [row[name] for row in rows]) for name in differing(rows)]


def parameter_columns(entries: Sequence[Entry], names: Sequence[str]) -> list[Column]:
    rows = [entry.record.params for entry in entries]
    return [(name, labels(rows, name)) for name in names if any(name in row for row in rows)]


def _place(contest: Contest, entry: Entry) -> str:
    return f"{contest.ranks[entry]}{'*' * (entry in contest.front)}" if entry.finished else "-"


def _notes(rows: Sequence[Row]) -> list[str]:
    contests = dict.fromkeys(contest for contest, _ in rows)
    notes = []
    if any(contest.front for contest in contests):
        notes.append("* on the Pareto front")
    if len({contest.chooses for contest in contests}) > 1:
        notes.append(PHASES)
    if any(not contest.chooses and entry.chooses for contest, entry in rows):
        notes.append(
            "Where the same trials serve both phases, the settings that weren't chosen are listed too."
        )
    if pooled := dict.fromkeys(name for _, entry in rows for name in entry.pooled):
        notes.append(f"A row with several values of {', '.join(pooled)} has its mean over them.")
    return notes
