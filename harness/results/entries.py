"""A row of a ranking: one configuration, or one setting over the values of its pooled conditions."""

import json
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from harness.records import ConfigurationRecord, TrialRecord
from harness.results.cases import Cases, read_cases
from harness.results.code_versions import code_version
from harness.results.nested import with_fields
from harness.results.pooling import pooled
from harness.results.ranking import comparable, statistics
from harness.results.scores import Scores
from harness.results.stored import StoredSweep, StoredTrial
from harness.results.values import order


@dataclass(eq=False)
class Entry:
    sweep: StoredSweep
    record: ConfigurationRecord
    members: Sequence[ConfigurationRecord]  # what it pools, or its own record alone
    pooled: tuple[str, ...] = ()  # the conditions that it pools
    pool: frozenset[str] = frozenset()  # and their values
    _cases: dict[str, dict[str, Cases]] = field(default_factory=dict)  # by attempt and metric
    _scores: dict[tuple[str, bool], Scores] = field(default_factory=dict)

    @property
    def finished(self) -> bool:
        return self.record.outcome == "finished"

    @property
    def chooses(self) -> bool:
        """Whether it only served to choose what `then` reports."""
        return self.record.phase == "chooses"

    @property
    def is_current(self) -> bool:
        return self.record.plan == self.sweep.record.plan

    @cached_property
    def version(self) -> str:
        return code_version(self.sweep.record, self.record)

    @property
    def problem(self) -> tuple[str, str]:
        """The task's name, wherever its file lies, and the hash of its code."""
        return self.record.task.rpartition(":")[2], self.record.source

    @property
    def setup(self) -> str:
        """Its times compare only with those of the same setup. Release 0.2.0 recorded none."""
        return self.record.setup or f"whatever {self.sweep.name} ran on"

    @property
    def code(self) -> tuple[str, ...]:
        """The hashes of its plug-ins."""
        return tuple(sorted(self.record.plugins.values()))

    @property
    def identity(self) -> Hashable:
        """The same in every sweep that holds it."""
        return frozenset(m.identity or json.dumps(m.params, sort_keys=True) for m in self.members), self.code

    @cached_property
    def trials(self) -> list[StoredTrial]:
        return [trial for member in self.members for trial in self.sweep.trials_of(member)]

    def scores(self, metric: str, with_cases: bool) -> Scores:
        """Of its finished seeds. There are none unless they are the ones that its statistics are over."""
        if (metric, with_cases) not in self._scores:
            self._scores[metric, with_cases] = self._read_scores(metric, with_cases)
        return self._scores[metric, with_cases]

    def _read_scores(self, metric: str, with_cases: bool) -> Scores:
        by_seed = {trial.seed: trial.metrics[metric] for trial in self._seeds if metric in trial.metrics}
        counted = self.record.metrics.get(metric, {}).get("count", self.record.seeds)
        if len(by_seed) != counted or not by_seed:
            return Scores({})
        return Scores(by_seed, self._by_case(metric) if with_cases else {})

    @cached_property
    def _seeds(self) -> list[TrialRecord]:
        trials = _comparable_trials(self.sweep, self.members)
        if self.pooled:
            _, trials = pooled(self.members, trials)
        return [trial for trial in trials if trial.outcome == "finished"]

    def _by_case(self, metric: str) -> dict[int, Cases]:
        """In a pool, each case's mean over the members, if they all score the same cases."""
        tables = defaultdict(list)
        for trial in self.trials:
            tables[trial.record.seed].append(self.cases_of(trial).get(metric, {}))
        return {seed: _mean_table(alike) for seed, alike in tables.items()}

    def cases_of(self, trial: StoredTrial) -> dict[str, Cases]:
        attempt = trial.record.attempt
        if attempt not in self._cases:
            with self.sweep.files(trial, ".csv") as folder:
                self._cases[attempt] = read_cases(folder, trial.record.metrics)
        return self._cases[attempt]


def _mean_table(tables: Sequence[Cases]) -> Cases:
    first, *others = tables
    if not others:
        return first
    if any(table.keys() != first.keys() for table in others):
        return {}
    return {case: statistics([table[case] for table in tables])["mean"] for case in first}


def _comparable_trials(sweep: StoredSweep, members: Iterable[ConfigurationRecord]) -> list[TrialRecord]:
    return [
        comparable(trial.record, member.setup, sweep.metrics)
        for member in members
        for trial in sweep.trials_of(member)
    ]


def entries_of(sweep: StoredSweep, unpooled: Collection[str]) -> Iterator[Entry]:
    """The phase that reports is never pooled, so a record of both phases is in a pool and on its own."""
    stored = with_fields(sweep.record.pool, sweep.parameters)
    pool = tuple(name for name in stored if name not in unpooled)
    for record in sweep.configurations:
        if not pool or record.phase in ("reports", "both"):
            yield Entry(sweep, record, [record])
    if pool:
        yield from _pools(sweep, pool, whole=len(pool) == len(stored))


def _pools(sweep: StoredSweep, pool: tuple[str, ...], whole: bool) -> Iterator[Entry]:
    """The stored size of a pool holds only if it is still `whole`."""
    records = [record for record in sweep.configurations if record.phase != "reports"]
    records.sort(key=lambda record: [order(record.params.get(name)) for name in pool])
    every_value = frozenset(record.posed(pool) for record in records)
    settings: dict[Hashable, list[ConfigurationRecord]] = defaultdict(list)
    for record in records:
        others = sorted(record.params.keys() - set(pool))
        settings[record.plan, tuple(others), record.posed(others)].append(record)
    for members in settings.values():
        size = members[0].pool_size if whole else len(every_value)
        members = [replace(m, phase="chooses" if m.phase else "", pool_size=size) for m in members]
        record, _ = pooled(members, _comparable_trials(sweep, members))
        # One that lacks some of its values isn't finished, and is listed below those that have them all.
        values = frozenset(member.posed(pool) for member in members) if len(members) >= size else every_value
        yield Entry(sweep, record, members, pool, values)
