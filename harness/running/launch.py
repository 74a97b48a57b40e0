"""Running a plan from start to end."""

import os
import signal
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from harness.errors import InputError, errors_about
from harness.records import ConfigurationRecord, SweepRecord
from harness.running.coordinator import Coordinator
from harness.running.progress import progress
from harness.search.agenda import Agenda
from harness.search.reuse import Stock, others_for
from harness.sweep.plan import Plan
from harness.tracking.outbox import Batch
from harness.tracking.provenance import provenance
from harness.tracking.store import is_own
from harness.tracking.tracker import Tracker
from harness.trial.machine import hardware
from harness.trial.messages import Setting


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


def launch(
    plan: Plan, out: Path, uri: str | None, address: str | None, keep: bool = False, cache: Path | None = None
) -> Ending:
    if "working_dir_files" in out.parts and is_own(out, uri):
        raise InputError(
            f"Ray deletes a job's working folder, and the results with it; give an --out outside {out.parent}"
        )
    prepare_folder(out)
    origin = provenance(plan.loaded.folder)
    with Tracker(out, uri, plan.sweep.name) as tracker, _signals() as signals:
        outbox, broken = tracker.outbox, False
        work = out / "work" / outbox.folder.name
        with ExitStack() as stack:
            ray = _Ray(plan, address, outbox.folder, stack)
            others = None if tracker.problem else others_for(plan, out, uri)
            stock = Stock(plan, Batch() if plan.salt else tracker.known, ray.hardware(), keep, others)
            outbox.begin(sweep := stock.sweep(origin))
            agenda = Agenda(plan, sweep, stock, outbox)
            coordinator = Coordinator(plan, agenda, outbox, work, cache or out / "cache")
            has_work = agenda.has_next()
            _say(f"{sweep.name}: {agenda.trials_left()} trials to run, {agenda.reused} done already")
            for note in [*(f"note: {note}" for note in plan.notes()), *stock.notes()]:
                _say(note)
            try:
                if has_work:
                    with progress(sweep, agenda, coordinator) as shown:

                        def carry_on() -> bool:
                            coordinator.think_ahead()
                            shown.update(tracker.problem is not None)
                            return not (signals or coordinator.hopeless)

                        ray.run(coordinator, carry_on)
            except OSError as error:
                _say(f"error: the sweep had to stop: {error}. Running it again does what is missing.")
                broken = True
            except Exception:
                if not signals:  # one sent to the whole process group also takes Ray from under us
                    raise
            finally:
                with suppress(OSError):
                    coordinator.close()
                    if not (coordinator.trials_left() or coordinator.tally.edited):
                        outbox.begin(sweep.completed())
        for empty in (work, work.parent):
            with suppress(OSError):
                empty.rmdir()
    _sum_up(plan, agenda, coordinator, bool(signals))
    records = list(agenda.records())
    failed = broken or coordinator.tally.edited or any("failed" in record.outcomes for record in records)
    return Ending(sweep, records, 128 + signals[0] if signals else 3 if failed else 0)


class _Ray:
    """Connects when it is first needed, which for a private Ray is only if there is a trial to run."""

    def __init__(self, plan: Plan, address: str | None, marker: Path, stack: ExitStack) -> None:
        self._plan, self._address, self._marker, self._stack = plan, address, marker, stack

    @cached_property
    def _connection(self) -> tuple[Path, Mapping[str, float]]:
        """A scratch folder, and one trial's resources."""
        from harness.running.ray_tune.cluster import connect

        scratch = self._stack.enter_context(connect(self._address))
        from harness.running.ray_tune import nodes

        with errors_about(self._plan.file):
            return scratch, nodes.request_for(self._plan.sweep.resources)

    def hardware(self) -> str:
        """What the trials will run on. A cluster's nodes are checked on the way."""
        if not self._address:
            return hardware(bool(self._plan.sweep.resources.gpu))
        _, request = self._connection
        from harness.running.ray_tune import nodes

        self._marker.mkdir(parents=True, exist_ok=True)
        return nodes.check_nodes(request, [self._marker, *self._plan.inputs])

    def run(self, coordinator: Coordinator, carry_on: Callable[[], bool]) -> None:
        scratch, request = self._connection
        from harness.running.ray_tune.runner import Runner

        threads, gpu = self._plan.sweep.resources.threads, "GPU" in request
        setting = Setting(
            self._plan.loaded.program, Path.cwd(), threads, gpu, None if self._address else scratch
        )
        Runner(coordinator, request, carry_on).run(setting, self._marker, scratch)


def _sum_up(plan: Plan, agenda: Agenda, coordinator: Coordinator, interrupted: bool) -> None:
    tally = coordinator.tally
    for label, error in list(tally.errors.values())[:3]:
        _say(f"\nThe trial {label} failed:\n{error.rstrip()}\n")
    for note in [*agenda.notes, *list(tally.notes)[:10]]:
        _say(f"note: {note}")
    if plan.sweep.asha and tally.outcomes["finished"] and not tally.reached_a_rung:
        _say(
            f"note: nothing was pruned, as no trial reported {plan.objectives[0]} "
            f"at step {plan.sweep.asha.grace} or later"
        )
    if tally.outcomes:
        _say(", ".join(f"{count} {outcome}" for outcome, count in tally.outcomes.items()))
    if tally.edited:
        _say(
            f"error: {', '.join(tally.edited[:5])} changed while the sweep ran, so this ranking mixes "
            "versions of it. The same command repeats the trials that read the earlier one."
        )
    if interrupted:
        _say("Interrupted. The same command carries on from here.")
    elif coordinator.hopeless and coordinator.trials_left():
        _say("Stopped early: every trial so far has failed in the same way.")


def _say(message: str) -> None:
    print(message, file=sys.stderr)
