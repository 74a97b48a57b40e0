"""Whether rows can be written straight into an MLflow database, and bringing one up to date for the UI."""

import os
import re
import sqlite3
import subprocess
import sys
from collections.abc import Mapping
from contextlib import closing
from functools import cache
from importlib.metadata import PackagePath, files, version
from pathlib import Path

from harness.tracking.store import Unusable

TESTED = {"a8f7c2d654e9"}  # schema versions: MLflow 3.19's
_POINT = {"key", "step", "timestamp", "value", "is_nan", "run_uuid"}
WRITTEN = {
    "experiments": {"experiment_id", "name", "lifecycle_stage", "artifact_location", "creation_time"},
    "experiment_tags": {"key", "value", "experiment_id"},
    "runs": {"run_uuid", "experiment_id", "name", "status", "start_time", "end_time", "deleted_time"}
    | {"artifact_uri", "user_id", "lifecycle_stage", "source_type", "source_name", "source_version"},
    "tags": {"key", "value", "run_uuid"},
    "params": {"key", "value", "run_uuid"},
    "metrics": _POINT,
    "latest_metrics": _POINT,
}


def version_of(db: sqlite3.Connection) -> str:
    return ", ".join(found for (found,) in db.execute("SELECT version_num FROM alembic_version"))


def check_writable(db: sqlite3.Connection, file: Path) -> None:
    """An untested version must be one that the installed MLflow knows, with the columns that we fill."""
    if (found := version_of(db)) in TESTED:
        return
    if not _installed_mlflow_knows(found):
        raise Unusable(
            f"{file} has MLflow's schema version {found!r}, which MLflow {version('mlflow')} doesn't know, "
            "so nothing is written to it; upgrade MLflow"
        )
    for table, written in WRITTEN.items():
        columns = db.execute(
            'SELECT name, "notnull", dflt_value FROM pragma_table_info(?)', [table]
        ).fetchall()
        required = {name for name, not_null, default in columns if not_null and default is None}
        if not required <= written <= {name for name, *_ in columns}:
            raise Unusable(
                f"{file} has MLflow's schema version {found!r}, whose table {table!r} this release can't "
                "write; upgrade recon-harness, or serve it with MLflow and give that as --tracking-uri"
            )


@cache
def _migrations() -> list[PackagePath]:
    """The installed MLflow's, each named after its version. Importing MLflow to ask would take seconds."""
    return [file for file in files("mlflow") or () if "db_migrations" in file.parts and file.suffix == ".py"]


def _installed_mlflow_knows(schema: str) -> bool:
    return any(file.name.startswith(f"{schema}_") for file in _migrations())


def update_for_mlflow(file: Path, own: bool) -> None:
    """Call this before MLflow opens a database, since it would migrate an older one in place, unasked.

    Only the output folder's `own` is migrated: another may be in use by an older MLflow.
    """
    with closing(sqlite3.connect(file, timeout=60)) as db:
        follows = re.compile(rf"^down_revision = .*\b{re.escape(version_of(db))}\b", re.MULTILINE)
    if not any(follows.search(migration.read_text()) for migration in _migrations()):
        return
    if not own:
        raise Unusable(f"{file} is from an older MLflow; `mlflow db upgrade` updates it")
    print(f"Updating {file} for the installed MLflow.", file=sys.stderr)
    by_mlflow("upgrade", file)


def by_mlflow(action: str, file: Path, environment: Mapping[str, str] = os.environ) -> None:
    """Have MLflow `create` or `upgrade` a database, in a process of its own."""
    command = [sys.executable, "-P", "-m", "harness.tracking.database", action, str(file)]
    done = subprocess.run(command, capture_output=True, text=True, env=environment, start_new_session=True)
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2]
        raise OSError(f"MLflow can't {action} {file}: {cause}")
