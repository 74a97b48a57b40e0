"""One attempt at a trial: its record, its folder, and how it ends."""

import shutil
import uuid
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from harness.records import Point, TrialRecord, now_ms
from harness.running.messages import Place
from harness.search.agenda import Turn
from harness.sweep.plan import Plan
from harness.tracking.other_sweeps import count_files
from harness.tracking.outbox import Outbox
from harness.trial import artifacts
from harness.trial.messages import Job, Result, Update

ERROR_LENGTH = 4000


@dataclass(eq=False)
class Attempt:
    turn: Turn
    record: TrialRecord
    job: Job
    started: bool = False
    published: bool = False
    waiting: bool = False  # at a rung, for an answer
    last: dict[str, Point] = field(default_factory=dict)

    @classmethod
    def new(cls, plan: Plan, turn: Turn, work: Path, cache: Path) -> "Attempt":
        configuration, seed = turn.ledger.record, turn.seed
        record = TrialRecord(
            configuration.key,
            seed,
            uuid.uuid4().hex,
            now_ms(),
            pruning=plan.pruning,
            resources=plan.resources,
            replaces=turn.ledger.stale.get(seed, ""),
        )
        job = Job(
            configuration.given,
            seed,
            plan.objectives,
            plan.loaded.data | {Path(path): found for path, found in configuration.inputs.items()},
            work / f"{configuration.key}-{seed}",
            cache,
            plan.sweep.asha if turn.contender.can_prune(seed) else None,
            plan.sweep.timeout,
        )
        return cls(turn, record, job)

    def start(self) -> None:
        self.started, self.record.started_ms = True, now_ms()

    def place(self, place: Place) -> None:
        self.record.host, self.record.node = place.host, place.node

    def take(self, update: Update) -> None:
        """Note a worker's news. The points of an update with a result go out with that result."""
        for point in update.points:
            if point.step >= self.last.get(point.name, point).step:
                self.last[point.name] = point
        if update.rung:
            self.record.rungs.append(update.rung)
            self.waiting = True
            self.turn.contender.arrive(self.record)
        if update.result is None and (update.points or not self.published):
            self.publish(update.points)

    def publish(self, points: list[Point]) -> None:
        self.turn.ledger.publish_trial(self.record, points)
        self.published = True

    def answer(self, give_way: bool) -> bool | None:
        """Whether to carry on, if it waits at a rung and that is decided or it must `give_way`."""
        if not self.waiting or (self.verdict is None and not give_way):
            return None
        self.waiting = False
        return bool(self.verdict)

    @property
    def verdict(self) -> bool | None:
        return self.turn.contender.may_go_on(self.record)

    def interrupt(self, for_good: bool = False) -> None:
        """One that will be tried again at once needs no run of its own, unless it has one."""
        if self.published or (for_good and self.started):
            self.record.outcome, self.record.ended_ms = "interrupted", now_ms()
            self.publish([])

    def abandon(self) -> None:
        """It was cancelled. This command is done with it, and the next takes it up from its checkpoint."""
        self.record.outcome, self.record.ended_ms = "interrupted", now_ms()
        self.turn.ledger.done[self.record.seed] = self.record
        self.publish([])
        self.turn.contender.ended(self.record)

    def end(self, result: Result, points: list[Point], outbox: Outbox, stopped: bool = False) -> None:
        """Record the trial's outcome, and hand its files to the outbox."""
        target = outbox.files(self.record.attempt)
        self._hand_over(result, target)
        self.record = replace(
            self.record,
            ended_ms=now_ms(),
            outcome=result.outcome,
            metrics=result.metrics,
            curves={name: last.step for name, last in self.last.items() if not name.startswith("system/")},
            pictures=sorted(path.stem for path in target.glob("*.png") if path.is_file()),
            files=count_files(target),
            logged_params=result.logged_params,
            logged_tags=result.logged_tags,
            stopped=stopped,
            error=result.error[-ERROR_LENGTH:],
            device=result.device,
            threads=result.threads,
            hardware=result.hardware,
            reads=result.reads,
            folders=result.folders if result.reads else [],
        )
        self.publish(points + self._final_points())
        self.turn.contender.ended(self.record)

    def _final_points(self) -> list[Point]:
        """MLflow shows a curve's last point, so a result that differs from it goes one step further."""
        points = []
        for name, value in self.record.metrics.items():
            last = self.last.get(name)
            if last is None or repr(last.value) != repr(value):
                points.append(Point(name, value, last.step + 1 if last else 0, now_ms()))
        return points

    def _hand_over(self, result: Result, target: Path) -> None:
        resumable = result.outcome == "failed" and self.job.checkpoint.exists()
        if not resumable:  # first, so that no crash leaves a checkpoint without the files written before it
            self.job.checkpoint.unlink(missing_ok=True)
        artifacts.hand_over(self.job.files, target, keep=resumable)
        if result.error:
            with suppress(OSError):  # the disk may be what failed
                target.mkdir(parents=True, exist_ok=True)
                artifacts.unused(target / "traceback.txt").write_text(
                    result.error, "utf-8", "backslashreplace"
                )
        if not resumable:
            shutil.rmtree(self.job.folder, ignore_errors=True)
