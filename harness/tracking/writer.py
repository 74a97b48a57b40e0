"""Applying batches of the outbox to MLflow. Applying one twice changes nothing."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from harness.records import SweepRecord, TrialRecord
from harness.tracking.encoding import PARENT, configuration_run, membership, to_tags, trial_run
from harness.tracking.outbox import Batch, Outbox, read_segment
from harness.tracking.reading import Stored
from harness.tracking.store import Store


class _Child(NamedTuple):
    id: str
    attempt: str
    result: bool


class Writer:
    """Knows which runs exist. After any error, make a new one: a write may or may not have happened."""

    def __init__(self, store: Store, stored: Stored) -> None:
        self._store = store
        self.experiment = stored.experiment.id
        self._sweep: SweepRecord | None = None
        configurations, trials = stored.configurations, stored.trials
        self._parents = configurations.ids
        self._plans = {key: record.plan for key, record in configurations.records.items()}
        self._children = {
            key: _Child(trials.ids[key], trial.attempt, trial.is_result)
            for key, trial in trials.records.items()
        }
        self._orphans: dict[str, list[str]] = defaultdict(list)
        for key, trial in trials.records.items():
            if trials.parents[key] != self._parents.get(trial.configuration):
                self._orphans[trial.configuration].append(trials.ids[key])
        with store.transaction(self.experiment):
            for run_id in configurations.duplicates + trials.duplicates:
                store.delete_run(run_id)
            for key in self._orphans.keys() & self._parents.keys():
                self._adopt(key)

    def deliver(self, outbox: Outbox, segment: Path) -> None:
        batch = read_segment(segment, Batch())
        if batch.sweep:
            with self._store.transaction(self.experiment):
                written = self._write(batch, batch.sweep)
            for trial in written:  # after the commit, since a run that was rolled back gets another id
                if trial.outcome != "running":
                    outbox.address(trial.attempt, self._children[trial.key].id)
        segment.unlink()

    def _write(self, batch: Batch, sweep: SweepRecord) -> list[TrialRecord]:
        if sweep != self._sweep:
            for key, value in to_tags(sweep).items():
                self._store.tag_experiment(self.experiment, key, value)
            self._sweep = sweep
        for key, configuration in batch.configurations.items():
            run = configuration_run(configuration, sweep.objectives)
            if self._plans.get(key) != configuration.plan:  # its trials join the new version of the sweep
                children = (self._children.get(f"{key}/{seed}") for seed in sweep.seeds_of(configuration))
                for child in filter(None, children):
                    self._store.tag_run(child.id, membership(configuration))
                self._plans[key] = configuration.plan
            if key in self._parents:
                self._store.update_run(self._parents[key], run)
            else:
                self._parents[key] = self._store.create_run(self.experiment, run, sweep.provenance)
                self._adopt(key)
        return [trial for trial in batch.trials.values() if self._write_trial(batch, trial, sweep)]

    def _adopt(self, key: str) -> None:
        for run_id in self._orphans.pop(key, ()):
            self._store.tag_run(run_id, {PARENT: self._parents[key]})

    def _write_trial(self, batch: Batch, trial: TrialRecord, sweep: SweepRecord) -> bool:
        """A new attempt replaces an earlier one, unless that one is a result that still holds."""
        run = trial_run(trial, batch.configurations[trial.configuration], batch.points[trial.attempt])
        child = self._children.get(trial.key)
        if child and child.attempt == trial.attempt:
            run_id = child.id
            self._store.update_run(run_id, run)
        elif child and child.result and child.attempt != trial.replaces:
            return False
        else:
            if child:
                self._store.delete_run(child.id)
            tags = {**sweep.provenance, PARENT: self._parents[trial.configuration]}
            run_id = self._store.create_run(self.experiment, run, tags)
        self._children[trial.key] = _Child(run_id, trial.attempt, trial.is_result)
        return True
