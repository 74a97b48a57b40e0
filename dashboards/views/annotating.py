"""Adding to an experiment's runs what its views show. Nothing is sent twice, and no record is changed."""

import colorsys
import itertools
import json
import math
import shutil
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from PIL import Image

from dashboards.views.states import PLACE, SAVED, View, is_prepared
from harness.records import Point, now_ms
from harness.task.identity import digest
from harness.tracking.store import Experiment, Run, Store

RANK, VERDICT, SCORE = "harness.rank", "harness.verdict", "harness.score"
COLOUR = "mlflow.runColor"
SHOWN = "harness.shown"  # a hash of what a run was last given
PICTURES = "harness.pictures"  # the names of those that it was given
PICTURE_SIDE = 410  # pixels, so that two fit side by side
SUMMARISES = "harness.record.of"  # a store lists a level's runs with their record tags alone


def colour(place: int) -> str:
    """Neighbours lie far apart on the colour wheel, and no two are the same."""
    parts = colorsys.hls_to_rgb((0.57 + place * 0.381966) % 1, (0.38, 0.55, 0.27)[place % 3], 0.75)
    return "#" + "".join(f"{round(255 * part):02x}" for part in parts)


def storable(text: str, length: int = 250) -> str:
    return (text if text.isprintable() else ascii(text))[:length]


class Annotator:
    def __init__(self, store: Store, experiment: Experiment) -> None:
        self._store, self.experiment = store, experiment
        self._tags: dict[str, dict[str, str]] = {}

    def tags(self, run_id: str) -> dict[str, str]:
        if run_id not in self._tags:
            self._tags[run_id] = self._store.run_tags(run_id) or {}
        return self._tags[run_id]

    def tag(self, run_id: str, tags: Mapping[str, str]) -> None:
        known = self.tags(run_id)
        if known and (changed := {key: value for key, value in tags.items() if known.get(key) != value}):
            self._store.tag_run(run_id, changed)
            known.update(changed)

    def ended_ms(self, run_id: str) -> int | None:
        return self._store.read_run(run_id).ended_ms

    def show(self, run_id: str, run: Run, values: Mapping[str, float]) -> None:
        """`run` has its name and tags, and the status and times that it has already."""
        tags = {**run.tags, "mlflow.runName": run.name, SHOWN: digest(repr(sorted(values.items())))[:12]}
        if any(self.tags(run_id).get(key) != value for key, value in tags.items()):
            self.add_points(run_id, replace(run, tags=tags), [(name, 0, v) for name, v in values.items()])

    def add_points(self, run_id: str, run: Run, points: Iterable[tuple[str, int, float]]) -> None:
        now = now_ms()
        added = [Point(name, v if math.isfinite(v) else math.nan, step, now) for name, step, v in points]
        with self._store.transaction(self.experiment.id):
            self._store.update_run(run_id, replace(run, points=added))
        self.tags(run_id).update(run.tags)

    def unused(self, name: str, versions: Mapping[str, str]) -> str:
        """A name for curves that no run has with other contents, since MLflow can't replace a curve."""
        names = itertools.chain([name], (f"{name} v{number}" for number in itertools.count(2)))
        return next(
            name
            for name in names
            if all(self.tags(run).get(f"{SHOWN}.{name}", new) == new for run, new in versions.items())
        )

    def add_pictures(self, run_id: str, pictures: Mapping[str, Path], version: str) -> None:
        """Under the names that the UI looks for. It shows the small copy, and the other on a click."""
        with tempfile.TemporaryDirectory() as scratch:
            (copies := Path(scratch, "files", "images")).mkdir(parents=True)
            for name, file in pictures.items():
                stem = f"{name}+step+0+timestamp+0+picture"
                with suppress(OSError), Image.open(file) as picture:  # it may have been removed
                    shutil.copyfile(file, copies / f"{stem}.png")
                    picture.thumbnail((PICTURE_SIDE, PICTURE_SIDE))
                    picture.save(copies / f"{stem}+compressed.png")
            self._store.add_files(run_id, copies.parent)
        shown = {f"{SHOWN}.pictures": version, PICTURES: json.dumps(list(pictures))}
        self.tag(run_id, {"mlflow.loggedImages": "True", **shown})

    @cached_property
    def _summaries(self) -> dict[str, str]:
        runs = self._store.runs(self.experiment.id, "summary")
        return {tags[SUMMARISES]: run_id for run_id, tags in runs.items()}

    def summary(self, key: str) -> tuple[str, Run]:
        """A run for something that has none, such as a node or a pooled setting."""
        run = Run(key, "FINISHED", now_ms(), now_ms(), {}, {"harness.level": "summary", SUMMARISES: key}, [])
        if key not in self._summaries:
            with self._store.transaction(self.experiment.id):
                self._summaries[key] = self._store.create_run(self.experiment.id, run, {})
        return self._summaries[key], run

    def save(self, views: Sequence[View]) -> None:
        """These take the place of all that were prepared before."""
        wanted = {view.key: view for view in views}
        earlier = [tag.removeprefix(SAVED) for tag in self.experiment.tags if is_prepared(tag)]
        ranked = {run_id for view in views if view.key.startswith("overview") for run_id in view.runs}
        with self._store.transaction(self.experiment.id):
            for key in dict.fromkeys([*earlier, *wanted]):
                self._place(key, wanted[key].runs if key in wanted else [], ranked)
                self._save_state(key, wanted.get(key))
            self._tag_experiment("mlflow.experimentKind", "custom_model_development")

    def _place(self, key: str, runs: Sequence[str], ranked: set[str]) -> None:
        before = self.experiment.tags.get(PLACE + key, "").split()
        for run_id in set(before).difference(runs):
            outdated = [RANK, VERDICT, SCORE] if key.startswith("overview") and run_id not in ranked else []
            self.tag(run_id, dict.fromkeys([PLACE + key, *outdated], "-"))
        for place, run_id in enumerate(runs):
            if before[place : place + 1] != [run_id]:
                self.tag(run_id, {PLACE + key: f"{place:04}"})
        self._tag_experiment(PLACE + key, " ".join(runs) or None)

    def _save_state(self, key: str, view: View | None) -> None:
        saved = view and view.saved()
        if saved and SAVED + key in self.experiment.tags:
            saved["createdAt"] = json.loads(self.experiment.tags[SAVED + key]).get("createdAt")
        self._tag_experiment(SAVED + key, json.dumps(saved) if saved else None)

    def _tag_experiment(self, key: str, value: str | None) -> None:
        if self.experiment.tags.get(key) != value:
            self._store.tag_experiment(self.experiment.id, key, value)
