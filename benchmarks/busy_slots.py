"""How busy one driver keeps 32 logical slots with sleeping 5 s trials, and the same while MLflow is away."""

import time

from harness.records import TrialRecord
from harness.tracking.reading import read_known
from rig import fresh_lab, idle_sweep, services, wait_for

SLOTS, PAUSE_S, OUTAGE_S = 32, 5, 60


def busy(trials: list[TrialRecord], start: float, end: float) -> float:
    """The share of slot time in [start, end] that tasks were running. Time in the harness counts as idle."""
    spans = [(trial.ended_ms / 1000 - trial.metrics["runtime_s"], trial.ended_ms / 1000) for trial in trials]
    return sum(max(0, min(end, stop) - max(start, begin)) for begin, stop in spans) / SLOTS / (end - start)


if __name__ == "__main__":
    with (
        fresh_lab() as lab,
        services.postgres() as database,
        services.RayCluster({"num_cpus": SLOTS}) as cluster,
    ):
        server = services.MlflowServer(database, lab.folder)
        server.start()
        lab.env, lab.uri = cluster.env | {"RAY_ADDRESS": cluster.address}, server.uri
        idle_sweep(lab, SLOTS * 6, seeds=5, pause=PAUSE_S)
        driver = lab.start("run", "s.yaml")
        try:
            wait_for(
                lambda: (
                    time.sleep(3) or (lab.client.get_experiment_by_name("s") and len(lab.runs()) > 4 * SLOTS)
                ),
                600,
            )
            started = time.time()
            time.sleep(25)
            server.kill()
            down = time.time()
            time.sleep(OUTAGE_S)
            server.start()
            lab.finish(driver)
            trials = list(read_known(lab.out, lab.uri, "s").trials.values())
            assert len(lab.runs()) == sum(trial.outcome == "finished" for trial in trials) == SLOTS * 30
        finally:
            driver.kill()
            server.kill()
    print(f"busy with MLflow up    {busy(trials, started, down):.1%}")
    print(f"busy with MLflow down  {busy(trials, down, down + OUTAGE_S):.1%}")
    print(f"all {len(trials)} trials arrived, each once")
