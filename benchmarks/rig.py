"""The tests' folders and servers, for the benchmarks of the harness itself."""

import json
import sqlite3
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "tests" / "support"))

import services  # noqa: E402
from lab import Lab, survivors, wait_for  # noqa: E402

__all__ = ["Lab", "fresh_lab", "idle_sweep", "points_in", "services", "survivors", "timed", "wait_for"]


@contextmanager
def fresh_lab() -> Iterator[Lab]:
    with tempfile.TemporaryDirectory() as folder, Lab(Path(folder)) as lab:
        yield lab


def idle_sweep(lab: Lab, configurations: int, seeds: int = 1, torch: bool = False, **params: float) -> None:
    """Trials that report 3 metrics 50 times, and compute nothing."""
    source = (ROOT / "search_spaces" / "overhead.py").read_text()
    lab.write({"overhead.py": source + "import torch\n" * torch})
    sweep = {
        "task": "overhead.py:idle",
        "params": params,
        "grid": {"x": list(range(configurations))},
        "seeds": seeds,
    }
    (lab.folder / "s.yaml").write_text(json.dumps(sweep))


def points_in(database: Path) -> int:
    """Of the three curves."""
    sql = "SELECT count(*) FROM metrics JOIN runs USING (run_uuid) WHERE key IN ('psnr', 'rmse', 'loss')"
    with closing(sqlite3.connect(database)) as db:
        parents = "SELECT run_uuid FROM tags WHERE key = 'harness.level' AND value = 'configuration'"
        return db.execute(f"{sql} AND run_uuid NOT IN ({parents})").fetchone()[0]


def timed(lab: Lab, *arguments: str) -> float:
    began = time.perf_counter()
    lab.harness(*arguments)
    return time.perf_counter() - began
