"""An MLflow tracking server, through MLflow's own client."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, RunStatus, RunTag, ViewType
from mlflow.exceptions import MlflowException

from harness.records import Point
from harness.tracking.store import OWN_RUN_TAGS, Experiment, Run, check_restorable, redact
from harness.trial.artifacts import unused


def _pages(search: Callable[..., Any]) -> Iterator[Any]:
    page = search(page_token=None)
    yield from page
    while page.token:
        page = search(page_token=page.token)
        yield from page


class ServerStore:
    def __init__(self, uri: str) -> None:
        # Out of the URI, so that no message or artifact location of MLflow's can repeat them.
        if (parts := urlsplit(uri)).username:
            os.environ["MLFLOW_TRACKING_USERNAME"] = unquote(parts.username)
            os.environ["MLFLOW_TRACKING_PASSWORD"] = unquote(parts.password or "")
        self._client = MlflowClient(redact(uri))

    def experiments(self, name: str | None = None) -> list[Experiment]:
        if name is None:
            found = list(_pages(partial(self._client.search_experiments, ViewType.ALL)))
        else:
            found = [self._client.get_experiment_by_name(name)]
        return [
            Experiment(e.experiment_id, e.name, e.tags, e.lifecycle_stage == "deleted") for e in found if e
        ]

    def open_experiment(self, name: str) -> Experiment:
        if not (found := self.experiments(name)):
            self._client.create_experiment(name)
        elif found[0].deleted:
            check_restorable(found[0])
            self._client.restore_experiment(found[0].id)
        return self.experiments(name)[0]

    def follow_move(self) -> None:
        """A server keeps its artifacts itself."""

    def remove_sweep(self, experiment: Experiment) -> bool:
        """A server only marks things as deleted, so the experiment gets another name, to free its own."""
        runs = list(_pages(partial(self._client.search_runs, [experiment.id], run_view_type=ViewType.ALL)))
        ours = [run.info for run in runs if not run.data.tags.keys().isdisjoint(OWN_RUN_TAGS)]
        if len(ours) == len(runs) and not self._holds_more_than_runs(experiment.id):
            self._client.rename_experiment(
                experiment.id, f"{experiment.name[:200]} (deleted {experiment.id})"
            )
            self._client.delete_experiment(experiment.id)
            return True
        for run in ours:
            if run.lifecycle_stage == "active":
                self.delete_run(run.run_id)
        for key in experiment.tags:
            if key.startswith("harness."):
                self.tag_experiment(experiment.id, key, None)
        return False

    def _holds_more_than_runs(self, experiment: str) -> bool:
        return bool(
            self._client.search_logged_models([experiment], max_results=1)
            or self._client.search_traces(locations=[experiment], max_results=1, include_spans=False)
        )

    def tag_experiment(self, experiment: str, key: str, value: str | None) -> None:
        if value is not None:
            self._client.set_experiment_tag(experiment, key, value)
        elif key in self._client.get_experiment(experiment).tags:
            self._client.delete_experiment_tag(experiment, key)

    def runs(self, experiment: str, level: str) -> dict[str, dict[str, str]]:
        search = partial(self._client.search_runs, [experiment], f"tags.`harness.level` = '{level}'")
        wanted = ("harness.record", "mlflow.parentRunId")
        return {
            run.info.run_id: {key: value for key, value in run.data.tags.items() if key.startswith(wanted)}
            for run in _pages(search)
        }

    def run_tags(self, run: str) -> dict[str, str] | None:
        try:
            return dict(self._client.get_run(run).data.tags)
        except MlflowException as error:
            if error.error_code in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
                return None
            raise

    def read_run(self, run: str) -> Run:
        found = self._client.get_run(run)
        info, data = found.info, found.data
        points = [
            Point(name, point.value, point.step, point.timestamp)
            for name in data.metrics
            for point in self._client.get_metric_history(run, name)
        ]
        return Run(info.run_name, info.status, info.start_time, info.end_time, data.params, data.tags, points)

    def curves(self, runs: Sequence[str], name: str) -> dict[str, list[tuple[int, float]]]:
        histories = {run: self._client.get_metric_history(run, name) for run in runs}
        return {
            run: [(point.step, point.value) for point in sorted(points, key=lambda p: (p.step, p.timestamp))]
            for run, points in histories.items()
        }

    def files(self, run: str, scratch: Path, ending: str = "") -> Path:
        (scratch / run).mkdir(exist_ok=True)
        for entry in self._client.list_artifacts(run):
            if not ending or (entry.path.endswith(ending) and not entry.is_dir):
                self._client.download_artifacts(run, entry.path, str(scratch / run))
        return scratch / run

    def transaction(self, experiment: str) -> AbstractContextManager[object]:
        return nullcontext()

    def create_run(self, experiment: str, run: Run, tags: Mapping[str, str]) -> str:
        run_id: str = self._client.create_run(experiment, run.started_ms, {**tags, **run.tags}).info.run_id
        self._log(run_id, run, {})
        return run_id

    def update_run(self, run_id: str, run: Run) -> None:
        self._log(run_id, run, run.tags)

    def _log(self, run_id: str, run: Run, tags: Mapping[str, str]) -> None:
        self._client.log_batch(  # which splits what is past MLflow's limits
            run_id,
            [Metric(name, value, time_ms, step) for name, value, step, time_ms in run.points],
            [Param(key, value) for key, value in run.params.items()],
            [RunTag(key, value) for key, value in tags.items()],
            synchronous=True,
        )
        if run.ended_ms or tags:
            # The client's own set_terminated also fetches the run, to print a link to it.
            status = RunStatus.from_string(run.status)
            self._client._tracking_client.store.update_run_info(run_id, status, run.ended_ms, run.name)

    def tag_run(self, run_id: str, tags: Mapping[str, str]) -> None:
        self._client.log_batch(run_id, tags=[RunTag(*tag) for tag in tags.items()], synchronous=True)

    def delete_run(self, run_id: str) -> None:
        self._client.delete_run(run_id)

    def add_files(self, run_id: str, folder: Path) -> None:
        _rename_refused(folder)
        self._client.log_artifacts(run_id, str(folder))


def _rename_refused(folder: Path) -> None:
    """A server refuses some characters in a file's name, and reads others as part of an address."""
    for entry in list(folder.iterdir()):
        if entry.is_dir():
            _rename_refused(entry)
        name = re.sub(
            r"[#%?\\\x00-\x1f\x7f\ud800-\udfff]|(?<=^.):|(?<=^file):|^\.(?=\.)|[ .]$", "_", entry.name
        )
        if name != entry.name:
            entry.rename(unused(entry.with_name(name)))
