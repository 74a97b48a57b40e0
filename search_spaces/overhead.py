"""Tasks that measure the harness itself."""

import tempfile
import time

import harness
from harness import Context, Metric, Params, task


class Idle(Params):
    x: float = 0.0
    reports: int = 50
    pause: float = 0.0


@task(metrics={"loss": Metric(best="min")})
def idle(params: Idle, ctx: Context) -> dict[str, float]:
    """Reports three metrics at each step, and computes nothing."""
    time.sleep(params.pause)
    for step in range(params.reports):
        ctx.report(step, loss=params.x + 1 / (step + 1), psnr=step, rmse=1 / (step + 1))
    return {"loss": params.x + 1 / params.reports}


class Overhead(Params):
    trials: int = 400


@task(metrics={"stored": Metric(best="max", unit="trials", tolerance=0)})
def overhead(params: Overhead, ctx: Context) -> dict[str, float]:
    """A whole sweep of idle trials, from starting Ray to the ranking. Its run time is the overhead."""
    with tempfile.TemporaryDirectory() as out:
        store = f"sqlite:///{out}/mlflow.db"
        sweep = {"task": f"{__file__}:idle", "grid": {"x": range(params.trials)}}
        ranking = harness.run(sweep, out=out, tracking_uri=store, address="local")
    return {"stored": float(ranking["seeds"].sum())}
