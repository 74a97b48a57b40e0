"""Where sweeps stand: from the store, and for one that is running, from its own desk."""

import os
import shlex
import sys
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from harness.errors import InputError
from harness.records import SweepRecord
from harness.results.stored import StoredSweep
from harness.running.desk import Desk, names_at_desks
from harness.running.register import listed, register_folder
from harness.running.shares import Share
from harness.running.state import State
from harness.tracking import reading
from harness.tracking.encoding import from_tags
from harness.tracking.locks import runner_elsewhere
from harness.tracking.store import Experiment, is_own, location, open_store


@dataclass(frozen=True)
class Status:
    name: str
    state: str  # running, waiting, starting or ending, finished or stopped
    outcomes: dict[str, int] = field(default_factory=dict)  # of its trials, unless it is `live`
    changed_ms: int = 0
    user: str = ""
    elsewhere: str = ""  # from where it is running, if not from this output folder
    live: State | None = None


def status_of(name: str, out: Path, uri: str | None) -> Status:
    if running := _running(name, out, uri):
        return running
    sweep = locate(name, out, uri)
    with reading.reaching(out, uri):
        return _stored(sweep, open_store(out, uri).experiments(name))


def locate(name: str, out: Path, uri: str | None) -> StoredSweep:
    """Another terminal is often in another folder, so the error says where a sweep of that name runs."""
    try:
        return StoredSweep.read(name, out, uri)
    except InputError as error:
        for share in _own_shares():
            if share.name == name:
                raise InputError(f"{error}. One of that name runs with {shlex.join(share.options)}") from None
        raise


def all_statuses(out: Path, uri: str | None, user: str | None) -> list[Status]:
    """Those that run first, then the latest. In a shared store, only `user`'s, if that is given."""
    running = filter(None, (_running(name, out, uri) for name in names_at_desks(out)))
    found = {status.name: status for status in running}
    experiments = _experiments(out, uri)
    for name in _names(experiments, out, uri, None if is_own(out, uri) else user) - set(found):
        own = [experiment for experiment in experiments if experiment.name == name]
        found[name] = _running(name, out, uri) or _stored(StoredSweep.read(name, out, uri), own)
    statuses = [*found.values(), *_in_other_folders(location(out.resolve(), uri))]
    return sorted(statuses, key=lambda status: (status.state in ("finished", "stopped"), -status.changed_ms))


def _experiments(out: Path, uri: str | None) -> list[Experiment]:
    try:
        with reading.reaching(out, uri):
            return [experiment for experiment in open_store(out, uri).experiments() if not experiment.deleted]
    except reading.Unreachable as error:
        print(f"warning: {error}. Only what is running or waits in the outbox is listed.", file=sys.stderr)
        return []


def _in_other_folders(here: list[str]) -> list[Status]:
    return [
        Status(share.name, "running" if share.held else "waiting", elsewhere=shlex.join(share.options))
        for share in _own_shares()
        if share.options != here
    ]


def _names(experiments: list[Experiment], out: Path, uri: str | None, user: str | None) -> set[str]:
    names = set()
    for experiment in experiments:
        try:
            sweep = from_tags(SweepRecord, experiment.tags)
        except InputError as error:  # a colleague has a later release
            print(f"warning: {experiment.name}: {error}", file=sys.stderr)
            continue
        if sweep and user in (None, sweep.provenance.get("mlflow.user")):
            names.add(sweep.name)
    for folder in out.glob("outbox/*/"):
        waiting = reading.read_outbox(folder).sweep
        if waiting and folder == reading.outbox_folder(out, uri, waiting.name):
            names.add(waiting.name)
    return names


def _running(name: str, out: Path, uri: str | None) -> Status | None:
    desk = Desk(out, uri, name)
    if not desk.is_attended():
        return None
    if not (live := desk.state()):
        return Status(name, "starting or ending")
    return Status(name, "waiting" if live.waiting else "running", changed_ms=live.written_ms, live=live)


def _stored(sweep: StoredSweep, experiments: list[Experiment]) -> Status:
    runners = (runner_elsewhere(experiment, sweep.out, sweep.uri) for experiment in experiments)
    elsewhere = next(runners, None) or ""
    outcomes: Counter[str] = Counter()
    for record in sweep.configurations:
        outcomes.update(record.outcomes)
    if not elsewhere and "running" in outcomes:  # its command was killed
        outcomes["interrupted"] += outcomes.pop("running")
    return Status(
        sweep.name,
        "running" if elsewhere else "finished" if sweep.record.complete else "stopped",
        dict(outcomes.most_common()),
        max((record.changed_ms for record in sweep.configurations), default=0),
        sweep.record.provenance.get("mlflow.user", ""),
        elsewhere,
    )


def _own_shares() -> list[Share]:
    """This user's sweeps on this machine, from whichever folder."""
    return [share for share in listed(register_folder()).values() if share.user == os.getuid()]
