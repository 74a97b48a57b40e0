"""Running stages through the cache, so that a hit leaves the trial exactly as a miss does."""

import inspect
import os
import pickle
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from harness.records import Point, Read
from harness.trial import journal, process, reads
from harness.trial.artifacts import vacate
from harness.trial.cache import Entry, StageCache
from harness.trial.messages import Surroundings
from harness.trial.meter import Meter
from harness.trial.stage_inputs import Call
from harness.trial.stage_writes import StageWrites, write_again

# Makes a stage's context from its work folder and what it has read, and gives its meter and its points.
Opener = Callable[[Path, Callable[[], list[Read]]], tuple[object, Meter, list[Point]]]


class Stages:
    """Those of one trial, or of one outer stage."""

    def __init__(self, surroundings: Surroundings, meter: Meter, files: Path, opener: Opener) -> None:
        self._surroundings, self._meter, self._files, self._opener = surroundings, meter, files, opener
        self._cache = StageCache(surroundings.cache)

    def run(self, fn: Callable[..., Any], inputs: list[Mapping[str, Any]]) -> tuple[list[Any], list[Point]]:
        """Each call's value, and the points of them all."""
        with self._meter.stopped():
            calls = [Call.of(fn, each, [self._surroundings.speed, process.settings()]) for each in inputs]
            held = process.memory_in_use()
            entries = self._fetch(calls)
            for entry in entries.values():
                self._place_files(entry)
                self._meter.add_peaks({name: held.get(name, 0) + rise for name, rise in entry.memory.items()})
            with journal.paused(False):
                for call in calls:
                    self._note_reads(call, entries[call.key])
                values = [pickle.loads(entries[call.key].value) for call in calls]
            seconds = sum(entries[call.key].seconds for call in calls)
            points = [point for entry in entries.values() for point in entry.points]
            entries.clear()  # before memory counts again
        self._meter.add_seconds(seconds)
        return values, points

    def _fetch(self, calls: Iterable[Call]) -> dict[str, Entry]:
        """First all that nobody else is computing, and then the rest."""
        by_key = {call.key: call for call in calls}
        entries: dict[str, Entry] = {}
        for wait in (False, True):
            for key, call in by_key.items():
                path = self._cache.path(getattr(call.function, "__name__", "stage"), key)
                compute = partial(self._compute, call)
                if key not in entries and (entry := self._cache.fetch(path, self._is_fresh, compute, wait)):
                    entries[key] = entry
        return {key: entries[key] for key in by_key}  # in an order that no race decides

    def _is_fresh(self, entry: Entry) -> bool:
        return not reads.Files(self._surroundings.folders).changed(entry.reads, entry.folders)

    def _compute(self, call: Call, work: Path) -> Entry:
        journal.mark("stage")
        start = len(journal.entries())

        def read_so_far() -> list[Read]:
            entries = journal.entries()
            return reads.summarise(
                call.inherited(entries[:start]) + entries[start:], call.paths | call.loaded
            )

        function, inputs = call.copied()
        writes = StageWrites()
        with process.state_kept(), journal.paused(False):
            journal.note_named(inputs.values())
            process.seed_everything(call.seed)
            context, meter, points = self._opener(work, read_so_far)
            value = function(**inputs, ctx=context) if _takes_context(function) else function(**inputs)
            seconds = meter.seconds()
            memory = {name: peak - meter.at_start.get(name, 0) for name, peak in meter.peaks().items()}
        files, links = _files_below(work / "files")
        pickled = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        read = read_so_far() + writes.ties(pickled, journal.entries()[start:])
        folders = self._surroundings.folders
        return Entry(pickled, seconds, memory, points, files, links, read, folders, writes.files())

    def _note_reads(self, call: Call, entry: Entry) -> None:
        folders = self._surroundings.folders
        reads.carry(entry.reads, entry.folders, folders)
        for path in call.paths:
            if path.is_dir():
                journal.note("carried", path, Read("tree", journal.absolute(str(path)), [], ""))
            else:
                journal.note("read", path)

    def _place_files(self, entry: Entry) -> None:
        for name, content in entry.files.items():
            vacate(self._files, name).write_bytes(content)
        for name, target in entry.links.items():
            vacate(self._files, name).symlink_to(target)
        write_again(entry.written)


def _takes_context(function: Callable[..., Any]) -> bool:
    try:
        return "ctx" in inspect.signature(function).parameters
    except ValueError:  # a compiled function
        return False


def _files_below(folder: Path) -> tuple[dict[str, bytes], dict[str, str]]:
    """Each file's content and each link's target, by name. No link is followed."""
    files, links = {}, {}
    for parent, folders, names in os.walk(folder):
        for path in (Path(parent, name) for name in folders + names):
            name = str(path.relative_to(folder))
            if path.is_symlink():
                target = Path(os.path.realpath(path))
                inside = target.is_relative_to(folder.resolve())
                links[name] = os.path.relpath(target, Path(parent).resolve()) if inside else str(target)
            elif path.is_file():
                files[name] = path.read_bytes()
    return files, links
