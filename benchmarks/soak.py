"""Kill any of a sweep's processes at random moments, and count what is lost, duplicated or left running.

Usage: soak.py [KILLS [SEED]]
"""

import random
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from rig import Lab, fresh_lab, survivors, wait_for

STEPS, SEEDS = 10, 2
SURVIVED = {"trial": 5, "warm": 3, "worker": 3}  # by the driver; with each one's share of the kills
FATAL = {"SIGKILL": 2, "SIGINT": 1, "SIGTERM": 1, "raylet": 1}


def candidates(driver: psutil.Process, victim: str) -> list[psutil.Process]:
    """Only ever this driver's own. Below a worker are a decoy, its warm process, and a trial."""
    if victim.startswith("SIG"):
        return [driver]
    name = "raylet" if victim == "raylet" else "Trainable"
    found = [process for process in driver.children(recursive=True) if name in process.name()]
    for _ in range({"warm": 2, "trial": 3}.get(victim, 0)):
        found = [child for process in found for child in process.children()]
    return found


def strike(driver: subprocess.Popen[str], victim: str, dice: random.Random) -> list[psutil.Process]:
    """The victim with all that it had started, or nothing if there is no such process just now."""
    with suppress(psutil.Error, IndexError):
        process = dice.choice(candidates(psutil.Process(driver.pid), victim))
        family = [process, *process.children(recursive=True)]
        process.send_signal(getattr(signal, victim, signal.SIGKILL))
        return family
    return []


def wait_for_a_step(log: Path, driver: subprocess.Popen[str]) -> None:
    logged = log.stat().st_size
    wait_for(lambda: log.stat().st_size > logged or driver.poll() is not None, 200)


def expected_curve(x: float, seed: int) -> list[tuple[int, float]]:
    """The walk task's, worked out without the harness."""
    plain, numpy, curve = random.Random(seed), np.random.RandomState(seed), []
    for step in range(STEPS):
        x += plain.random() + numpy.random_sample()
        curve.append((step, x))
    return curve


def soak(lab: Lab, victims: list[str], dice: random.Random) -> dict[str, object]:
    """Every trial also starts a program, and leaves it running."""
    size, left = 2 * len(victims) + 5, set[psutil.Process]()
    params = {"steps": STEPS, "pause": 0.08, "fault": "litter"}
    lab.sweep("walk", params=params, grid={"x": list(range(size))}, seeds=SEEDS, retries=100)
    (log := lab.folder / "calls.log").touch()
    driver = lab.start("run", "s.yaml")
    for victim in victims:
        family: list[psutil.Process] = []
        while not family:
            wait_for_a_step(log, driver)
            time.sleep(dice.uniform(0, 1))
            assert driver.poll() is None, driver.communicate()
            family = strike(driver, victim, dice)
        if victim in FATAL:
            said = driver.communicate(timeout=200)[1]
            assert "Traceback" not in said and driver.returncode, said
            left.update(survivors([*family, *lab.processes()]))
            driver = lab.start("run", "s.yaml")
        else:
            left.update(survivors(family))
    lab.finish(driver)
    left.update(survivors(lab.processes()))
    return {"kills": dict(Counter(victims)), **audit(lab, size), "left running": len(left)}


def audit(lab: Lab, size: int) -> dict[str, int]:
    runs = lab.runs()
    keys = [(float(run.data.params["x"]), int(run.data.params["seed"])) for run in runs]
    wanted = {(float(x), seed) for x in range(size) for seed in range(SEEDS)}
    right = [
        run.info.status == "FINISHED" and lab.curve(run) == expected_curve(*key)
        for run, key in zip(runs, keys, strict=True)
    ]
    return {
        "trials": len(wanted),
        "lost": len(wanted - set(keys)),
        "duplicated": len(keys) - len(set(keys)),
        "wrong": right.count(False),
        "steps run again": lab.calls("step").total() - len(wanted) * STEPS,
    }


if __name__ == "__main__":
    kills, seed = map(int, [*sys.argv[1:], *["300", "0"][len(sys.argv) - 1 :]])
    dice, shares = random.Random(seed), SURVIVED | FATAL
    with fresh_lab() as lab:
        print(soak(lab, dice.choices(list(shares), list(shares.values()), k=kills), dice))
