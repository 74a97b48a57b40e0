"""The trials that a store's other sweeps have finished."""

import shutil
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from harness.errors import InputError
from harness.records import ConfigurationRecord, Point, SweepRecord, TrialRecord
from harness.tracking import reading
from harness.tracking.encoding import from_tags
from harness.tracking.store import Experiment, Store, open_store


def count_files(folder: Path) -> int:
    return sum(path.is_file() for path in folder.rglob("*"))


@dataclass(frozen=True)
class Finished:
    sweep: str
    configuration: ConfigurationRecord
    trial: TrialRecord
    run: str
    store: Store

    def copy_to(self, folder: Path) -> list[Point] | None:
        """Put its files in `folder`, and give its curves. None unless the store has all of it."""
        try:
            with tempfile.TemporaryDirectory() as scratch:
                files = self.store.files(self.run, Path(scratch))
                if count_files(files) < self.trial.files:  # they are on their way, or were removed
                    return None
                if files.is_dir():
                    shutil.copytree(files, folder)
            return list(self._points())
        except Exception:  # whatever a store raises; the trial then runs
            shutil.rmtree(folder, ignore_errors=True)
            return None

    def _points(self) -> Iterator[Point]:
        for name in {**self.trial.curves, **self.trial.metrics}:
            for order, (step, value) in enumerate(self.store.curves([self.run], name)[self.run]):
                yield Point(name, value, step, self.trial.started_ms + order)


class OtherSweeps:
    """Reads only when it is first asked, and only the sweeps that have run the task's code as it is now."""

    def __init__(self, out: Path, uri: str | None, source: str, without: str | None) -> None:
        self._out, self._uri, self._source, self._without = out, uri, source, without
        self._trials: dict[str, reading.Level[TrialRecord]] = {}  # by experiment

    @cached_property
    def _store(self) -> Store:
        return open_store(self._out, self._uri)

    @cached_property
    def _configurations(self) -> dict[str, list[tuple[Experiment, ConfigurationRecord]]]:
        found = defaultdict(list)
        for experiment in filter(self._is_related, self._store.experiments()):
            stored = reading.Stored.read(self._store, experiment, trials=False)
            for record in stored.configurations.records.values():
                if record.source == self._source:
                    found[record.identity].append((experiment, record))
        return found

    def _is_related(self, experiment: Experiment) -> bool:
        if experiment.deleted or experiment.name == self._without or experiment.name.startswith("nightly/"):
            return False
        try:
            sweep = from_tags(SweepRecord, experiment.tags)
        except InputError:  # a colleague has a later release
            return False
        return sweep is not None and self._source in sweep.sources

    def configurations(self) -> list[ConfigurationRecord]:
        with self._unless_unreachable():
            return [record for alike in self._configurations.values() for _, record in alike]
        return []

    def finished(self, identity: str, seeds: list[int]) -> list[Finished]:
        with self._unless_unreachable():
            return list(self._finished(identity, seeds))
        return []

    @contextmanager
    def _unless_unreachable(self) -> Iterator[None]:
        try:
            with reading.reaching(self._out, self._uri):
                yield
        except reading.Unreachable as error:
            print(f"warning: {error}. Other sweeps' trials aren't reused.", file=sys.stderr)
            self._configurations = {}

    def _finished(self, identity: str, seeds: list[int]) -> Iterator[Finished]:
        for experiment, record in self._configurations.get(identity, ()):
            if experiment.id not in self._trials:
                self._trials[experiment.id] = reading.read_trials(self._store, experiment.id)
            level = self._trials[experiment.id]
            for key in (f"{record.key}/{seed}" for seed in seeds):
                if (trial := level.records.get(key)) and trial.is_result:
                    yield Finished(experiment.name, record, trial, level.ids[key], self._store)
