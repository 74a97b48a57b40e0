"""The nights of a suite in MLflow: one run each, in the experiment nightly/SUITE."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from harness.nightly.suite import experiment_name
from harness.records import FORMAT, NightRecord, now_ms
from harness.tracking.encoding import from_tags, to_tags
from harness.tracking.store import Run, Store


@dataclass(frozen=True)
class History:
    experiment: str
    nights: dict[str, NightRecord]  # by run id, oldest first

    @property
    def baseline(self) -> NightRecord | None:
        return next((night for night in reversed(self.nights.values()) if night.accepted), None)


def read_history(store: Store, suite: str) -> History:
    for experiment in store.experiments(experiment_name(suite)):
        found = {
            run: from_tags(NightRecord, tags) for run, tags in store.runs(experiment.id, "night").items()
        }
        nights = [(run, night) for run, night in found.items() if night]
        return History(
            experiment.id, dict(sorted(nights, key=lambda item: (item[1].number, item[1].started_ms)))
        )
    return History("", {})


def store_night(
    store: Store, suite: str, night: NightRecord, provenance: Mapping[str, str], summary: str
) -> None:
    experiment = store.open_experiment(experiment_name(suite)).id
    earlier = read_history(store, suite).nights.values()
    night = replace(night, number=1 + max((other.number for other in earlier), default=0))
    tags = {
        "mlflow.runName": night.key,
        "mlflow.note.content": summary[:5000],
        "harness.level": "night",
        "harness.verdict": night.verdict,
        "harness.baseline": str(night.accepted).lower(),
        "harness.format": str(FORMAT),
        **to_tags(night),
    }
    status = "FINISHED" if night.verdict in ("pass", "improved") else "FAILED"
    with store.transaction(experiment):
        store.create_run(
            experiment, Run(night.key, status, night.started_ms, now_ms(), {}, tags, []), provenance
        )
