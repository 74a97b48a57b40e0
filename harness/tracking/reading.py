"""A sweep's records, as MLflow and the outbox hold them."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic

from harness.errors import InputError
from harness.records import ConfigurationRecord, NightRecord, SweepRecord, TrialRecord
from harness.tracking.encoding import PARENT, Record, from_tags
from harness.tracking.outbox import Batch, Outbox, read_segment, slug
from harness.tracking.store import Experiment, Store, describe, is_own, open_store, redact


class Unreachable(InputError):
    """The tracking server didn't answer, or refused."""


@contextmanager
def reaching(out: Path, uri: str | None) -> Iterator[None]:
    """Turn whatever a store raises into a short message without credentials."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise Unreachable(f"MLflow at {describe(out, uri)} can't be used: {reason(error)}") from error


@contextmanager
def without_collections() -> Iterator[None]:
    """Records hold no cycles, and searching thousands of new ones for any takes a third of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def reason(error: BaseException) -> str:
    while error.__context__ and not getattr(error, "errno", None):
        error = error.__context__
    return redact(str(error) or type(error).__name__).splitlines()[0][:300]


def outbox_folder(out: Path, uri: str | None, name: str) -> Path:
    """Independent of where `out` is, so that a moved folder keeps its outbox."""
    return out / "outbox" / slug(name, "" if is_own(out, uri) else describe(out, uri))


@dataclass
class Level(Generic[Record]):
    """The active runs of one level, one for each key."""

    records: dict[str, Record] = field(default_factory=dict)
    ids: dict[str, str] = field(default_factory=dict)
    parents: dict[str, str | None] = field(default_factory=dict)
    duplicates: list[str] = field(default_factory=list)  # restoring an experiment restores replaced attempts


def read_trials(store: Store, experiment: str) -> Level[TrialRecord]:
    return _read(store, experiment, "trial", TrialRecord)


@dataclass(frozen=True)
class Stored:
    experiment: Experiment
    configurations: Level[ConfigurationRecord]
    trials: Level[TrialRecord]

    @classmethod
    def read(cls, store: Store, experiment: Experiment, trials: bool = True) -> "Stored":
        configurations = _read(store, experiment.id, "configuration", ConfigurationRecord)
        return cls(experiment, configurations, read_trials(store, experiment.id) if trials else Level())

    @property
    def batch(self) -> Batch:
        sweep = None if self.experiment.deleted else from_tags(SweepRecord, self.experiment.tags)
        return Batch(sweep, self.configurations.records, self.trials.records)


def _read(store: Store, experiment: str, level: str, kind: type[Record]) -> Level[Record]:
    found: Level[Record] = Level()
    for run_id, tags in store.runs(experiment, level).items():
        record = from_tags(kind, tags)
        if record is None or isinstance(record, SweepRecord | NightRecord):
            continue
        if rival := found.records.get(record.key):
            if _precedence(rival) > _precedence(record):
                found.duplicates.append(run_id)
                continue
            found.duplicates.append(found.ids[record.key])
        found.records[record.key], found.ids[record.key] = record, run_id
        found.parents[record.key] = tags.get(PARENT)
    return found


def _precedence(record: TrialRecord | ConfigurationRecord) -> tuple[bool, int]:
    if isinstance(record, TrialRecord):
        return record.is_result, record.started_ms
    return True, record.changed_ms


def sweep_names(store: Store) -> list[str]:
    """The most recent first."""
    found = [e for e in store.experiments() if not e.deleted and from_tags(SweepRecord, e.tags)]
    return [experiment.name for experiment in sorted(found, key=lambda e: (len(e.id), e.id), reverse=True)]


def read_outbox(folder: Path) -> Batch:
    batch = Batch()
    for segment in Outbox(folder).segments():
        with suppress(FileNotFoundError):  # a running sweep has just delivered it
            read_segment(segment, batch).points.clear()
    return batch


def read_store(store: Store, name: str, trials: bool = True) -> Batch:
    for experiment in store.experiments(name):
        return Stored.read(store, experiment, trials).batch
    return Batch()


def merge(stored: Batch, waiting: Batch) -> Batch:
    """What the store will hold once the outbox is delivered."""
    trials = dict(stored.trials)
    for key, trial in waiting.trials.items():
        if (
            key not in trials
            or trials[key].attempt in (trial.attempt, trial.replaces)
            or not trials[key].is_result
        ):
            trials[key] = trial
    return Batch(waiting.sweep or stored.sweep, stored.configurations | waiting.configurations, trials)


def read_known(out: Path, uri: str | None, name: str, trials: bool = True) -> Batch:
    """Every record of a sweep. If a server is away, the outbox alone, with a warning."""
    waiting = read_outbox(outbox_folder(out, uri, name))  # first, as its events are moving into the store
    try:
        with reaching(out, uri):
            return merge(read_store(open_store(out, uri), name, trials), waiting)
    except Unreachable as error:
        if not waiting.sweep:
            raise
        print(f"warning: {error}. Only what waits in the outbox is counted.", file=sys.stderr)
        return waiting


def find_run(run_id: str, out: Path, uri: str | None) -> tuple[ConfigurationRecord, TrialRecord | None]:
    """A trial with its configuration, or a configuration alone."""
    with reaching(out, uri):
        store = open_store(out, uri)
        tags, trial = store.run_tags(run_id) or {}, None
        if tags.get("harness.level") == "trial":
            tags, trial = store.run_tags(tags[PARENT]) or {}, from_tags(TrialRecord, tags)
    if not (configuration := from_tags(ConfigurationRecord, tags)):
        raise InputError(f"{describe(out, uri)} has no run of this harness with the id {run_id!r}")
    return configuration, trial
