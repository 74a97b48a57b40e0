"""The baseline: Ray Tune with its MLflow callback on SQLite, as their guides have it, with actor reuse on.

Ray starts privately here too, which spares the baseline some of a stock start-up.
"""

import sys
from pathlib import Path

import harness.tracking  # noqa: F401  (turns MLflow's telemetry off)
from harness.running.ray_tune.cluster import connect


def main(folder: Path, trials: int) -> None:
    with connect(None):
        from ray import tune
        from ray.air.integrations.mlflow import MLflowLoggerCallback

        def idle(config: dict[str, float]) -> None:
            for step in range(50):
                tune.report({"loss": config["x"] + 1 / (step + 1), "psnr": step, "rmse": 1 / (step + 1)})

        tracking = MLflowLoggerCallback(f"sqlite:///{folder}/mlflow.db", experiment_name="stock")
        tune.Tuner(
            idle,
            param_space={"x": tune.grid_search(list(range(trials)))},
            tune_config=tune.TuneConfig(reuse_actors=True),
            run_config=tune.RunConfig(storage_path=str(folder / "tune"), callbacks=[tracking]),
        ).fit()


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
