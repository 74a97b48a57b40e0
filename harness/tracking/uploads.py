"""Trials' files on their way from the outbox to their runs. One that can't be stored holds up no other."""

import re
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from harness.tracking.outbox import Outbox
from harness.tracking.store import Store
from harness.trial import artifacts

RETRY_S = 30


class Uploader:
    def __init__(self, store: Store, outbox: Outbox) -> None:
        self._store, self._outbox = store, outbox
        self._failed: dict[str, float] = {}  # when, by run

    def deliver(self, everything: bool, still_here: Callable[[], None]) -> Exception | None:
        """Returns the last error. Files that have failed are left alone for a while, unless `everything`."""
        problem = None
        for folder in self._outbox.uploads():
            if everything or time.monotonic() - self._failed.get(folder.name, -RETRY_S) > RETRY_S:
                still_here()
                try:
                    artifacts.make_plain(folder)  # release 0.2.0 left links in its outboxes
                    _index_pictures(folder)
                    self._store.add_files(folder.name, folder)
                    shutil.rmtree(folder, ignore_errors=True)
                except Exception as error:
                    self._failed[folder.name], problem = time.monotonic(), error
        return problem


def _index_pictures(folder: Path) -> None:
    """MLflow's UI shows pictures side by side only under these names. An artifact may have taken `images`."""
    for picture in list(folder.glob("*.png")):
        key = re.sub(r"[^\w\-. ]", "_", picture.stem).encode()[:150].decode(errors="ignore")
        with suppress(FileExistsError, IsADirectoryError):
            (folder / "images").mkdir(exist_ok=True)
            for ending in ("", "+compressed"):
                if not (copy := folder / "images" / f"{key}+step+0+timestamp+0+picture{ending}.png").exists():
                    shutil.copyfile(picture, copy)
