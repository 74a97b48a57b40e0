"""Small tasks. Each notes what it does in calls.log beside itself, so that tests can count the work done."""

import math
import os
import random
import signal
import subprocess
import time
from pathlib import Path
from typing import Literal

import numpy as np

from harness import Context, Metric, Params, task

HERE = Path(__file__).parent
toy = task(metrics={"loss": Metric(best="min")})


def note(line):
    with (HERE / "calls.log").open("a") as log:
        log.write(f"{line}\n")


def first_time(name):
    try:
        (HERE / name).touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


class Bowl(Params):
    x: float = 0.0
    y: float = 0.0
    k: int = 0
    steps: int = 10
    pause: float = 0.0
    label: str = ""
    shape: Literal["round", "flat"] = "round"
    data: Path | None = None
    fault: str = ""


def readable(data):
    if data and data.is_file() and not data.read_text():
        raise ValueError(f"{data} is empty")


@task(metrics={"loss": Metric(best="min", tolerance=0.001), "gain": Metric("max", "dB")}, checks=[readable])
def bowl(params: Bowl, ctx: Context) -> dict[str, float]:
    """A bowl with its lowest point at x = y, and a trap for the faults that a test asks for."""
    note(f"trial {params.x} {ctx.seed}")
    loss = (params.x - params.y) ** 2 + ctx.seed / 100
    fault, _, where = params.fault.partition("@")
    hit = where in ("", f"{params.x:g}", f"{params.x:g}/{ctx.seed}")
    for step in range(params.steps):
        time.sleep(params.pause)
        ctx.report(step, loss=math.nan if hit and fault == "nan" else loss + 1 / (step + 1))
    if hit and fault == "raise" and not (HERE / "mended").exists():
        raise ZeroDivisionError("the bowl is cracked")
    if hit and (fault == "die" or (fault == "die once" and first_time("died"))):
        os.kill(os.getpid(), signal.SIGKILL)
    if hit and fault == "hang":
        time.sleep(600)
    ctx.image("picture", np.eye(4) * params.x)
    if hit and fault in ("nan", "inf"):
        loss = math.nan if fault == "nan" else -math.inf
    return {"loss": loss, "gain": params.x}


@toy
def lucky(params: Bowl, ctx: Context) -> dict[str, float]:
    """The mean over three seeds is x, while seed 0 alone ranks the configurations the other way round."""
    loss = params.x * (-3, 3, 3)[ctx.seed % 3]
    for step in range(params.steps):
        ctx.report(step, loss=loss)
    return {"loss": loss}


@toy
def walk(params: Bowl, ctx: Context) -> dict[str, float]:
    """A random walk on the global generators, with a checkpoint at every step."""
    start, position = ctx.restore() or (0, params.x)
    if params.fault == "litter":
        subprocess.Popen(["sleep", "600"])
    for step in range(start, params.steps):
        note(f"step {params.x} {ctx.seed} {step}")
        time.sleep(params.pause)
        while (params.x, step) == (1, 7) and (HERE / "hold").exists():  # until the test has struck
            time.sleep(0.05)
        position += random.random() + np.random.random()
        ctx.report(step, loss=position)
        ctx.checkpoint((step + 1, position))
        if params.fault == "die once" and step == params.steps // 2 and first_time("died"):
            os.kill(os.getpid(), signal.SIGKILL)
    return {"loss": position}


def slow_square(y, pause, fault):
    note(f"stage {y}")
    time.sleep(pause)
    if fault == "die once" and first_time("died"):
        os.kill(os.getpid(), signal.SIGKILL)
    return y * y


@toy
def staged(params: Bowl, ctx: Context) -> dict[str, float]:
    return {"loss": params.x + ctx.stage(slow_square, y=params.y, pause=params.pause, fault=params.fault)}


@toy
def sloppy(params: Bowl, ctx: Context) -> dict[str, float]:
    return {"loss": np.random.default_rng().random()}
