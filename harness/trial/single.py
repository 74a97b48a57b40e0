"""`harness once`: one trial without Ray or MLflow, whose outputs go straight into a folder."""

import json
import os
import shutil
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic_core import to_json

from harness.records import Point
from harness.spreadsheets import to_csv
from harness.task.command import Command
from harness.task.identity import digest
from harness.task.loading import LoadedTask, locate_task
from harness.task.preflight import Preflight
from harness.task.sources import sources_of
from harness.trial import artifacts
from harness.trial.launcher import Launcher, WarmProcess, environment_for
from harness.trial.messages import Job, Result, Setting

SUMMARY, CURVES = "trial.json", "trial-curves.csv"


def warm_up_for(reference: str, threads: int | None) -> WarmProcess:
    """Have the trial's libraries imported on another core, while this process loads and checks the task."""
    libraries: Sequence[str] = ()
    with suppress(ImportError, ValueError):  # loading it will say more, and a command has none
        if not Command.named(reference):
            libraries = sources_of(locate_task(reference, Path.cwd()).module).libraries
    return WarmProcess(environment_for(threads), libraries)


def job_for(loaded: LoadedTask, given: Mapping[str, Any], seed: int, out: Path) -> Job:
    """A trial outside any sweep. The same one again finds its checkpoint."""
    preflight = Preflight(loaded, out)
    checked = preflight(given)
    for note in preflight.notes():
        print(f"note: {note}", file=sys.stderr)
    return Job(
        dict(given),
        seed,
        [loaded.task.default_objective(checked.params)],
        loaded.data | checked.inputs,
        out / "work" / f"once-{digest([loaded.source, checked.plugins, checked.identity, seed])}",
        out / "cache",
        logged=False,
    )


class _Display:
    def __init__(self) -> None:
        self.points: list[Point] = []
        self._shown = time.monotonic()

    def __call__(self, new: list[Point]) -> None:
        self.points += new
        if new and time.monotonic() - self._shown > 2:
            self._shown = time.monotonic()
            last = {point.name: point.value for point in new if point.step == new[-1].step}
            values = [f"{name}={value:.5g}" for name, value in last.items()]
            print(f"step {new[-1].step}:", *values[:8], file=sys.stderr)


@dataclass(frozen=True)
class Single:
    result: Result
    summary: dict[str, Any]


def run_single(setting: Setting, job: Job, out: Path, early: WarmProcess) -> Single:
    job.folder.mkdir(parents=True, exist_ok=True)
    display = _Display()
    with FileLock(job.folder / "lock"):  # the same trial, started twice, would share its folder
        with Launcher(setting, many=False, early=early) as launcher:
            result = launcher.run(job, display)
        summary = {"metrics": result.metrics, "status": result.outcome, "seed": job.seed, "given": job.given}
        resumable = result.outcome == "failed" and job.checkpoint.exists()
        outputs = job.folder / "outputs"
        shutil.rmtree(outputs, ignore_errors=True)
        artifacts.hand_over(job.files, outputs, keep=resumable)
        outputs.mkdir(exist_ok=True)
        rows = [(point.name, point.step, point.value) for point in display.points]
        artifacts.unused(outputs / CURVES).write_text(to_csv([("metric", "step", "value"), *rows]), "utf-8")
        _publish(outputs, out, summary)
        if not resumable:
            shutil.rmtree(job.folder, ignore_errors=True)
    with suppress(OSError):
        job.folder.parent.rmdir()
    return Single(result, summary)


def _publish(outputs: Path, out: Path, summary: dict[str, Any]) -> None:
    """Replace what earlier trials left in `out`, which the summary lists, and nothing else."""
    if (outputs / SUMMARY).exists():
        (outputs / SUMMARY).rename(artifacts.unused(outputs / SUMMARY))
    new = [str(path.relative_to(outputs)) for path in artifacts.entries_below(outputs)]
    place, ours = _earlier_summary(out, new)
    for name in new:
        target = _free_place(out, Path(name), ours)
        if target != out / name:
            print(f"note: {out / name} is not the harness's, so the trial's is {target}", file=sys.stderr)
        target.parent.mkdir(parents=True, exist_ok=True)
        (outputs / name).replace(target)
        ours.add(str(target.relative_to(out)))
    files = [os.fsencode(name).decode(errors="replace") for name in sorted(ours)]
    place.write_bytes(to_json(summary | {"files": files}, indent=2, inf_nan_mode="null") + b"\n")


def _earlier_summary(out: Path, new: list[str]) -> tuple[Path, set[str]]:
    """Where the summary goes, and the files that the one there lists. Release 0.2.0 listed none."""
    for place in (out / SUMMARY, out / f"harness-{SUMMARY}"):
        if not os.path.lexists(place):
            return place, set()
        with suppress(OSError, ValueError, TypeError):
            earlier = json.loads(place.read_bytes())
            if not place.is_symlink() and {"metrics", "status", "seed", "given"} <= set(earlier):
                return place, {name for name in earlier.get("files", new) if (out / name).exists()}
    return artifacts.unused(place), set()


def _free_place(out: Path, name: Path, ours: set[str]) -> Path:
    """Never through a link, and never over a file that isn't `ours`."""
    place = out
    for part in name.parts[:-1]:
        place /= part
        if place.is_symlink() or (place.exists() and not place.is_dir()):
            place = place.with_name(f"harness-{part}")
    for target in (place / name.name, place / f"harness-{name.name}"):
        if not os.path.lexists(target) or (str(target.relative_to(out)) in ours and target.is_file()):
            return target
    return artifacts.unused(target)
