"""One contest with its trials, as the charts and the views read it."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from harness.results.contests import Contest
from harness.results.entries import Entry
from harness.results.overview import Results
from harness.results.stored import StoredTrial
from harness.results.values import ABSENT, Level, level_of
from harness.task.content import text_digest


def spans_decades(values: Iterable[float], factor: float = 10) -> bool:
    """Whether values call for a logarithmic axis."""
    finite = [value for value in values if math.isfinite(value)]
    return bool(finite) and min(finite) > 0 and max(finite) / min(finite) >= factor


def case_pictures(folder: Path, case: str) -> Iterator[Path]:
    """Where `ctx.within(case)` puts them, which adds a hash to a name that no folder could have."""
    ending = f"-{text_digest(case)[:6]}"
    for parent in filter(Path.is_dir, [folder / "cases", folder]):
        for own in parent.iterdir():
            if own.name == case or own.name.endswith(ending):
                yield from sorted(own.glob("*.png"))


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

    def numbered(self, entry: Entry, width: int = 56) -> str:
        """With its place in front. Long names of parameters give way to the values."""
        place = f"{self.contest.ranks.get(entry, '-')}. "
        if len(self.names[entry]) <= width:
            return place + self.names[entry]
        levels = {name: level_of(entry.record.params, name) for name in self.varied}
        values = {name: self.varied[name][level] for name, level in levels.items() if level != ABSENT}
        room = max(0, (width - sum(map(len, values.values()))) // max(1, len(values)) - 3)
        names = {name: name if len(name) <= room + 1 else "…" + name[len(name) - room :] for name in values}
        return place + (
            " ".join(f"{names[name]}={value}" for name, value in values.items()) or self.names[entry]
        )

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

    def spans_decades(self, parameter: str) -> bool:
        values = [value for _, value in self.varied[parameter]]
        return self.is_numeric(parameter) and spans_decades(values) and all(map(math.isfinite, values))

    @cached_property
    def time_metric(self) -> str:
        """The task's own measure of time, or else the trial's."""
        metrics = self.results.metrics
        own = (name for name, metric in metrics.declared.items() if metric.measures == "time")
        return next((name for name in own if name in metrics.names), "runtime_s")

    def curve(self, entry: Entry, name: str) -> dict[int, list[float]]:
        """The seeds' scaled values, at the steps where all have one: a mean of the survivors would jump."""
        having = [trial for trial in self.trials(entry) if trial.run_id and name in trial.record.curves]
        last_steps = {trial.run_id: trial.record.curves[name] for trial in having}
        at_step = defaultdict(list)
        for run_id, points in entry.sweep.store.curves(list(last_steps), name).items():
            for step, value in dict(points).items():
                if step <= last_steps[run_id]:  # after that comes the returned value
                    at_step[step].append(value * self.scale(name))
        return {step: values for step, values in sorted(at_step.items()) if len(values) == len(last_steps)}

    def curve_names(self) -> list[str]:
        """Those of more than one point, the objective's first."""
        curves = (curve for _, trial in self.all_trials for curve in trial.record.curves.items())
        names = dict.fromkeys(name for name, last_step in curves if last_step)
        return sorted(names, key=lambda name: name != self.objective)
