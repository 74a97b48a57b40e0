"""Time per trial and the driver's memory as a sweep grows, and reading the largest back.

Usage: sweep_scale.py [TRIALS...]
"""

import re
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from harness.tracking.reading import read_known
from harness.trial.machine import usable_cores
from rig import Lab, fresh_lab, idle_sweep, points_in, timed


def run(lab: Lab, trials: int, torch: bool) -> None:
    """A trial's overhead is how long it keeps its slot, with every core busy."""
    idle_sweep(lab, trials, torch=torch)
    began, peak = time.perf_counter(), 0
    driver = lab.start("run", "s.yaml", stdout=subprocess.DEVNULL)
    while driver.poll() is None:
        with suppress(OSError, IndexError):
            peak = int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{driver.pid}/status").read_text())[0])
        time.sleep(0.1)
    seconds = time.perf_counter() - began
    assert driver.returncode == 0 and points_in(lab.out / "mlflow.db") == trials * 150
    ends = sorted(trial.ended_ms for trial in read_known(lab.out, None, "s").trials.values())
    steady = (ends[-1] - ends[trials // 10]) / (trials - 1 - trials // 10)
    print(
        f"{trials:>6} trials {'with' if torch else 'without':<7} torch  {seconds:5.1f} s in all  "
        f"{steady * usable_cores():4.1f} ms of a slot each  "
        f"{1000 / steady:4.0f} a second  {peak / 1024:4.0f} MB"
    )


def read_back(lab: Lab) -> None:
    for form in ("table", "json", "csv", "latex"):
        print(f"results as {form:<6} {timed(lab, 'results', 's', '--format', form):5.1f} s")
    seconds = timed(lab, "report", "s", "--to", "report.html")
    size = (lab.folder / "report.html").stat().st_size / 1e6
    print(f"report            {seconds:5.1f} s  {size:.1f} MB")
    print(f"running it again  {timed(lab, 'run', 's.yaml'):5.1f} s")


if __name__ == "__main__":
    sizes = [int(size) for size in sys.argv[1:]] or [200, 2000, 10_000]
    for torch in (True, False):
        for trials in sizes:
            with fresh_lab() as lab:
                run(lab, trials, torch)
                if trials == sizes[-1] and not torch:
                    read_back(lab)
