"""`status`, `files` and `trials` on 10,000 trials, as whole processes, beside one that only imports pandas.

The records go through the real outbox into a real store. No trial runs.
"""

import resource
import subprocess
import sys
import time
from statistics import median

from rig import Lab, fresh_lab

# isort: split
from shelf import Shelf, row

TRIALS, ROUNDS = 10_000, 3
COMMANDS = {
    "import pandas": ["-c", "import pandas"],
    "harness status": ["-m", "harness", "status"],
    "harness status s": ["-m", "harness", "status", "s"],
    "harness files s --best": ["-m", "harness", "files", "s", "--best"],
    "harness files s x=1234": ["-m", "harness", "files", "s", "x=1234"],
    "harness.trials('s')": ["-c", f"import harness; assert harness.trials('s').files.count() == {TRIALS}"],
}


def fill(lab: Lab, seeds: int) -> None:
    """Each trial has five parameters, three metrics and a table of two cases."""
    rows = [
        row(
            {"x": x, "lr": 1 / (x + 1), "network": "unet", "depth": 4, "steps": 500},
            [[x + seed, x - seed] for seed in range(seeds)],
            loss=[1 / (x + seed + 1) for seed in range(seeds)],
        )
        for x in range(TRIALS // seeds)
    ]
    Shelf(lab).put("s", rows)


def seconds(lab: Lab, arguments: list[str]) -> tuple[float, float]:
    """By the clock, and of processor time."""

    def readings() -> tuple[float, float]:
        return time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    wall, processor = readings()
    subprocess.run([sys.executable, "-P", *arguments], cwd=lab.folder, check=True, capture_output=True)
    return readings()[0] - wall, readings()[1] - processor


if __name__ == "__main__":
    for seeds in (5, 1):
        with fresh_lab() as lab:
            fill(lab, seeds)
            rounds = [[seconds(lab, arguments) for arguments in COMMANDS.values()] for _ in range(ROUNDS)]
        medians = [list(map(median, zip(*times, strict=True))) for times in zip(*rounds, strict=True)]
        print(f"{TRIALS // seeds} configurations × {seeds} seeds, the median of {ROUNDS} rounds")
        for name, (wall, processor) in zip(COMMANDS, medians, strict=True):
            ratio = processor / medians[0][1]
            print(f"  {name:<24}{wall:5.2f} s  {processor:5.2f} processor s  {ratio:4.1f} × the first")
