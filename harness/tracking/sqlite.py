"""An MLflow SQLite database, read and written in bulk.

MLflow creates the tables, and its client and UI read them. Its client commits eight times for each run and
takes seconds to import, so rows go in directly, a batch to a transaction.
"""

import math
import os
import shutil
import sqlite3
import subprocess
import sys
import uuid
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock

from harness.errors import InputError
from harness.records import now_ms
from harness.tracking.store import Experiment, Run


class SqliteStore:
    def __init__(self, file: Path) -> None:
        self._file = file
        self._environment = dict(os.environ)  # as it is before Ray starts

    @cached_property
    def _db(self) -> sqlite3.Connection:
        db = sqlite3.connect(self._file, timeout=60, isolation_level=None, check_same_thread=False)
        try:
            db.execute("SELECT 1 FROM experiments")
        except sqlite3.DatabaseError as error:
            raise InputError(f"{self._file} can't be read as an MLflow database: {error}") from None
        return db

    def _rows(self, sql: str, *arguments: Any) -> list[Any]:
        return self._db.execute(sql, arguments).fetchall() if self._file.exists() else []

    def _artifacts(self, experiment: str) -> Path:
        return self._file.parent / "artifacts" / experiment

    def experiments(self, name: str | None = None) -> list[Experiment]:
        found = []
        columns = "experiment_id, name, lifecycle_stage, artifact_location"
        for number, title, stage, location in self._rows(f"SELECT {columns} FROM experiments"):
            if name in (None, title):
                tags = self._rows("SELECT key, value FROM experiment_tags WHERE experiment_id = ?", number)
                found.append(Experiment(str(number), title, dict(tags), stage == "deleted"))
            self._follow_move(str(number), location)
        return found

    def _follow_move(self, experiment: str, before: str | None) -> None:
        """MLflow stores absolute paths, so point them at where the folder is now."""
        here = self._artifacts(experiment)
        if before and before != here.as_uri() and before.startswith("file:") and here.is_dir():
            with suppress(sqlite3.OperationalError), self._db:  # a read-only copy still gives its numbers
                self._db.execute("BEGIN IMMEDIATE")
                for table, column in [("runs", "artifact_uri"), ("experiments", "artifact_location")]:
                    self._db.execute(
                        f"UPDATE {table} SET {column} = :here || substr({column}, length(:before) + 1) "
                        f"WHERE experiment_id = :id AND instr({column}, :before) = 1",
                        {"here": here.as_uri(), "before": before, "id": experiment},
                    )

    def open_experiment(self, name: str) -> Experiment:
        if not self._file.exists():
            self._file.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(self._file.with_name(f".{self._file.name}.lock")):
                if not self._file.exists():
                    self._create_tables()
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            self._rows(
                "INSERT OR IGNORE INTO experiments (name, lifecycle_stage, creation_time, last_update_time) "
                "VALUES (?1, 'active', ?2, ?2)",
                name,
                now_ms(),
            )
            [(number, stage)] = self._rows(
                "SELECT experiment_id, lifecycle_stage FROM experiments WHERE name = ?", name
            )
            self._artifacts(str(number)).mkdir(parents=True, exist_ok=True)
            self._rows(
                "UPDATE experiments SET lifecycle_stage = 'active', "
                "artifact_location = coalesce(artifact_location, ?) WHERE experiment_id = ?",
                self._artifacts(str(number)).as_uri(),
                number,
            )
            if stage == "deleted":
                self._rows(
                    "UPDATE runs SET lifecycle_stage = 'active', deleted_time = NULL WHERE experiment_id = ?",
                    number,
                )
        return self.experiments(name)[0]

    def _create_tables(self) -> None:
        """In a process of its own, which takes the other core while Ray starts."""
        command = [sys.executable, "-P", "-m", "harness.tracking.new_database", str(self._file)]
        made = subprocess.run(
            command, capture_output=True, text=True, env=self._environment, start_new_session=True
        )
        if made.returncode:
            raise OSError(f"{self._file} can't be created: {made.stderr.strip().rpartition(chr(10))[2]}")

    def tag_experiment(self, experiment: str, key: str, value: str | None) -> None:
        if value is None:
            self._rows("DELETE FROM experiment_tags WHERE key = ? AND experiment_id = ?", key, experiment)
        else:
            sql = "REPLACE INTO experiment_tags (key, value, experiment_id) VALUES (?, ?, ?)"
            self._rows(sql, key, value, experiment)

    def runs(self, experiment: str, level: str) -> dict[str, dict[str, str]]:
        found: dict[str, dict[str, str]] = defaultdict(dict)
        for run, key, value in self._rows(
            "SELECT runs.run_uuid, tag.key, tag.value FROM runs "
            "CROSS JOIN tags level ON level.run_uuid = runs.run_uuid AND level.key = 'harness.level' "
            "CROSS JOIN tags tag ON tag.run_uuid = runs.run_uuid "
            "WHERE experiment_id = ? AND lifecycle_stage = 'active' AND level.value = ? "
            "AND (tag.key GLOB 'harness.record*' OR tag.key = 'mlflow.parentRunId')",
            experiment,
            level,
        ):
            found[run][key] = value
        return dict(found)

    def run_tags(self, run: str) -> dict[str, str] | None:
        self.experiments()
        return dict(self._rows("SELECT key, value FROM tags WHERE run_uuid = ?", run)) or None

    def curves(self, runs: Sequence[str], name: str) -> dict[str, list[tuple[int, float]]]:
        sql = (
            "SELECT step, value, is_nan FROM metrics WHERE run_uuid = ? AND key = ? ORDER BY step, timestamp"
        )
        return {
            run: [(step, math.nan if nan else value) for step, value, nan in self._rows(sql, run, name)]
            for run in runs
        }

    def files(self, run: str, scratch: Path) -> Path:
        [(experiment,)] = self._rows("SELECT experiment_id FROM runs WHERE run_uuid = ?", run)
        return self._artifacts(str(experiment)) / run / "artifacts"

    @contextmanager
    def transaction(self, experiment: str) -> Iterator[None]:
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            active = "SELECT 1 FROM experiments WHERE experiment_id = ? AND lifecycle_stage = 'active'"
            if not self._rows(active, experiment):
                raise LookupError("the experiment was deleted")
            yield

    def create_run(self, experiment: str, run: Run, tags: Mapping[str, str]) -> str:
        run_id = uuid.uuid4().hex
        self._db.execute(
            "INSERT INTO runs (run_uuid, experiment_id, start_time, artifact_uri, user_id, lifecycle_stage, "
            "source_type, source_name, entry_point_name, source_version) "
            "VALUES (?, ?, ?, ?, ?, 'active', 'UNKNOWN', '', '', '')",
            (
                run_id,
                experiment,
                run.started_ms,
                f"{self._artifacts(experiment).as_uri()}/{run_id}/artifacts",
                tags.get("mlflow.user", ""),
            ),
        )
        self._put("params", run_id, run.params)
        self._put("tags", run_id, tags)
        self.update_run(run_id, run)
        return run_id

    def update_run(self, run_id: str, run: Run) -> None:
        self._db.execute(
            "UPDATE runs SET name = ?, status = ?, end_time = ? WHERE run_uuid = ?",
            (run.name, run.status, run.ended_ms, run_id),
        )
        self._put("tags", run_id, run.tags)
        rows = [
            (name, step, time_ms, 0 if math.isnan(value) else value, math.isnan(value), run_id)
            for name, value, step, time_ms in run.points
        ]
        columns = "(key, step, timestamp, value, is_nan, run_uuid) VALUES (?, ?, ?, ?, ?, ?)"
        self._db.executemany(f"INSERT OR IGNORE INTO metrics {columns}", rows)
        self._db.executemany(
            f"INSERT INTO latest_metrics {columns} ON CONFLICT (key, run_uuid) DO UPDATE "
            "SET (step, timestamp, value, is_nan) = "
            "(excluded.step, excluded.timestamp, excluded.value, excluded.is_nan) "
            "WHERE (excluded.step, excluded.timestamp, excluded.value) > (step, timestamp, value)",
            {row[0]: row for row in sorted(rows)}.values(),
        )

    def _put(self, table: str, run_id: str, values: Mapping[str, str]) -> None:
        self._db.executemany(
            f"INSERT INTO {table} (key, value, run_uuid) VALUES (?, ?, ?) "
            "ON CONFLICT (key, run_uuid) DO UPDATE SET value = excluded.value",
            [(key, value, run_id) for key, value in values.items()],
        )

    def tag_run(self, run_id: str, tags: Mapping[str, str]) -> None:
        self._put("tags", run_id, tags)

    def delete_run(self, run_id: str) -> None:
        sql = "UPDATE runs SET lifecycle_stage = 'deleted', deleted_time = ? WHERE run_uuid = ?"
        self._rows(sql, now_ms(), run_id)

    def add_files(self, run_id: str, folder: Path) -> None:
        shutil.copytree(folder, self.files(run_id, folder), copy_function=shutil.move, dirs_exist_ok=True)
