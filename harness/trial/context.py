"""`ctx`: everything that a task, or a stage, can ask of the harness."""

import copy
import hashlib
import operator
import re
import shutil
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, SupportsIndex, TypeVar

import numpy as np

from harness.records import Point, Read, now_ms
from harness.spreadsheets import to_csv
from harness.task.content import text_digest
from harness.task.definition import check_metric_name
from harness.trial import checkpoints, journal, pickles, process, reads
from harness.trial.artifacts import vacate
from harness.trial.imports import working_time
from harness.trial.messages import Surroundings
from harness.trial.meter import Meter
from harness.trial.pictures import save_picture
from harness.trial.stages import Stages

if TYPE_CHECKING:
    import torch

T = TypeVar("T")
Listener = Callable[[list[Point]], None]


def _plain(value: Any) -> Any:
    """A NumPy or torch scalar as Python's own."""
    return value.item() if hasattr(value, "item") else str(value) if isinstance(value, Path) else value


def as_metric(name: str, value: Any) -> float:
    check_metric_name(name)
    number = _plain(value)
    if not hasattr(number, "__float__"):
        raise TypeError(f"metric {name!r} must be a real number, got {value!r}")
    return float(number)


def _artifact_name(name: str) -> str:
    if Path(name).is_absolute() or ".." in Path(name).parts or not Path(name).name:
        raise ValueError(f"an artifact's name must be a relative path without '..', got {name!r}")
    return name


@dataclass(frozen=True)
class Scope:
    """What belongs to one trial, or one stage."""

    seed: int | None
    files: Path
    checkpoint: Path | None
    listener: Listener
    reads: Callable[[], list[Read]]  # so far
    prefix: str = ""  # of its curves and its random streams


class Context:
    """Given to a task by the harness. A stage with a `ctx` argument gets its own, which has no seed."""

    def __init__(self, surroundings: Surroundings, scope: Scope) -> None:
        self._surroundings, self._scope = surroundings, scope
        self._points: list[Point] = []
        self._speed: tuple[int, str] | None = surroundings.speed
        journal.note("made", scope.files)
        self._meter = Meter()

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def within(self, name: str) -> Self:
        """A context for one of several calls of a plug-in, such as one for each image.

        Its curves and files go under `name/`. It has no checkpoint, which the next call would restore.
        """
        legal = re.sub(r"[^\w .-]|^\.", "_", name)[:50]
        name = name if legal == name != "" else f"{legal}-{text_digest(name)[:6]}"
        inner, scope = copy.copy(self), self._scope
        inner._scope = replace(
            scope, files=scope.files / name, checkpoint=None, prefix=f"{scope.prefix}{name}/"
        )
        return inner

    @property
    def seed(self) -> int:
        if self._scope.seed is None:
            raise RuntimeError("a stage is shared between seeds, so it takes its seed as an input")
        return self._scope.seed

    def rng(self, name: str) -> np.random.Generator:
        """A new generator, at the start of the stream that the seed and `name` alone determine."""
        stream = hashlib.sha256(f"{self._scope.prefix}{name}".encode()).digest()
        return np.random.default_rng([self.seed, int.from_bytes(stream)])

    @cached_property
    def device(self) -> "torch.device":
        import torch

        return torch.device("cuda" if self._surroundings.gpu and torch.cuda.is_available() else "cpu")

    def clock(self) -> float:
        """Seconds of work so far. Cached stages count at their original cost, and waiting doesn't count."""
        return self._meter.seconds()

    def report(self, /, step: SupportsIndex, **metrics: Any) -> None:
        """Add a point to each named curve. Pruning stops a trial here."""
        at, now = operator.index(step), now_ms()
        if abs(at) >= 2**63:
            raise ValueError(f"a step must fit in 64 bits, got {at}")
        named = {self._scope.prefix + name: value for name, value in metrics.items()}
        self._add([Point(name, as_metric(name, value), at, now) for name, value in named.items()])

    def _add(self, points: list[Point]) -> None:
        self._points += points
        began = working_time()
        try:
            self._scope.listener(points)
        finally:
            self._meter.add_seconds(began - working_time())

    def artifact(self, name: str) -> Path:
        """A path to write an output to. It is stored with the trial."""
        path = self._scope.files / _artifact_name(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def image(self, name: str, array: Any, range: tuple[float, float] | None = None) -> None:
        """Save `name`.png: uint8 as it is, anything else scaled from `range`, by default its own."""
        file = _artifact_name(f"{name.removesuffix('.png')}.png")
        save_picture(vacate(self._scope.files, file), array, range)

    def table(self, name: str, rows: Iterable[Mapping[str, Any]]) -> None:
        """Save `name`.csv, with a column for each key. Text stays text in a spreadsheet."""
        plain = [{key: _plain(value) for key, value in row.items()} for row in rows]
        columns = list(dict.fromkeys(key for row in plain for key in row))
        lines = to_csv([columns, *([row.get(key) for key in columns] for row in plain)])
        self.artifact(f"{name.removesuffix('.csv')}.csv").write_text(lines, "utf-8", "replace")

    def checkpoint(self, state: object) -> None:
        """Save `state`, with the curves, the clock and the global random state, for `restore`."""
        if self._scope.checkpoint:
            seconds, peaks = self.clock(), self._meter.peaks()
            with self._meter.stopped():
                origin = self._scope.reads(), self._surroundings.folders, self._speed
                heading = checkpoints.Heading(self._points, seconds, peaks, process.random_state(), *origin)
                pickles.save(self._scope.checkpoint, heading, state)

    def restore(self) -> Any:
        """The state of the last checkpoint of an unfinished attempt, or None."""
        with self._meter.stopped():
            saved = pickles.load(self._scope.checkpoint, 2) if self._scope.checkpoint else []
        if not saved:
            return None
        heading, state = saved
        if heading.speed != self._speed:
            self._speed = None
        reads.carry(heading.reads, heading.folders, self._surroundings.folders)
        self._meter.add_seconds(heading.seconds - self.clock())
        self._meter.add_peaks(heading.peaks)
        process.set_random_state(heading.random_state)
        self._add_missing(heading.points)
        return state

    def _add_missing(self, points: list[Point]) -> None:
        if points:
            present = {(point.name, point.step) for point in self._points}
            self._add([point for point in points if (point.name, point.step) not in present])

    def stage(self, fn: Callable[..., T], /, **inputs: Any) -> T:
        """`fn(**inputs)`, computed once per distinct input, across trials and sweeps."""
        return self.stages(fn, [inputs])[0]

    def stages(self, fn: Callable[..., T], inputs: Iterable[Mapping[str, Any]]) -> list[T]:
        """`stage` for each of `inputs`. Trials that race for the same list share the work between them."""
        stages = Stages(self._surroundings, self._meter, self._scope.files, self._open_stage)
        values, points = stages.run(fn, list(inputs))
        self._add_missing([point._replace(name=self._scope.prefix + point.name) for point in points])
        return values

    def _open_stage(self, work: Path, read: Callable[[], list[Read]]) -> tuple[object, Meter, list[Point]]:
        scope = Scope(None, work / "files", work / "checkpoint", lambda points: None, read)
        clear_unless_resumable(scope, self._surroundings)
        inner = Context(self._surroundings, scope)
        return inner, inner._meter, inner._points


def clear_unless_resumable(scope: Scope, surroundings: Surroundings) -> None:
    """An earlier attempt's files are of use only with its checkpoint."""
    with journal.paused():
        if scope.checkpoint:
            checkpoints.discard_if_stale(scope.checkpoint, surroundings.folders)
        if not (scope.checkpoint and scope.checkpoint.exists()):
            shutil.rmtree(scope.files, ignore_errors=True)
