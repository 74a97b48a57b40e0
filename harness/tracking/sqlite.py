"""An MLflow SQLite database, read and written in bulk.

MLflow creates the tables, and its client and UI read them. Its client commits eight times for each run and
takes seconds to import, so rows go in directly, a batch to a transaction.
"""

import math
import os
import shutil
import sqlite3
import uuid
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock

from harness.records import Point, now_ms
from harness.tracking import purging, schema
from harness.tracking.store import OWN_RUN_TAGS, Experiment, Run, Unusable, check_restorable

_OURS = f"run_uuid IN (SELECT run_uuid FROM tags WHERE key IN {OWN_RUN_TAGS})"
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)  # the last: a missing table


class SqliteStore:
    def __init__(self, file: Path) -> None:
        self._file, self._root = file, file.parent / "artifacts"
        self._environment = dict(os.environ)  # as it is before Ray starts
        self._followed = False

    @cached_property
    def _db(self) -> sqlite3.Connection:
        return sqlite3.connect(self._file, timeout=60, isolation_level=None, check_same_thread=False)

    @contextmanager
    def _watching_for_damage(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF in _DAMAGE:
                raise Unusable(f"{self._file} is damaged, or isn't an MLflow database: {error}") from None
            raise OSError(f"{self._file}: {error}") from None

    def _rows(self, sql: str, *arguments: Any) -> list[Any]:
        with self._watching_for_damage():
            return self._db.execute(sql, arguments).fetchall() if self._file.exists() else []

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """Every write is inside this, which may be inside another."""
        if self._db.in_transaction:
            yield
            return
        with self._watching_for_damage(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            schema.check_writable(self._db, self._file)
            yield

    def _artifacts(self, experiment: str) -> Path:
        return self._root / experiment

    def experiments(self, name: str | None = None) -> list[Experiment]:
        found = []
        for number, title, stage in self._rows(
            "SELECT experiment_id, name, lifecycle_stage FROM experiments"
        ):
            if name in (None, title):
                tags = self._rows("SELECT key, value FROM experiment_tags WHERE experiment_id = ?", number)
                found.append(Experiment(str(number), title, dict(tags), stage == "deleted"))
        return found

    def follow_move(self) -> None:
        """MLflow stores absolute paths, so point the harness's own at where its folder is now."""
        if self._followed:
            return
        self._followed = True
        root = self._root.as_uri()
        place = "'/' || experiment_id || '/' || run_uuid || '/artifacts'"
        elsewhere = f"instr(artifact_uri, ?1 || '/') != 1 AND artifact_uri LIKE 'file:%/artifacts' || {place}"
        moved = f"{elsewhere} AND {_OURS}"
        for number, before in self._rows(
            f"SELECT experiment_id, min(artifact_uri) FROM runs WHERE {moved} GROUP BY experiment_id", root
        ):
            if not self._artifacts(str(number)).is_dir():  # the database has moved without them
                continue
            with suppress(OSError, Unusable), self._writing():  # a read-only copy still gives its numbers
                self._rows(
                    f"UPDATE runs SET artifact_uri = ?1 || {place} WHERE {moved} AND experiment_id = ?2",
                    root,
                    number,
                )
                self._rows(
                    "UPDATE experiments SET artifact_location = ?1 WHERE experiment_id = ?2 AND "
                    "artifact_location = ?3 AND NOT EXISTS "
                    f"(SELECT 1 FROM runs WHERE experiment_id = ?2 AND NOT {_OURS})",
                    f"{root}/{number}",
                    number,
                    before.rsplit("/", 2)[0],
                )

    def open_experiment(self, name: str) -> Experiment:
        if not self._file.exists():
            self._file.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(self._file.with_name(f".{self._file.name}.lock")):
                if not self._file.exists():
                    schema.by_mlflow("create", self._file, self._environment)
        self.follow_move()
        with self._writing():
            self._rows(
                "INSERT OR IGNORE INTO experiments (name, lifecycle_stage, creation_time, last_update_time) "
                "VALUES (?1, 'active', ?2, ?2)",
                name,
                now_ms(),
            )
            experiment = self.experiments(name)[0]
            check_restorable(experiment)
            self._artifacts(experiment.id).mkdir(parents=True, exist_ok=True)
            self._rows(
                "UPDATE experiments SET lifecycle_stage = 'active', "
                "artifact_location = coalesce(artifact_location, ?) WHERE experiment_id = ?",
                self._artifacts(experiment.id).as_uri(),
                experiment.id,
            )
            if experiment.deleted:
                self._rows(
                    "UPDATE runs SET lifecycle_stage = 'active', deleted_time = NULL "
                    f"WHERE experiment_id = ? AND {_OURS}",
                    experiment.id,
                )
        return experiment._replace(deleted=False)

    def remove_sweep(self, experiment: Experiment) -> bool:
        with self._writing():
            ours = self._rows(f"SELECT run_uuid FROM runs WHERE experiment_id = ? AND {_OURS}", experiment.id)
            gone = purging.remove_rows(self._db, experiment.id, ours)
        purging.remove_files(self._artifacts(experiment.id), [run for (run,) in ours], gone)
        return gone

    def tag_experiment(self, experiment: str, key: str, value: str | None) -> None:
        with self._writing():
            self._rows("DELETE FROM experiment_tags WHERE key = ? AND experiment_id = ?", key, experiment)
            if value is not None:
                sql = "INSERT INTO experiment_tags (key, value, experiment_id) VALUES (?, ?, ?)"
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
        return dict(self._rows("SELECT key, value FROM tags WHERE run_uuid = ?", run)) or None

    def read_run(self, run: str) -> Run:
        def rows(table: str, columns: str = "key, value") -> list[Any]:
            return self._rows(f"SELECT {columns} FROM {table} WHERE run_uuid = ?", run)

        [(name, status, started, ended)] = rows("runs", "name, status, start_time, end_time")
        points = [
            Point(key, math.nan if nan else value, step, time_ms)
            for key, value, nan, step, time_ms in rows("metrics", "key, value, is_nan, step, timestamp")
        ]
        return Run(name, status, started, ended, dict(rows("params")), dict(rows("tags")), points)

    def curves(self, runs: Sequence[str], name: str) -> dict[str, list[tuple[int, float]]]:
        sql = (
            "SELECT step, value, is_nan FROM metrics WHERE run_uuid = ? AND key = ? ORDER BY step, timestamp"
        )
        return {
            run: [(step, math.nan if nan else value) for step, value, nan in self._rows(sql, run, name)]
            for run in runs
        }

    def files(self, run: str, scratch: Path, ending: str = "") -> Path:
        [(experiment,)] = self._rows("SELECT experiment_id FROM runs WHERE run_uuid = ?", run)
        return self.folder_of(str(experiment), run)

    def folder_of(self, experiment: str, run: str) -> Path:
        return self._root.joinpath(f"{experiment}/{run}/artifacts")

    @contextmanager
    def transaction(self, experiment: str) -> Iterator[None]:
        with self._writing():
            active = "SELECT 1 FROM experiments WHERE experiment_id = ? AND lifecycle_stage = 'active'"
            if not self._rows(active, experiment):
                raise LookupError("the experiment was deleted")
            yield

    def create_run(self, experiment: str, run: Run, tags: Mapping[str, str], run_id: str = "") -> str:
        run_id = run_id or uuid.uuid4().hex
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
        self._put("tags", run_id, tags)
        self.update_run(run_id, run)
        return run_id

    def update_run(self, run_id: str, run: Run) -> None:
        self._db.execute(
            "UPDATE runs SET name = ?, status = ?, end_time = ? WHERE run_uuid = ?",
            (run.name, run.status, run.ended_ms, run_id),
        )
        self._put("params", run_id, run.params)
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
        with self._writing():
            self._put("tags", run_id, tags)

    def delete_run(self, run_id: str) -> None:
        sql = "UPDATE runs SET lifecycle_stage = 'deleted', deleted_time = ? WHERE run_uuid = ?"
        with self._writing():
            self._rows(sql, now_ms(), run_id)

    def add_files(self, run_id: str, folder: Path) -> None:
        (target := self.files(run_id, folder)).parent.mkdir(parents=True, exist_ok=True)
        try:
            folder.rename(target)
        except OSError:  # it is on another disk, or an earlier delivery has brought a part
            shutil.copytree(folder, target, symlinks=True, dirs_exist_ok=True)
