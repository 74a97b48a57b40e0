"""`ctx`: everything that a task, or a stage, can ask of the harness."""

import hashlib
import inspect
import operator
import shutil
import time
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, SupportsFloat, SupportsIndex, TypeVar

import numpy as np

from harness.records import Point, now_ms
from harness.task.definition import check_metric_name
from harness.task.identity import digest
from harness.trial import process, snapshots
from harness.trial.cache import Entry, StageCache
from harness.trial.pictures import save_picture

if TYPE_CHECKING:
    import torch

T = TypeVar("T")
Listener = Callable[[list[Point]], None]


def as_metric(name: str, value: Any) -> float:
    check_metric_name(name)
    number = value.item() if hasattr(value, "item") else value
    if not isinstance(number, SupportsFloat):
        raise TypeError(f"metric {name!r} must be a real number, got {value!r}")
    return float(number)


class Context:
    """Given to a task by the harness. A stage with a `ctx` argument gets its own, which has no seed."""

    def __init__(
        self,
        seed: int | None,
        gpu: bool,
        files: Path,
        checkpoint: Path | None,
        cache: StageCache,
        listener: Listener,
    ) -> None:
        self._seed, self._gpu, self._files, self._checkpoint = seed, gpu, files, checkpoint
        self._cache, self._listener = cache, listener
        self._points: list[Point] = []
        self._peaks: dict[str, float] = {}
        self._origin = time.perf_counter()

    @property
    def seed(self) -> int:
        if self._seed is None:
            raise RuntimeError("a stage is shared between seeds, so it takes its seed as an input")
        return self._seed

    def rng(self, name: str) -> np.random.Generator:
        """A new generator, at the start of the stream that the seed and `name` alone determine."""
        return np.random.default_rng([self.seed, int.from_bytes(hashlib.sha256(str(name).encode()).digest())])

    @cached_property
    def device(self) -> "torch.device":
        import torch

        return torch.device("cuda" if self._gpu and torch.cuda.is_available() else "cpu")

    def clock(self) -> float:
        """Seconds of work so far. Cached stages count at their original cost, and waiting doesn't count."""
        process.synchronise()
        return time.perf_counter() - self._origin

    def _set_clock(self, seconds: float) -> None:
        self._origin = time.perf_counter() - seconds

    def report(self, /, step: SupportsIndex, **metrics: Any) -> None:
        """Add a point to each named curve. Pruning stops a trial here."""
        at, now = operator.index(step), now_ms()
        if abs(at) >= 2**63:
            raise ValueError(f"a step must fit in 64 bits, got {at}")
        self._add([Point(name, as_metric(name, value), at, now) for name, value in metrics.items()])

    def _add(self, points: list[Point]) -> None:
        self._points += points
        began = time.perf_counter()
        try:
            self._listener(points)
        finally:
            self._origin += time.perf_counter() - began

    def artifact(self, name: str) -> Path:
        """A path to write an output to. It is stored with the trial."""
        if Path(name).is_absolute() or ".." in Path(name).parts or not Path(name).name:
            raise ValueError(f"an artifact's name must be a relative path without '..', got {name!r}")
        path = self._files / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def image(self, name: str, array: Any, range: tuple[float, float] | None = None) -> None:
        """Save `name`.png: uint8 as it is, anything else scaled from `range`, by default its own."""
        save_picture(self.artifact(f"{name.removesuffix('.png')}.png"), array, range)

    def checkpoint(self, state: object) -> None:
        """Save `state`, with the curves, the clock and the global random state, for `restore`."""
        if self._checkpoint:
            seconds = self.clock()
            saved = state, self._points, seconds, self._take_peaks(), process.random_state()
            snapshots.save(self._checkpoint, saved)
            self._set_clock(seconds)

    def restore(self) -> Any:
        """The state of the last checkpoint of an unfinished attempt, or None."""
        saved = self._checkpoint and snapshots.load(self._checkpoint)
        if not saved:
            return None
        state, points, seconds, peaks, random_state = saved
        self._set_clock(seconds)
        self._take_peaks(peaks)
        process.set_random_state(random_state)
        self._add_missing(points)
        return state

    def _add_missing(self, points: list[Point]) -> None:
        if points:
            present = {(point.name, point.step) for point in self._points}
            self._add([point for point in points if (point.name, point.step) not in present])

    def _take_peaks(self, *others: Mapping[str, float]) -> dict[str, float]:
        for peaks in (process.take_peaks(), *others):
            self._peaks |= {name: max(value, self._peaks.get(name, 0)) for name, value in peaks.items()}
        return self._peaks

    def stage(self, fn: Callable[..., T], /, **inputs: Any) -> T:
        """`fn(**inputs)`, computed once per distinct input, across trials and sweeps."""
        return self.stages(fn, [inputs])[0]

    def stages(self, fn: Callable[..., T], inputs: Iterable[Mapping[str, Any]]) -> list[T]:
        """`stage` for each of `inputs`. Trials that race for the same list share the work between them."""
        seconds, calls = self.clock(), list(inputs)
        self._take_peaks()
        keys = [digest([fn, call]) for call in calls]
        entries: dict[str, Entry] = {}
        for wait in (False, True):
            for key, call in zip(keys, calls, strict=True):
                path = self._cache.path(getattr(fn, "__name__", "stage"), key)
                compute = partial(self._compute, fn, call)
                if key not in entries and (entry := self._cache.fetch(path, compute, wait)):
                    entries[key] = entry
        for entry in entries.values():
            for name, content in entry.files.items():
                self.artifact(name).write_bytes(content)
        self._take_peaks(*(entry.peaks for entry in entries.values()))
        self._set_clock(seconds + sum(entries[key].seconds for key in keys))
        self._add_missing([point for entry in entries.values() for point in entry.points])
        return [entries[key].value for key in keys]

    def _compute(self, fn: Callable[..., Any], inputs: Mapping[str, Any], work: Path) -> Entry:
        files, checkpoint = work / "files", work / "checkpoint"
        if not checkpoint.exists():
            shutil.rmtree(files, ignore_errors=True)
        wants_context = "ctx" in inspect.signature(fn).parameters
        # The trial's global random numbers must be the same whether or not this was a cache hit.
        outer_state = process.random_state()
        process.seed_everything(int(digest(inputs)[:8], 16))
        inner = Context(None, self._gpu, files, checkpoint, self._cache, lambda points: None)
        try:
            value = fn(**inputs, ctx=inner) if wants_context else fn(**inputs)
            seconds = inner.clock()
        finally:
            process.set_random_state(outer_state)
        written = {str(f.relative_to(files)): f.read_bytes() for f in files.rglob("*") if f.is_file()}
        return Entry(value, seconds, inner._take_peaks(), inner._points, written)
