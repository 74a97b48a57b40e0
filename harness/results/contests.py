"""The configurations that compete with each other: those of one problem, condition and phase."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import median_high
from typing import Any

from harness.results.entries import Entry
from harness.results.judging import Judgement, judge
from harness.results.ranking import pareto_front, rank
from harness.results.scores import Evidence, level
from harness.results.verdicts import Verdict, winners_interval
from harness.task.definition import is_cost


@dataclass(eq=False)
class Contest:
    entries: list[Entry]  # best first
    objectives: Mapping[str, str]
    setup: str = ""  # the resources and the hardware, if an objective is a time or a size
    condition: dict[str, Any] = field(default_factory=dict)  # the conditions that vary, or are swept
    circumstances: dict[str, str] = field(default_factory=dict)  # what else sets it apart from the others
    title: str = ""  # both of them in words; empty for the only one

    @property
    def objective(self) -> str:
        return next(iter(self.objectives))

    @cached_property
    def finished(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.finished]

    @property
    def winner(self) -> Entry | None:
        return self.finished[0] if self.finished else None

    @cached_property
    def chooses(self) -> bool:
        return all(entry.chooses for entry in self.entries)

    @property
    def phase(self) -> str:
        return "chooses" if self.chooses else "reports"

    @cached_property
    def ranks(self) -> dict[Entry, int]:
        return {entry: place for place, entry in enumerate(self.finished, 1)}

    @cached_property
    def front(self) -> set[Entry]:
        """Empty with one objective."""
        if len(self.objectives) == 1:
            return set()
        keys = pareto_front((entry.record for entry in self.entries), self.objectives)
        return {entry for entry in self.finished if entry.record.key in keys}

    @cached_property
    def judgement(self) -> Judgement:
        leaders = [entry for entry in self.finished if entry in self.front] or self.finished[:1]
        return judge(self.entries, leaders, self.objectives)

    def verdict(self, entry: Entry) -> Verdict:
        return self.judgement.verdicts.get(entry)

    def evidence(self, entry: Entry) -> Evidence:
        """Its first objective, over its seeds and, if the winner has any, over its cases."""
        with_cases = bool(self.winner and self.winner.scores(self.objective, with_cases=True).cases)
        return level(entry.scores(self.objective, with_cases))

    def interval(self, entry: Entry) -> tuple[float, float] | None:
        """At 95%. That of the best allows for its having been chosen."""
        evidence = self.evidence(entry)
        if not evidence.testable:
            return None
        if self.verdict(entry) != "best":
            return evidence.estimate.interval()
        typical_error = self._typical_spread / math.sqrt(evidence.seeds)
        best = self.objectives[self.objective]
        return winners_interval(evidence.estimate, typical_error, self.judgement.contenders, best)

    @cached_property
    def _typical_spread(self) -> float:
        """The median standard deviation over seeds, of those that weren't ruled out."""
        records = (entry.record for entry in self.finished if self.verdict(entry) != "worse")
        spreads = [record.metrics.get(self.objective, {}).get("std", 0) for record in records]
        return median_high(spreads)


def contests_of(entries: Iterable[Entry], conditions: Sequence[str]) -> list[Contest]:
    """Where sweeps pose the same problem, the first one's objectives rank them all."""
    objectives: dict[Hashable, Mapping[str, str]] = {}
    timed: dict[Hashable, bool] = {}
    posed: dict[tuple[Hashable, Hashable, str], list[Entry]] = defaultdict(list)
    for entry in entries:
        problem = entry.problem
        if problem not in objectives:
            objectives[problem] = entry.sweep.record.objectives
            timed[problem] = any(is_cost(name, entry.sweep.metrics) for name in objectives[problem])
        names = [name for name in conditions if name not in entry.pooled]
        condition = entry.record.posed(names) if names else ""
        posed[problem, (condition, entry.pool), entry.setup if timed[problem] else ""].append(entry)
    contests = []
    for (posing, _, setup), alike in posed.items():
        goals = objectives[posing]
        for phase in filter(None, _phases(alike)):
            contests.append(Contest(ranked(_each_once(phase), goals), goals, setup))
    return contests


def _phases(entries: Sequence[Entry]) -> tuple[list[Entry], list[Entry]]:
    """Those that report and those that choose. A sweep's are one if the same trials serve both."""
    merged = {entry.sweep for entry in entries if entry.record.phase == "both"}
    reporting, choosing = [], []
    for entry in entries:
        if entry.chooses and entry.sweep not in merged:
            choosing.append(entry)
        else:
            reporting.append(entry)
    return reporting, choosing


def _each_once(entries: list[Entry]) -> list[Entry]:
    """Of a configuration that several sweeps hold, the copy that says the most."""
    if len({entry.sweep for entry in entries}) == 1:
        return entries
    holders: dict[Hashable, Entry] = {}
    for entry in sorted(entries, key=lambda e: (not e.finished, e.chooses, -e.record.seeds)):
        holders.setdefault(entry.identity, entry)
    return list(holders.values())


def ranked(entries: Sequence[Entry], objectives: Mapping[str, str]) -> list[Entry]:
    by_record = {id(entry.record): entry for entry in entries}
    return [by_record[id(record)] for record in rank((entry.record for entry in entries), objectives)]
