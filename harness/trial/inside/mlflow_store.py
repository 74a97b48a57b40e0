"""The MLflow store of a trial's own code: every experiment and every new run in it is the trial."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from mlflow import entities
from mlflow.protos import service_pb2
from mlflow.store.entities import PagedList
from mlflow.store.tracking.abstract_store import AbstractStore
from mlflow.utils.async_logging.run_operations import RunOperations

from .logbook import Logbook
from .mirror import FOLDER

EXPERIMENT, RUN = "sweep", "trial"


def take_over(registry: Any) -> None:
    """Whatever address the code asks for. MLflow has no public way to override one that the code sets."""
    stores: dict[str, TrialStore] = {}
    original = registry.get_store

    def get_store(*arguments: Any, **keywords: Any) -> Any:
        if not (folder := os.environ.get(FOLDER)):
            return original(*arguments, **keywords)
        if folder not in stores:
            stores[folder] = TrialStore(Path(folder, "files"))
            Logbook.write([], {}, {})  # which says that metrics may come this way
        stores[folder].elsewhere = lambda: original(*arguments, **keywords)
        return stores[folder]

    registry.get_store = get_store


def _ignored(*arguments: Any, **keywords: Any) -> None:
    """What has no place in a trial's run."""


class TrialStore(AbstractStore):
    """Runs and models that it doesn't hold are read from the store that the code asked for."""

    elsewhere: Callable[[], Any]

    def __init__(self, files: Path) -> None:
        AbstractStore.__init__(self)
        self._files, self._started_ms = files, time.time_ns() // 10**6
        self._name = EXPERIMENT
        self._history: dict[str, list[Any]] = {}
        self._params: dict[str, str] = {}
        self._tags: dict[str, str] = {}
        self._models: dict[str, Any] = {}

    delete_experiment = restore_experiment = rename_experiment = delete_run = restore_run = _ignored
    delete_tag = log_inputs = log_outputs = record_logged_model = link_traces_to_run = _ignored
    set_logged_model_tags = log_logged_model_params = _ignored

    def create_experiment(self, *arguments: Any, **keywords: Any) -> str:
        return EXPERIMENT

    def get_experiment(self, experiment_id: str | None) -> Any:
        return entities.Experiment(EXPERIMENT, self._name, self._files.as_uri(), "active")

    def get_experiment_by_name(self, experiment_name: str) -> Any:
        self._name = experiment_name
        return self.get_experiment(EXPERIMENT)

    def search_experiments(self, *arguments: Any, **keywords: Any) -> Any:
        return self.elsewhere().search_experiments(*arguments, **keywords)

    def create_run(self, experiment_id: str, user_id: str, start_time: int, tags: Any, run_name: str) -> Any:
        self.log_batch(RUN, [], [], tags)
        return self.get_run(RUN)

    def get_run(self, run_id: str) -> Any:
        if run_id != RUN:
            return self.elsewhere().get_run(run_id)
        info = service_pb2.RunInfo(
            run_id=RUN,
            run_uuid=RUN,
            run_name=RUN,
            experiment_id=EXPERIMENT,
            start_time=self._started_ms,
            artifact_uri=self._files.as_uri(),
            lifecycle_stage="active",
        )
        data = entities.RunData(
            [history[-1] for history in self._history.values()],
            [entities.Param(*pair) for pair in self._params.items()],
            [entities.RunTag(*pair) for pair in self._tags.items()],
        )
        return entities.Run.from_proto(service_pb2.Run(info=info, data=data.to_proto()))

    def update_run_info(self, run_id: str, *arguments: Any, **keywords: Any) -> Any:
        return self.get_run(RUN).info

    def _search_runs(self, experiment_ids: Sequence[str], *arguments: Any, **keywords: Any) -> Any:
        if EXPERIMENT in experiment_ids:
            return [self.get_run(RUN)], None
        return self.elsewhere()._search_runs(experiment_ids, *arguments, **keywords)

    def get_metric_history(self, run_id: str, metric_key: str, *arguments: Any, **keywords: Any) -> Any:
        if run_id != RUN:
            return self.elsewhere().get_metric_history(run_id, metric_key, *arguments, **keywords)
        return PagedList(self._history.get(metric_key, []), None)

    def log_batch(self, run_id: str, metrics: Any, params: Any, tags: Any) -> None:
        for metric in metrics:
            self._history.setdefault(metric.key, []).append(metric)
        new_params = {param.key: str(param.value) for param in params}
        new_tags = {tag.key: str(tag.value) for tag in tags}
        self._params.update(new_params)
        self._tags.update(new_tags)
        Logbook.write([(m.key, float(m.value), int(m.step)) for m in metrics], new_params, new_tags)

    def log_batch_async(self, run_id: str, metrics: Any, params: Any, tags: Any) -> RunOperations:
        """At once, since that is quicker than a queue, and a pruned trial then stops in its own thread."""
        self.log_batch(run_id, metrics, params, tags)
        done: Future[None] = Future()
        done.set_result(None)
        return RunOperations([done])

    def create_logged_model(self, experiment_id: str, name: str | None = None, *_: Any, **__: Any) -> Any:
        """Its files go in a folder of its name."""
        name, number = name or "model", 1
        folder = self._files / name
        while folder.exists():
            number += 1
            folder = self._files / f"{name}-{number}"
        key, now = f"m-{RUN}-{os.getpid()}-{len(self._models)}", time.time_ns() // 10**6
        self._models[key] = entities.LoggedModel(
            EXPERIMENT, key, name, folder.as_uri(), now, now, source_run_id=RUN
        )
        return self._models[key]

    def get_logged_model(self, model_id: str, *arguments: Any, **keywords: Any) -> Any:
        return self._models.get(model_id) or self.elsewhere().get_logged_model(
            model_id, *arguments, **keywords
        )

    def finalize_logged_model(self, model_id: str, status: Any) -> Any:
        return self._models[model_id]

    def search_logged_models(self, experiment_ids: list[str], *arguments: Any, **keywords: Any) -> Any:
        if EXPERIMENT in experiment_ids:
            return PagedList(list(self._models.values())[::-1], None)
        return self.elsewhere().search_logged_models(experiment_ids, *arguments, **keywords)
