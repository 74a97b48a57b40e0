"""The leaders against each other, and one sweep against another."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

from dashboards.data import ContestData
from harness.errors import InputError
from harness.results.cells import Table, TableCell
from harness.results.contests import Contest
from harness.results.entries import Entry
from harness.results.overview import Results
from harness.results.pairs import Pair, gap_text
from harness.results.summary import score
from harness.results.values import differing, labels, levels_of
from harness.results.verdicts import LEVEL, threshold

MOST_COMPARED = 6


def each_pair(data: ContestData) -> Table | None:
    """The row's objective minus the column's, for the leaders."""
    contest = data.contest
    top = contest.finished[:MOST_COMPARED]
    if len(top) < 3 or not (contest.judgement.count("tied") or contest.judgement.count("worse")):
        return None
    cells = {}
    for higher, lower in combinations(top, 2):
        pair = Pair(contest, lower, higher)
        if higher is contest.winner and not contest.front:
            real = contest.verdict(lower) == "worse"
        else:
            real = pair.verdict(threshold(len(contest.entries))) in ("worse", "better")
        cells[lower, higher] = TableCell(gap_text(pair.gap, data.scale()), bold=real)
    names = list(map(data.numbered, top[1:]))
    columns = [(f"minus {contest.ranks[e]}.", [cells.get((row, e), "") for row in top[1:]]) for e in top[:-1]]
    note = f"Differences in {data.heading()}, each with its own 95% interval. Bold ones hold among all pairs."
    return Table.of([("", names), *columns], [note])


def between(ours: Results, theirs: Results) -> Table:
    """Under each condition that both have: the winners, and configurations that agree in what is swept."""
    goal = ours.metrics.objectives[0]
    if goal not in theirs.metrics.names:
        raise InputError(f"{theirs.name!r} has no metric {goal!r} to compare")
    differences = Results([*ours.sweeps, *theirs.sweeps], ours.by)
    theirs = _judged_like(ours, theirs)
    names = list(dict.fromkeys([*ours.choices, *theirs.choices]))
    found = [
        (title, other, pair)
        for contest, other in _matching(ours, theirs, differences)
        for title, pair in _pairs(ours, theirs, contest, other, names)
    ]
    rows = []
    for title, other, pair in found:
        # Each winner is the luckiest of its own sweep, so any two of them might have met.
        chances = len(found) * (len(pair.contest.entries) * len(other.entries) if "Winners" in title else 1)
        gap = gap_text(pair.gap, ours.metrics.scale(goal))
        levels = [score(ours, pair.contest, pair.one), score(theirs, other, pair.other, goal)]
        rows.append([title, *levels, gap, pair.verdict(LEVEL / 2 / chances)])
    titles = [ours.metrics.heading(goal), ours.name, theirs.name, "difference [95% interval]", "this sweep"]
    notes = [
        note.replace(", so they don't compete", "") for note in differences.notes if note not in ours.notes
    ]
    notes += _fixed_differences(ours, theirs)
    if not rows:
        notes.append("They have no finished results under one condition, so nothing is compared.")
    return replace(Table.from_rows(titles, rows), notes=notes)


def _judged_like(ours: Results, theirs: Results) -> Results:
    """With our objectives and our scales, so that their winner is the one that ours has to beat."""
    own = ours.sweeps[0].record
    sweeps = []
    for sweep in theirs.sweeps:
        record = replace(sweep.record, objectives=own.objectives, metrics=sweep.record.metrics | own.metrics)
        sweeps.append(replace(sweep, record=record))
    return Results(sweeps, theirs.by)


def _fixed_differences(ours: Results, theirs: Results) -> list[str]:
    """The parameters that each sweep holds fixed, at different values."""
    if not (ours.entries and theirs.entries):
        return []
    varied = {*ours.choices, *ours.conditions, *theirs.choices, *theirs.conditions}
    one, other = ({n: v for e in side.entries for n, v in e.record.params.items()} for side in (ours, theirs))
    names = [name for name in differing([one, other]) if name not in varied]
    listed = ", ".join(f"{name} ({' against '.join(labels([one, other], name))})" for name in names)
    return [f"Their fixed parameters differ: {listed}."] if names else []


def _matching(ours: Results, theirs: Results, both: Results) -> Iterator[tuple[Contest, Contest]]:
    """The code may differ, since this is how two versions of it are compared."""

    def key(contest: Contest) -> object:
        entry = contest.entries[0]
        posed = entry.record.posed([name for name in both.declared if name not in entry.pooled])
        return posed, entry.pool, contest.chooses

    others = {key(contest): contest for contest in reversed(theirs.contests)}
    for contest in ours.contests:
        other = others.get(key(contest))
        if other and (not contest.setup or contest.setup == other.entries[0].setup):
            yield contest, other


def _pairs(
    ours: Results, theirs: Results, contest: Contest, other: Contest, names: list[str]
) -> Iterator[tuple[str, Pair]]:
    def key(entry: Entry) -> object:
        return levels_of(entry.record.params, names)

    where = f"{contest.title}: " if contest.title else ""
    if contest.winner and other.winner:
        winners = f"{ours.names([contest.winner])[0]} and {theirs.names([other.winner])[0]}"
        yield f"{where}Winners: {winners}", Pair(contest, contest.winner, other.winner)
    alike = {key(entry): entry for entry in reversed(other.finished)} if names else {}
    for entry, name in zip(contest.finished, ours.names(contest.finished), strict=True):
        if key(entry) in alike:
            yield where + name, Pair(contest, entry, alike[key(entry)])
