"""Copying one sweep, from either kind of store, into an output folder of its own."""

import shutil
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from harness.errors import InputError
from harness.tracking import reading
from harness.tracking.lease import PREFIX
from harness.tracking.locks import check_idle
from harness.tracking.outbox import Outbox
from harness.tracking.pickled import is_pickled
from harness.tracking.sqlite import SqliteStore
from harness.tracking.store import Experiment, Store, open_store
from harness.tracking.tracker import deliver_leftovers
from harness.trial import artifacts


@dataclass
class Exported:
    trials: int = 0
    pickles: Counter[str] = field(default_factory=Counter)  # the trials' own files that are, by name
    incomplete: int = 0  # trials of which the store has fewer files than they left


def export_sweep(name: str, out: Path, uri: str | None, to: Path, with_pickles: bool) -> Exported:
    """Every version of the sweep, with its runs' ids. A failure leaves `to` as it was."""
    if to.exists() and not (to.is_dir() and not any(to.iterdir())):
        raise InputError(f"--to takes a new or an empty folder, and {to} is neither")
    check_idle(out, uri, name)
    deliver_leftovers(out, uri, name)
    outbox = Outbox(reading.outbox_folder(out, uri, name))
    if outbox.segments() or outbox.uploads():
        raise InputError(f"an export would lack the results that still wait in {outbox.folder}")
    existed = to.exists()
    try:
        return _Export(out, uri, to.absolute(), with_pickles).of(name)
    except BaseException:
        shutil.rmtree(to, ignore_errors=True)
        if existed:
            to.mkdir(exist_ok=True)
        raise


class _Export:
    def __init__(self, out: Path, uri: str | None, to: Path, with_pickles: bool) -> None:
        self._place, self._to, self._with_pickles = (out, uri), to, with_pickles
        self._source: Store = open_store(out, uri)
        self._target = SqliteStore(to / "mlflow.db")
        self._exported = Exported()

    def of(self, name: str) -> Exported:
        with reading.reaching(*self._place):
            [experiment] = self._source.experiments(name)
            stored = reading.Stored.read(self._source, experiment)
        copy = self._target.open_experiment(name).id
        with self._target.transaction(copy):  # so a killed export leaves no sweep that looks whole
            for run_id in stored.configurations.ids.values():
                self._copy_run(run_id, copy)
            for key, trial in stored.trials.records.items():
                self._exported.trials += 1
                self._exported.incomplete += self._copy_run(stored.trials.ids[key], copy) < trial.files
            self._copy_tags(experiment, copy)
        (self._to / ".mlflow.db.lock").unlink(missing_ok=True)
        return self._exported

    def _copy_tags(self, experiment: Experiment, copy: str) -> None:
        """The attached report stays behind, as it may show other sweeps too."""
        for key, value in experiment.tags.items():
            if not key.startswith((PREFIX, "harness.report")):
                self._target.tag_experiment(copy, key, value)

    def _copy_run(self, run_id: str, copy: str) -> int:
        """Returns the number of files that it has in the source."""
        with tempfile.TemporaryDirectory(dir=self._to) as scratch:
            with reading.reaching(*self._place):
                run, files = self._source.read_run(run_id), self._source.files(run_id, Path(scratch))
            self._target.create_run(copy, run, run.tags, run_id)
            return self._copy_files(files, self._target.files(run_id, self._to))

    def _copy_files(self, source: Path, target: Path) -> int:
        names = [file.relative_to(source) for file in artifacts.entries_below(source)]
        for name in names:
            if (source / name).is_file() and is_pickled(source / name):
                self._exported.pickles[str(name)] += 1
                if not self._with_pickles:
                    continue
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source / name, target / name, follow_symlinks=False)
        if target.is_dir():
            artifacts.make_plain(target, source)  # release 0.2.0 stored links
        return len(names)
