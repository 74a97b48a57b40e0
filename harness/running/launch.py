"""Running a plan from start to end."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from harness.errors import InputError
from harness.records import ConfigurationRecord, SweepRecord
from harness.running.coordinator import Coordinator
from harness.running.messages import Setting
from harness.running.progress import progress
from harness.search.agenda import Agenda
from harness.sweep.loading import blaming
from harness.sweep.plan import Plan
from harness.task.importing import import_root
from harness.task.loading import LoadedTask
from harness.tracking.provenance import provenance
from harness.tracking.store import is_own
from harness.tracking.tracker import Tracker


@dataclass(frozen=True)
class Ending:
    sweep: SweepRecord
    records: list[ConfigurationRecord]
    code: int  # the command's exit code


def prepare_folder(out: Path) -> None:
    """Have git ignore a folder that is the harness's alone, or every later run would record a dirty tree."""
    ours = out.name == "harness-out" or not out.exists() or not any(out.iterdir())
    out.mkdir(parents=True, exist_ok=True)
    if ours and not (out / ".gitignore").exists():
        (out / ".gitignore").write_text("*\n")


@contextmanager
def _signals() -> Iterator[list[int]]:
    """The first signal asks the loop to stop between events. A second ends the process at once."""
    received: list[int] = []

    def handle(number: int, frame: object) -> None:
        if received:
            os._exit(128 + number)
        received.append(number)

    ending = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
        ending.append(signal.SIGHUP)
    before = {number: signal.signal(number, handle) for number in ending}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def launch(plan: Plan, out: Path, uri: str | None, address: str | None, cache: Path | None = None) -> Ending:
    if "working_dir_files" in out.parts and is_own(out, uri):
        raise InputError(
            f"Ray deletes a job's working folder, and the results with it; give an --out outside {out.parent}"
        )
    prepare_folder(out)
    sweep = plan.record(provenance(plan.loaded.folder))
    with Tracker(out, uri, sweep.name) as tracker, _signals() as signals:
        tracker.outbox.begin(sweep)
        agenda = Agenda(plan, sweep, tracker.known, tracker.outbox)
        work = out / "work" / tracker.outbox.folder.name
        coordinator = Coordinator(plan, agenda, tracker.outbox, work, cache or out / "cache")
        if first := agenda.next():
            agenda.queue.appendleft(first)
        _say(f"{sweep.name}: {agenda.trials_left()} trials to run, {agenda.reused} done already")
        broken = False
        try:
            if first:
                _run_on_ray(plan, sweep, address, tracker, agenda, coordinator, signals)
        except OSError as error:
            _say(f"error: the sweep had to stop: {error}. Running it again does what is missing.")
            broken = True
        except Exception:
            if not signals:  # one sent to the whole process group also takes Ray from under us
                raise
        finally:
            with suppress(OSError):
                coordinator.close()
                if not coordinator.trials_left():
                    tracker.outbox.begin(replace(sweep, complete=True))
        for empty in (work, work.parent):
            with suppress(OSError):
                empty.rmdir()
    _sum_up(plan, agenda, coordinator, bool(signals))
    records = list(agenda.records())
    failed = broken or any("failed" in record.outcomes for record in records)
    return Ending(sweep, records, 128 + signals[0] if signals else 3 if failed else 0)


def _run_on_ray(
    plan: Plan,
    sweep: SweepRecord,
    address: str | None,
    tracker: Tracker,
    agenda: Agenda,
    coordinator: Coordinator,
    signals: list[int],
) -> None:
    from harness.running.ray_tune.cluster import connect

    with connect(address):
        from harness.running.ray_tune import nodes
        from harness.running.ray_tune.runner import Runner

        with blaming(plan.file):
            request = nodes.request_for(plan.sweep.resources)
        marker = tracker.outbox.folder
        if address:
            nodes.check_nodes(request, [marker, *plan.inputs])
        setting = Setting(plan.loaded.reference, _sources(plan.loaded), Path.cwd(), marker, plan.sweep.prune)
        runner = Runner(setting, request, plan.sweep.timeout)  # its actors end when Ray disconnects
        with progress(sweep, agenda, coordinator) as shown:
            while not (signals or coordinator.hopeless) and coordinator.step(runner, "GPU" in request):
                shown.update(tracker.problem is not None)


def _sources(loaded: LoadedTask) -> dict[str, bytes]:
    """A task file, first, and the helpers below its import root."""
    file = Path(loaded.reference.rpartition(":")[0])
    if not file.is_absolute():
        return {}
    root = import_root(file)
    own = [file, *sorted(path for path in loaded.files if path.is_relative_to(root))]
    return {str(path.relative_to(root)): path.read_bytes() for path in own}


def _sum_up(plan: Plan, agenda: Agenda, coordinator: Coordinator, interrupted: bool) -> None:
    for label, error in list(coordinator.errors.values())[:3]:
        _say(f"\nThe trial {label} failed:\n{error.rstrip()}\n")
    for note in agenda.notes:
        _say(f"note: {note}")
    if plan.sweep.prune and coordinator.outcomes["finished"] and not coordinator.rungs:
        _say(
            f"note: nothing was pruned, as no trial reported {plan.objectives[0]} "
            f"at step {plan.sweep.prune.grace} or later"
        )
    if coordinator.outcomes:
        _say(", ".join(f"{count} {outcome}" for outcome, count in coordinator.outcomes.items()))
    if interrupted:
        _say("Interrupted. The same command carries on from here.")
    elif coordinator.hopeless and coordinator.trials_left():
        _say("Stopped early: every trial so far has failed in the same way.")


def _say(message: str) -> None:
    print(message, file=sys.stderr)
