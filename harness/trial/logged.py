"""What a trial's own code has logged to MLflow, as points, parameters and tags."""

import json
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from harness.errors import InputError
from harness.records import Point, now_ms
from harness.task.definition import check_metric_name
from harness.trial import journal
from harness.trial.inside import logbook
from harness.trial.messages import Job, Result

MOST_NAMES = 1000  # of parameters, and of tags


class Curves:
    """Keeps each curve's steps rising, so that its last point is the last value that came."""

    def __init__(self, listener: Callable[[list[Point]], None]) -> None:
        self._listener = listener
        self.last: dict[str, Point] = {}

    def add(self, values: Iterable[Sequence[Any]]) -> None:
        """Each is a name, a value, and a step or None."""
        points = []
        for name, value, step in values:
            if before := self.last.get(name):
                if step and (step, value) == (before.step, before.value):
                    continue
                step = max(step or 0, before.step + 1)
            self.last[name] = Point(name, value, 1 if step is None else step, now_ms())
            points.append(self.last[name])
        if points:
            self._listener(points)

    @property
    def finals(self) -> dict[str, float]:
        return {name: point.value for name, point in self.last.items() if not name.startswith("system/")}


class Logged:
    def __init__(self, job: Job, curves: Curves) -> None:
        self._file, self._offset, self.curves = job.folder / logbook.FILE, 0, curves
        self._params: dict[str, str] = {}
        self._tags: dict[str, str] = {}
        self._refused: set[str] = set()
        self.in_use = False
        self.metrics: set[str] = set()
        with journal.paused():
            self._file.write_bytes(b"")
        logbook.Logbook.reader = os.getpid(), self._take

    def catch_up(self) -> None:
        """With the trial's other processes."""
        if self._file.stat().st_size > self._offset:
            with journal.paused(), self._file.open("rb") as file:
                file.seek(self._offset)
                lines = file.read().split(b"\n")[:-1]
            for line in lines:
                self._offset += len(line) + 1
                self._take(*json.loads(line))

    def _take(
        self, metrics: list[tuple[str, float, int]], params: dict[str, str], tags: dict[str, str]
    ) -> None:
        self.in_use = True
        self._params |= {name: value for name, value in params.items() if self._is_legal(name)}
        self._tags |= {name: value for name, value in tags.items() if self._is_legal(name) and _is_free(name)}
        metrics = [metric for metric in metrics if self._is_legal(metric[0])]
        self.metrics.update(name for name, _, _ in metrics)
        self.curves.add(metrics)

    def _is_legal(self, name: str) -> bool:
        with suppress(InputError):
            check_metric_name(name)
            return True
        self._refused.add(name)
        return False

    def added_to(self, result: Result) -> Result:
        params, tags = (dict(list(named.items())[:MOST_NAMES]) for named in (self._params, self._tags))
        notes = [f"MLflow refuses the name {name!r}, so it wasn't logged" for name in sorted(self._refused)]
        if len(params) + len(tags) < len(self._params) + len(self._tags):
            notes.append(f"only the first {MOST_NAMES:,} parameters and tags of a trial are logged")
        return replace(result, logged_params=params, logged_tags=tags, notes=result.notes + notes)


def _is_free(tag: str) -> bool:
    """A run's name, parent and origin are the harness's to say."""
    return tag == "mlflow.note.content" or not tag.startswith(("mlflow.", "harness."))
