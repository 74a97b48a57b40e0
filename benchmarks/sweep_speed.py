"""40 trials as a whole process, against the stock recipe; and the commands that should be instant.

Usage: sweep_speed.py [TRIALS]
"""

import statistics
import subprocess
import sys
import time
from pathlib import Path

from rig import fresh_lab, idle_sweep, points_in, timed

TRIALS = int(sys.argv[1]) if sys.argv[1:] else 40


def stock() -> float:
    with fresh_lab() as lab:
        began = time.perf_counter()
        command = [
            sys.executable,
            Path(__file__).resolve().with_name("stock_recipe.py"),
            lab.folder,
            str(TRIALS),
        ]
        subprocess.run(command, cwd=lab.folder, check=True, capture_output=True)
        seconds = time.perf_counter() - began
        assert points_in(lab.folder / "mlflow.db") >= TRIALS * 150
        return seconds


def ours() -> dict[str, float]:
    with fresh_lab() as lab:
        idle_sweep(lab, TRIALS)
        times = {"--help": timed(lab, "--help"), "--dry-run": timed(lab, "run", "s.yaml", "--dry-run")}
        times["first run"] = timed(lab, "run", "s.yaml")
        assert points_in(lab.out / "mlflow.db") == TRIALS * 150
        times["nothing to do"] = timed(lab, "run", "s.yaml")
        times["another sweep"] = timed(lab, "run", "s.yaml", "name=other", "reuse=sweep")
        return times


if __name__ == "__main__":
    baseline, runs = stock(), [ours() for _ in range(3)]
    print(f"{'stock recipe':<14} {baseline:6.2f} s")
    for name in runs[0]:
        seconds = statistics.median(run[name] for run in runs)
        ratio = f"  {baseline / seconds:.1f}x" if name == "first run" else ""
        print(f"{name:<14} {seconds:6.2f} s{ratio}")
