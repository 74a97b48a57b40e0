"""Running a plan from start to end."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from harness.errors import InputError
from harness.records import ConfigurationRecord, SweepRecord
from harness.running.coordinator import Coordinator
from harness.running.desk import Desk
from harness.running.overseeing import Overseer
from harness.running.progress import progress
from harness.running.workers import Workers
from harness.search.agenda import Agenda
from harness.search.reuse import Stock, others_for
from harness.sweep.plan import Plan
from harness.tracking.outbox import Batch
from harness.tracking.provenance import provenance
from harness.tracking.store import is_own, location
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


def launch(
    plan: Plan, out: Path, uri: str | None, address: str | None, keep: bool = False, cache: Path | None = None
) -> Ending:
    if "working_dir_files" in out.parts and is_own(out, uri):
        raise InputError(
            f"Ray deletes a job's working folder, and the results with it; give an --out outside {out.parent}"
        )
    prepare_folder(out)
    origin = provenance(plan.loaded.folder)
    name = plan.sweep.name
    with Tracker(out, uri, name) as tracker, _signals() as signals, Desk(out, uri, name) as desk:
        outbox, broken = tracker.outbox, False
        work = out / "work" / outbox.folder.name
        with ExitStack() as stack:
            workers = Workers(plan, address, outbox.folder, stack)
            others = None if tracker.problem else others_for(plan, out, uri)
            stock = Stock(plan, Batch() if plan.salt else tracker.known, workers.hardware(), keep, others)
            outbox.begin(sweep := stock.sweep(origin))
            agenda = Agenda(plan, sweep, stock, outbox)
            coordinator = Coordinator(plan, agenda, outbox, work, cache or out / "cache")
            tally, has_work = coordinator.tally, agenda.has_next()
            _say(f"{sweep.name}: {agenda.trials_left()} trials to run, {agenda.reused} done already")
            for note in [*(f"note: {note}" for note in plan.notes()), *stock.notes()]:
                _say(note)
            try:
                if has_work:
                    sharing = workers.sharing(location(out.resolve(), uri))
                    with progress(sweep, agenda, coordinator) as shown:
                        overseer = Overseer(coordinator, shown, desk, sharing, tracker, signals)
                        if overseer.wait_for_turn():
                            workers.run(coordinator, overseer.carry_on)
                        overseer.answer()
            except OSError as error:
                _say(f"error: the sweep had to stop: {error}. Running it again does what is missing.")
                broken = True
            except Exception:
                if not signals:  # one sent to the whole process group also takes Ray from under us
                    raise
            finally:
                with suppress(OSError):
                    coordinator.close()
                    if not (coordinator.trials_left() or tally.edited or tally.cancelled):
                        outbox.begin(sweep.completed())
        for empty in (work, work.parent):
            with suppress(OSError):
                empty.rmdir()
    _sum_up(plan, agenda, coordinator, bool(signals))
    records = list(agenda.records())
    failed = broken or tally.edited or any("failed" in record.outcomes for record in records)
    signals += [signal.SIGTERM] * tally.stopped
    return Ending(sweep, records, 128 + signals[0] if signals else 3 if failed else 0)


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
    if tally.cancelled:
        _say(f"{tally.cancelled} cancelled, so the sweep is unfinished. The same command takes them up.")
    if interrupted or tally.stopped:
        _say(f"{'Interrupted' if interrupted else 'Cancelled'}. The same command carries on from here.")
    elif coordinator.hopeless and coordinator.trials_left():
        _say("Stopped early: every trial so far has failed in the same way.")


def _say(message: str) -> None:
    print(message, file=sys.stderr)
