"""Where trials' files lie on this machine. Those on a server are downloaded, once."""

import tempfile
from pathlib import Path

from harness.results.stored import StoredSweep, StoredTrial
from harness.tracking import reading
from harness.tracking.other_sweeps import count_files
from harness.tracking.sqlite import SqliteStore


class Folders:
    def __init__(self, sweep: StoredSweep) -> None:
        self._sweep = sweep
        slug = reading.outbox_folder(sweep.out, sweep.uri, sweep.name).name
        self._downloads = sweep.out.absolute() / "files" / slug

    def of(self, trial: StoredTrial, download: bool) -> Path | None:
        """None if the store has no files of it, or if they are on a server and aren't to be downloaded."""
        if not (trial.run_id and self._sweep.experiment):
            return None
        if isinstance(store := self._sweep.store, SqliteStore):
            folder = store.folder_of(self._sweep.experiment, trial.run_id)
        else:
            folder = self._downloads / trial.run_id
            if download and not folder.is_dir():
                self._download(trial, folder)
        return folder if folder.is_dir() else None

    def _download(self, trial: StoredTrial, folder: Path) -> None:
        """It appears whole or not at all, since it is never downloaded again."""
        self._downloads.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._downloads) as scratch:
            with reading.reaching(self._sweep.out, self._sweep.uri):
                fetched = self._sweep.store.files(trial.run_id, Path(scratch))
            count = count_files(fetched)
            if count and count >= trial.record.files and not folder.is_dir():  # or some are on their way
                fetched.rename(folder)
