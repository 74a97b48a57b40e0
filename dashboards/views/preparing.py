"""Saving the views of sweeps and suites, and the links to them."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from dashboards.views.annotating import Annotator, storable
from dashboards.views.nights import night_views
from dashboards.views.states import View
from dashboards.views.sweeps import MOST_RANKINGS, sweep_views
from harness.errors import InputError
from harness.nightly.history import read_history
from harness.nightly.suite import experiment_name
from harness.results.nested import opened
from harness.results.overview import Results, checked_conditions, split_names
from harness.results.stored import StoredSweep, sweep_name
from harness.tracking.reading import reaching, sweep_names
from harness.tracking.store import Store, describe, open_store
from harness.tracking.tracker import deliver_leftovers


@dataclass(frozen=True)
class Prepared:
    name: str
    experiment: str
    views: Sequence[View]
    notes: Sequence[str] = ()

    def links(self, start: str) -> str:
        """`start` is the UI's address, with its token."""
        lines = [storable(self.name)]
        width = max(len(view.purpose) for view in self.views)
        for title, views in groupby(self.views, key=lambda view: view.title):
            indent = "    " if title else "  "
            lines += [f"  {storable(title)}"] if title else []
            lines += [
                f"{indent}{view.purpose:<{width}}  {view.link(start, self.experiment)}" for view in views
            ]
        return "\n".join([*lines, *(f"  {note}" for note in self.notes)])


@dataclass(frozen=True)
class Preparer:
    """Without `names`, it takes every sweep and suite."""

    names: Sequence[str]
    by: Sequence[str]
    out: Path
    uri: str | None

    def first(self) -> list[Prepared]:
        """With what a killed command left in the outbox, and with a moved folder's pictures."""
        with reaching(self.out, self.uri):
            store = open_store(self.out, self.uri)
            store.follow_move()
            for name in self._sweeps(store):
                deliver_leftovers(self.out, self.uri, name)
        if prepared := self.again():
            return prepared
        raise InputError(
            f"{describe(self.out, self.uri)} holds no sweep; run one, or point --out at its folder"
        )

    def again(self) -> list[Prepared]:
        with reaching(self.out, self.uri):
            store = open_store(self.out, self.uri)
            prepared = [self._of_suite(store, name) for name in self._suites(store)]
            conditions = split_names(self.by)
            sweeps = opened(self._read(self._sweeps(store)), conditions)
            conditions = checked_conditions(conditions, sweeps)
            for sweep in sweeps:
                results = Results([sweep], [name for name in conditions if name in sweep.parameters])
                prepared.append(self._of_sweep(results))
        return prepared

    def _suites(self, store: Store) -> list[str]:
        prefix = experiment_name("") + "/"
        active = [experiment.name for experiment in store.experiments() if not experiment.deleted]
        stored = [name.removeprefix(prefix) for name in active if name.startswith(prefix)]
        names = dict.fromkeys(map(sweep_name, self.names) if self.names else stored)
        return [name for name in names if name in stored and read_history(store, name).nights]

    def _sweeps(self, store: Store) -> list[str]:
        """A name can be a sweep's, a suite's, or both."""
        stored = sweep_names(store)
        if not self.names:
            return stored
        suites = self._suites(store)
        return [name for name in map(sweep_name, self.names) if name in stored or name not in suites]

    def _read(self, names: Sequence[str]) -> list[StoredSweep]:
        """One that nobody asked for by name doesn't stop the others."""
        sweeps = []
        for name in names:
            try:
                sweeps.append(StoredSweep.read(name, self.out, self.uri))
            except InputError as error:
                if self.names:
                    raise
                print(f"warning: {name} has no views: {error}", file=sys.stderr)
        return sweeps

    def _of_suite(self, store: Store, name: str) -> Prepared:
        [experiment] = store.experiments(experiment_name(name))
        annotator = Annotator(store, experiment)
        annotator.save(views := night_views(read_history(store, name), annotator))
        return Prepared(f"{name} (nightly)", experiment.id, views)

    def _of_sweep(self, results: Results) -> Prepared:
        [sweep] = results.sweeps
        if not sweep.experiment:
            raise InputError(f"nothing of {sweep.name!r} has reached MLflow yet")
        [experiment] = sweep.store.experiments(sweep.name)
        annotator = Annotator(sweep.store, experiment)
        annotator.save(views := sweep_views(results, annotator))
        notes = list(results.notes)
        if (more := len(results.contests) - MOST_RANKINGS) > 0:
            notes.append(f"{more} more conditions have no view; `harness results` ranks them all.")
        return Prepared(sweep.name, experiment.id, views, notes)
