"""Removing one sweep from its store and from the output folder."""

import shutil
from contextlib import suppress
from pathlib import Path

from harness.tracking import reading
from harness.tracking.lease import Lease, holder_id
from harness.tracking.locks import sweep_lock
from harness.tracking.store import is_own, open_store

# Each has a folder for each sweep. The stage cache is shared between sweeps, and stays.
PER_SWEEP = ("outbox", "work", "running", "files")


def delete_sweep(name: str, out: Path, uri: str | None) -> bool:
    """False if its experiment stays, for the sake of what others have put in it."""
    gone = True
    with sweep_lock(out, uri, name):
        with reading.reaching(out, uri):
            store = open_store(out, uri)
            if store.experiments(name):
                experiment = store.open_experiment(name).id
                lease = Lease(store, name, out, holder_id(out, is_own(out, uri)))
                lease.take(experiment)
                gone = store.remove_sweep(store.experiments(name)[0])
        for kind in PER_SWEEP:
            with suppress(FileNotFoundError):
                shutil.rmtree(out / kind / reading.outbox_folder(out, uri, name).name)
    return gone
