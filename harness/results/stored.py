"""One sweep as the store and the outbox hold it. Nothing here writes. Trials are read only when needed."""

import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from harness.errors import InputError, unknown
from harness.records import ConfigurationRecord, SweepRecord, TrialRecord, text
from harness.task.definition import Metric
from harness.tracking import reading
from harness.tracking.outbox import Batch, Outbox
from harness.tracking.store import Store, describe, open_store


class StoredTrial(NamedTuple):
    record: TrialRecord
    run_id: str  # empty while it waits in the outbox


@dataclass(eq=False)
class StoredSweep:
    record: SweepRecord
    configurations: list[ConfigurationRecord]
    out: Path
    uri: str | None
    every: bool = False  # whether it includes earlier versions
    left_out: int = 0  # configurations of its earlier versions

    @classmethod
    def read(cls, name: str, out: Path, uri: str | None, every: bool = False) -> "StoredSweep":
        """The sweep as it was last run or, with `every`, all that its experiment holds."""
        known = reading.read_known(out, uri, name, trials=False)
        if not known.sweep:
            raise InputError(_why_absent(name, out, uri))
        records = list(known.configurations.values())
        wanted = [record for record in records if every or record.plan == known.sweep.plan]
        record = replace(known.sweep, name=name)  # its experiment may have been renamed
        return cls(record, wanted, out, uri, every, len(records) - len(wanted))

    @property
    def name(self) -> str:
        return self.record.name

    @cached_property
    def parameters(self) -> list[str]:
        return list(dict.fromkeys(name for record in self.configurations for name in record.params))

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        return {name: Metric(**fields) for name, fields in self.record.metrics.items()}

    @cached_property
    def store(self) -> Store:
        return open_store(self.out, self.uri)

    @cached_property
    def experiment(self) -> str | None:
        with reading.reaching(self.out, self.uri):
            return next((experiment.id for experiment in self.store.experiments(self.name)), None)

    @cached_property
    def _outbox(self) -> Outbox:
        return Outbox(reading.outbox_folder(self.out, self.uri, self.name))

    @cached_property
    def _trials(self) -> dict[str, dict[int, StoredTrial]]:
        """By configuration and seed. If a server is away, those in the outbox alone."""
        waiting = reading.read_outbox(self._outbox.folder)  # first, as its events are moving into the store
        delivered: reading.Level[TrialRecord] = reading.Level()
        with suppress(reading.Unreachable), reading.reaching(self.out, self.uri):
            if self.experiment:
                delivered = reading.read_trials(self.store, self.experiment)
        run_ids = {trial.attempt: delivered.ids[key] for key, trial in delivered.records.items()}
        found: dict[str, dict[int, StoredTrial]] = defaultdict(dict)
        for trial in reading.merge(Batch(trials=delivered.records), waiting).trials.values():
            found[trial.configuration][trial.seed] = StoredTrial(trial, run_ids.get(trial.attempt, ""))
        return found

    @cached_property
    def configuration_runs(self) -> dict[str, str]:
        """The id of each one's run, by its key."""
        with reading.reaching(self.out, self.uri):
            for experiment in self.store.experiments(self.name):
                return reading.Stored.read(self.store, experiment, trials=False).configurations.ids
        return {}

    def trials_of(self, configuration: ConfigurationRecord) -> list[StoredTrial]:
        """Of the seeds that its statistics are over, in their order."""
        found = self._trials.get(configuration.key, {})
        if configuration.plan == self.record.plan:
            seeds = self.record.seeds_of(configuration)
        else:  # which seeds an earlier version asked for isn't stored
            seeds = sorted(found)
        return [found[seed] for seed in seeds if seed in found]

    @contextmanager
    def files(self, trial: StoredTrial, ending: str = "") -> Iterator[Path]:
        """A folder, to be read only, with at least those of a trial's files that have this ending."""
        waiting = self._outbox.files(trial.record.attempt)
        if not trial.run_id or waiting.is_dir():
            yield waiting
        elif (uploading := self._outbox.folder / "uploads" / trial.run_id).is_dir():
            yield uploading
        else:
            with tempfile.TemporaryDirectory() as scratch:
                with reading.reaching(self.out, self.uri):
                    folder = self.store.files(trial.run_id, Path(scratch), ending)
                yield folder


def _why_absent(name: str, out: Path, uri: str | None) -> str:
    with reading.reaching(out, uri):
        store = open_store(out, uri)
        if any(experiment.deleted for experiment in store.experiments(name)):
            return f"the experiment {name!r} was deleted in MLflow; running the sweep restores it"
        return f"{describe(out, uri)}: {unknown('sweep', name, reading.sweep_names(store))}"


def sweep_name(name: str) -> str:
    """People also give what they gave to `harness run`."""
    file = Path(re.sub(r"(?<=\.py):\w+$", "", name))
    if file.suffix.lower() in (".yaml", ".yml", ".json", ".txt", ".py") and file.is_file():
        from harness.sweep.loading import read_document

        given = read_document(name)[0]["name"]
        return str(getattr(given, "text", text(given)))
    return name
