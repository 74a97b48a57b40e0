"""Kill the driver, a worker or Ray itself at random moments, and count results that are lost or duplicated.

Usage: soak.py [KILLS [SEED]]
"""

import random
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress

import numpy as np
import psutil

from rig import Lab, fresh_lab, wait_for

STEPS, SEEDS = 10, 2
VICTIMS = ["worker"] * 5 + ["SIGKILL"] * 2 + ["SIGINT", "SIGTERM", "raylet"]


def strike(driver: subprocess.Popen[str], victim: str, dice: random.Random) -> bool:
    """Only ever a process that this driver started."""
    if victim.startswith("SIG"):
        driver.send_signal(getattr(signal, victim))
        return True
    with suppress(psutil.Error, IndexError):
        family = psutil.Process(driver.pid).children(recursive=True)
        name = "raylet" if victim == "raylet" else "ray::Harness"
        dice.choice([process for process in family if process.name().startswith(name)]).kill()
        return True
    return False


def expected_curve(x: float, seed: int) -> list[tuple[int, float]]:
    """The walk task's, worked out without the harness."""
    plain, numpy, curve = random.Random(seed), np.random.RandomState(seed), []
    for step in range(STEPS):
        x += plain.random() + numpy.random_sample()
        curve.append((step, x))
    return curve


def soak(lab: Lab, kills: int, seed: int) -> dict[str, object]:
    dice, struck, size = random.Random(seed), Counter[str](), 2 * kills
    lab.sweep(
        "walk",
        params={"steps": STEPS, "pause": 0.08},
        grid={"x": list(range(size))},
        seeds=SEEDS,
        retries=100,
    )
    driver = lab.start("run", "s.yaml")
    while struck.total() < kills:
        victim, steps = dice.choice(VICTIMS), lab.calls("step").total()
        wait_for(lambda steps=steps: lab.calls("step").total() > steps)
        time.sleep(dice.uniform(0, 1))
        assert driver.poll() is None, driver.communicate()
        if strike(driver, victim, dice):
            struck[victim] += 1
            if victim != "worker":
                assert "Traceback" not in driver.communicate(timeout=200)[1] and driver.returncode
                driver = lab.start("run", "s.yaml")
    lab.finish(driver)
    runs = lab.runs()
    found = Counter((float(run.data.params["x"]), int(run.data.params["seed"])) for run in runs)
    wanted = {(float(x), seed) for x in range(size) for seed in range(SEEDS)}
    right = [
        run.info.status == "FINISHED"
        and lab.curve(run) == expected_curve(float(run.data.params["x"]), int(run.data.params["seed"]))
        for run in runs
    ]
    return {
        "kills": dict(struck),
        "trials": len(wanted),
        "lost": len(wanted - set(found)),
        "duplicated": found.total() - len(found),
        "wrong": right.count(False),
        "steps run again": lab.calls("step").total() - len(wanted) * STEPS,
    }


if __name__ == "__main__":
    kills, seed = map(int, [*sys.argv[1:], *["50", "0"][len(sys.argv) - 1 :]])
    with fresh_lab() as lab:
        print(soak(lab, kills, seed))
