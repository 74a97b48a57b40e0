"""A sweep with its trials, curves and files, as the report and the views read it."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from harness.errors import InputError
from harness.records import ConfigurationRecord, TrialRecord
from harness.results.ranking import comparable
from harness.results.standings import Standings, declared_by, load_standings
from harness.task.definition import Metric
from harness.tracking.reading import reaching, read_trials
from harness.tracking.store import Store, open_store


def spans_decades(values: Iterable[float], factor: float = 10) -> bool:
    """Whether values call for a logarithmic axis."""
    finite = [value for value in values if math.isfinite(value)]
    return bool(finite) and min(finite) > 0 and max(finite) / min(finite) >= factor


@dataclass
class SweepData:
    standings: Standings
    store: Store
    experiment: str
    trials: dict[str, TrialRecord]  # by run id

    @property
    def objective(self) -> str:
        return next(iter(self.standings.sweep.objectives))

    @cached_property
    def finished(self) -> list[ConfigurationRecord]:
        return [record for record in self.standings.records if record.outcome == "finished"]

    @cached_property
    def runs(self) -> dict[str, dict[str, TrialRecord]]:
        """Each configuration's trials by run id, in the order of their seeds."""
        runs: dict[str, dict[str, TrialRecord]] = defaultdict(dict)
        for run_id, trial in sorted(self.trials.items(), key=lambda item: item[1].seed):
            runs[trial.configuration][run_id] = trial
        return runs

    @cached_property
    def _declared(self) -> dict[str, Metric]:
        return declared_by(self.standings.sweep)

    def by_seed(self, record: ConfigurationRecord, metric: str) -> dict[int, float]:
        """Scaled as the metric's heading says."""
        scale = self.standings.scale(metric)
        trials = [comparable(trial, record.setup, self._declared) for trial in self.runs[record.key].values()]
        return {
            t.seed: t.metrics[metric] * scale
            for t in trials
            if t.outcome == "finished" and metric in t.metrics
        }

    def is_numeric(self, parameter: str) -> bool:
        return all(type(record.params.get(parameter)) in (int, float) for record in self.standings.records)

    def curve_names(self) -> list[str]:
        names = dict.fromkeys(
            name for trial in self.trials.values() for name, last in trial.curves.items() if last
        )
        return sorted(names, key=lambda name: name != self.objective)


def load(name: str, out: Path, uri: str | None) -> SweepData:
    standings = load_standings(name, out, uri)
    with reaching(out, uri):
        store = open_store(out, uri)
        if not (experiments := store.experiments(standings.sweep.name)):
            raise InputError(f"nothing of {name!r} has reached MLflow yet")
        level = read_trials(store, experiments[0].id)
    keys, seeds = {record.key for record in standings.records}, set(standings.sweep.seeds)
    trials = {
        level.ids[key]: t for key, t in level.records.items() if t.configuration in keys and t.seed in seeds
    }
    return SweepData(standings, store, experiments[0].id, trials)
