"""Run as a program: have MLflow create an empty database, which appears whole or not at all."""

import gc
import os
import shutil
import sys
import tempfile
from pathlib import Path


def create(file: Path) -> None:
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore
    from sqlalchemy import Engine, event

    # Its migrations commit hundreds of times, and none of that needs to reach the disk.
    event.listen(Engine, "connect", lambda db, _: db.executescript("PRAGMA synchronous = OFF"))
    partial = file.with_name(f".{file.name}.partial")
    with tempfile.TemporaryDirectory() as scratch:
        (file.parent / "artifacts" / "0").mkdir(parents=True, exist_ok=True)
        SqlAlchemyStore(f"sqlite:///{scratch}/mlflow.db", (file.parent / "artifacts").as_uri())
        shutil.copyfile(f"{scratch}/mlflow.db", partial)
    with partial.open("rb") as written:
        os.fsync(written.fileno())
    partial.replace(file)


if __name__ == "__main__":
    gc.disable()
    create(Path(sys.argv[1]))
    os._exit(0)  # unloading MLflow would take another half second
