"""Any two configurations, compared directly."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from harness.errors import InputError, unknown
from harness.records import text
from harness.results.cells import Table
from harness.results.contests import Contest
from harness.results.entries import Entry
from harness.results.overview import Results
from harness.results.ranking_table import circumstance_columns, parameter_columns
from harness.results.scores import Evidence, difference
from harness.results.tables import with_interval
from harness.results.values import labels
from harness.results.verdicts import threshold

UNCLEAR = "can't be told apart"


@dataclass(frozen=True)
class Pair:
    contest: Contest  # whose first objective they are compared by
    one: Entry
    other: Entry

    @property
    def gap(self) -> Evidence:
        metric = self.contest.objective
        return difference(
            self.one.scores(metric, with_cases=True), self.other.scores(metric, with_cases=True)
        )

    def verdict(self, level: float) -> str:
        """On the first of the two. `level` is for each direction."""
        gap = self.gap
        if not gap.testable:
            return "can't be tested"
        if gap.estimate.p / 2 > level:
            return UNCLEAR
        lower_is_better = self.contest.objectives[self.contest.objective] == "min"
        return "worse" if (gap.mean > 0) == lower_is_better else "better"


def gap_text(gap: Evidence, scale: float) -> str:
    """A difference with its own 95% interval."""
    low, high = gap.estimate.interval() if gap.testable else (0, 0)
    return with_interval(gap.mean * scale, (low * scale, high * scale) if gap.testable else None, signed=True)


def versus(results: Results, one: str, other: str) -> Table:
    """A row for each contest that has both. Each is named by its rank, or by some of its values."""
    pairs = []
    for contest in results.contests:
        found = [_chosen(results, contest, words) for words in (one, other)]
        if found[0] and found[1] and found[0] is not found[1]:
            pairs.append(Pair(contest, found[0], found[1]))
    if not pairs:
        raise InputError(
            f"--versus needs two finished configurations of one condition, and no ranking has {one!r} beside "
            f"{other!r}"
        )
    by_rank = one.strip().isdecimal() or other.strip().isdecimal()
    rows = [_row(results, pair, len(pair.contest.entries) if by_rank else 2) for pair in pairs]
    columns = circumstance_columns([pair.contest for pair in pairs])
    columns += parameter_columns([pair.one for pair in pairs], results.conditions)
    titles = ["first", "second", "metric", "first minus second [95% interval]", "over", "p", "the first is"]
    table = Table.of([*columns, *zip(titles, zip(*rows, strict=True), strict=True)])
    table.notes = [
        "The verdict allows for a pair that was picked by rank; the interval and p don't."
        if by_rank
        else "This holds for a pair that you chose before you saw the results."
    ]
    return table


def _row(results: Results, pair: Pair, contenders: int) -> list[str]:
    gap, metric = pair.gap, pair.contest.objective
    return [
        *results.names([pair.one, pair.other], pair.contest.entries),
        results.metrics.heading(metric),
        gap_text(gap, results.metrics.scale(metric)),
        gap.covers,
        f"{gap.estimate.p:.2g}" if gap.testable else "",
        pair.verdict(threshold(contenders)),
    ]


def _chosen(results: Results, contest: Contest, words: str) -> Entry | None:
    found = contest.finished
    if words.strip().isdecimal():
        return next((entry for entry in found if contest.ranks[entry] == int(words)), None)
    for name, value in _wanted(results, words):
        found = _having(found, name, value, name in results.parameters)
    if len(found) > 1:
        examples = "; ".join(results.names(found[:3], contest.entries))
        raise InputError(f"--versus: {words!r} fits {len(found)} configurations, such as {examples}")
    return found[0] if found else None


def _wanted(results: Results, words: str) -> list[tuple[str, str]]:
    try:
        parts = [word.partition("=") for word in shlex.split(words)]
    except ValueError:  # a quote that isn't closed
        parts = []
    if not parts or not all(equals for _, equals, _ in parts):
        raise InputError(f"--versus takes a rank, or values such as 'method=dir t=5'; got {words!r}")
    for name, _, _ in parts:
        if name not in (*results.parameters, "sweep"):
            raise InputError(f"--versus: {unknown('parameter', name, results.parameters)}")
    return [(name, value) for name, _, value in parts]


def _having(entries: Sequence[Entry], name: str, value: str, known: bool) -> list[Entry]:
    """A value is given exactly, or as the ranking shows it."""
    if not known:
        return [entry for entry in entries if entry.sweep.name == value]
    entries = [entry for entry in entries if name in entry.record.params]
    exact = [entry for entry in entries if _equals(entry.record.params[name], value)]
    shown = labels([entry.record.params for entry in entries], name)
    return exact or [entry for entry, label in zip(entries, shown, strict=True) if label == value]


def _equals(value: object, typed: str) -> bool:
    try:
        return float(typed) == value if type(value) in (int, float) else text(value) == typed
    except ValueError:
        return False
