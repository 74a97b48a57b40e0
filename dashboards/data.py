"""One contest with its trials, as the charts and the views read it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from harness.results.contests import Contest
from harness.results.entries import Entry
from harness.results.overview import Results
from harness.results.stored import StoredTrial
from harness.results.values import ABSENT, Level


def spans_decades(values: Iterable[float], factor: float = 10) -> bool:
    """Whether values call for a logarithmic axis."""
    finite = [value for value in values if math.isfinite(value)]
    return bool(finite) and min(finite) > 0 and max(finite) / min(finite) >= factor


@dataclass
class ContestData:
    results: Results
    contest: Contest

    @property
    def objective(self) -> str:
        return self.contest.objective

    @property
    def lower_is_better(self) -> bool:
        return self.contest.objectives[self.objective] == "min"

    def heading(self, metric: str | None = None) -> str:
        return self.results.metrics.heading(metric or self.objective)

    def scale(self, metric: str | None = None) -> float:
        return self.results.metrics.scale(metric or self.objective)

    def mean(self, entry: Entry, metric: str | None = None) -> float:
        return self.results.metrics.shown(entry.record, metric or self.objective).get("mean", math.nan)

    @cached_property
    def names(self) -> dict[Entry, str]:
        return dict(zip(self.contest.entries, self.results.names(self.contest.entries), strict=True))

    @cached_property
    def varied(self) -> dict[str, dict[Level, str]]:
        """The choices that have several values here, each with their labels."""
        found = {name: self.results.levels(name, self.contest.entries) for name in self.results.choices}
        for levels in found.values():
            levels.pop(ABSENT, None)
        return {name: levels for name, levels in found.items() if len(levels) > 1}

    def is_numeric(self, parameter: str) -> bool:
        values = (entry.record.params.get(parameter, 0) for entry in self.contest.entries)
        return all(type(value) in (int, float) for value in values)

    def trials(self, entry: Entry) -> list[StoredTrial]:
        """Of a pool, those of its first condition, since the others' curves and pictures don't compare."""
        return entry.sweep.trials_of(entry.members[0])

    @cached_property
    def all_trials(self) -> list[tuple[Entry, StoredTrial]]:
        return [(entry, trial) for entry in self.contest.entries for trial in self.trials(entry)]

    def curve_names(self) -> list[str]:
        """Those of more than one point, the objective's first."""
        curves = (curve for _, trial in self.all_trials for curve in trial.record.curves.items())
        names = dict.fromkeys(name for name, last_step in curves if last_step)
        return sorted(names, key=lambda name: name != self.objective)
