"""Taking runs out of a SQLite store for good. MLflow's own deletion only marks them, and frees nothing."""

import shutil
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path


def remove_rows(db: sqlite3.Connection, experiment: str, runs: Sequence[tuple[str]]) -> bool:
    """True if nothing else was in the experiment, which is then removed too."""
    for table in _tables_with(db, "run_uuid"):
        db.executemany(f'DELETE FROM "{table}" WHERE run_uuid = ?', runs)
    db.execute("DELETE FROM experiment_tags WHERE experiment_id = ? AND key GLOB 'harness.*'", [experiment])
    own = {"experiments", "experiment_tags"}
    for table in _tables_with(db, "experiment_id") - own:
        if db.execute(f'SELECT 1 FROM "{table}" WHERE experiment_id = ?', [experiment]).fetchone():
            return False
    for table in own:
        db.execute(f"DELETE FROM {table} WHERE experiment_id = ?", [experiment])
    return True


def _tables_with(db: sqlite3.Connection, column: str) -> set[str]:
    sql = (
        "SELECT tables.name FROM sqlite_master tables, pragma_table_info(tables.name) columns "
        "WHERE tables.type = 'table' AND columns.name = ?"
    )
    return {name for (name,) in db.execute(sql, [column])}


def remove_files(folder: Path, runs: Sequence[str], folder_too: bool) -> None:
    """`folder` is the experiment's, and stays if anything else is in it."""
    wanted = set(runs)
    for path in [path for path in folder.glob("*") if path.name in wanted]:
        shutil.rmtree(path)
    if folder_too:
        with suppress(OSError):
            folder.rmdir()
