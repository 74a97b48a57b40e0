"""Run as a program: have MLflow create a SQLite database, or bring one up to its own version."""

import gc
import os
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path


def create(file: Path) -> None:
    """It appears whole or not at all."""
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


def upgrade(file: Path) -> None:
    """MLflow migrates a copy, since a migration that stops halfway can't be undone."""
    from mlflow.db import commands

    with (
        tempfile.TemporaryDirectory() as scratch,
        closing(sqlite3.connect(file, timeout=60)) as original,
        closing(sqlite3.connect(f"{scratch}/mlflow.db")) as copy,
    ):
        original.execute("PRAGMA locking_mode = EXCLUSIVE")  # until it is closed, so no write falls between
        original.executescript("BEGIN EXCLUSIVE; COMMIT")
        original.backup(copy)
        commands.main(["upgrade", f"sqlite:///{scratch}/mlflow.db"], standalone_mode=False)
        copy.backup(original)


if __name__ == "__main__":
    gc.disable()
    {"create": create, "upgrade": upgrade}[sys.argv[1]](Path(sys.argv[2]))
    os._exit(0)  # unloading MLflow would take another half second
