"""The driver's loop: hand out trials, and act on what comes back."""

import math
import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.records import Point, now_ms
from harness.running.attempts import Attempt
from harness.running.messages import Lost, Message, Started
from harness.search.agenda import Agenda
from harness.search.ledger import Ledger
from harness.sweep.plan import Plan
from harness.tracking.outbox import Outbox
from harness.trial.execute import Job

if TYPE_CHECKING:
    from harness.running.ray_tune.runner import Runner

# Like failures, with no other outcome, before trying elsewhere in the grid and before giving up.
SUSPECT, HOPELESS = 3, 10


class Coordinator:
    def __init__(self, plan: Plan, agenda: Agenda, outbox: Outbox, work: Path, cache: Path) -> None:
        self._plan, self._agenda, self._outbox, self._work, self._cache = plan, agenda, outbox, work, cache
        self.running: dict[str, Attempt] = {}
        self._siblings: dict[str, list[Attempt]] = defaultdict(list)  # by configuration
        self._parked: dict[Attempt, dict[str, Any]] = {}
        self._losses: Counter[str] = Counter()
        self.outcomes: Counter[str] = Counter()
        self.errors: dict[str, tuple[str, str]] = {}  # a trial's label and traceback for each kind of failure
        self.busy_s = 0.0
        self.rungs = 0

    @property
    def hopeless(self) -> bool:
        return self._only_failures() >= HOPELESS

    def _only_failures(self) -> int:
        alike = len(self.errors) == 1 and set(self.outcomes) == {"failed"} and not self._agenda.reused
        return self.outcomes["failed"] if alike else 0

    def step(self, runner: "Runner", gpu: bool) -> bool:
        """Fill the free slots and handle the next event. False once all is done."""
        while runner.has_room and (item := self._agenda.next()):
            self._start(runner, *item, gpu)
        runner.keep_idle_workers(bool(self._agenda.queue) or self._agenda.more_to_come)
        if not self.running:
            return False
        for name, message in runner.poll():
            attempt = self.running[name]
            self._handle(attempt, message)
            if attempt.ledger.climb and not isinstance(message, Started):
                self._settle(runner, attempt.ledger)
        return True

    def _start(self, runner: "Runner", ledger: Ledger, seed: int, gpu: bool) -> None:
        attempt = Attempt.new(ledger, seed, self._work, self._agenda.pruning)
        self.running[attempt.record.attempt] = attempt
        self._siblings[ledger.record.key].append(attempt)
        job = Job(
            configuration=ledger.record.key,
            given=ledger.record.given,
            seed=seed,
            objectives=self._plan.objectives,
            threads=max(1, int(self._plan.sweep.resources.cpu)),
            gpu=gpu,
            files=attempt.files,
            checkpoint=attempt.checkpoint,
            cache=self._cache,
        )
        runner.start(attempt.record.attempt, job)

    def _handle(self, attempt: Attempt, message: Message) -> None:
        record, climb = attempt.record, attempt.ledger.climb
        if isinstance(message, Started):
            attempt.started, record.started_ms = True, now_ms()
        elif isinstance(message, Lost):
            del self.running[record.attempt]
            self._losses[record.key] += 1
            if self._losses[record.key] <= self._plan.sweep.retries:
                self._again(attempt)
            else:
                error = f"The trial's worker was lost on each of {self._losses[record.key]} attempts.\n"
                self._end(attempt, {"outcome": "failed", "error": error + message.reason}, [])
        else:
            attempt.take(message)
            if climb and message.rung and math.isfinite(message.rung[1]):
                climb.arrive(record.seed, len(record.rungs) - 1, *message.rung)
                self.rungs += 1
            if message.result:
                del self.running[record.attempt]
                self.busy_s += (now_ms() - record.started_ms) / 1000
                if message.result["outcome"] == "pruned":
                    attempt.publish(message.points)
                    self._parked[attempt] = message.result
                else:
                    self._end(attempt, message.result, message.points)

    def _settle(self, runner: "Runner", ledger: Ledger) -> None:
        """Answer the seeds that wait at a rung, and end or requeue those that were stopped at one.

        A seed waits for siblings that are computing. If one has no worker yet, waiting could be for ever,
        so the seed gives up its own. Should its configuration pass, it starts again from its checkpoint.
        """
        assert ledger.climb
        siblings = list(self._siblings.get(ledger.record.key, ()))
        unstarted = len(ledger.missing) > sum(attempt.started for attempt in siblings)
        for attempt in siblings:
            if not (attempt.waiting or attempt in self._parked):
                continue
            value = attempt.record.rungs[-1][1]
            verdict = ledger.climb.verdict(len(attempt.record.rungs) - 1) if math.isfinite(value) else False
            if attempt in self._parked and verdict is not None:
                result = self._parked.pop(attempt)
                if verdict:
                    self._again(attempt)
                else:
                    outcome = "pruned" if math.isfinite(value) else "diverged"
                    metrics = {self._plan.objectives[0]: value, **result["metrics"]}
                    self._end(attempt, result | {"outcome": outcome, "stopped": True, "metrics": metrics}, [])
                return self._settle(runner, ledger)
            if attempt.waiting and (verdict is not None or unstarted):
                attempt.waiting = False
                runner.answer(attempt.record.attempt, bool(verdict))
        return None

    def _again(self, attempt: Attempt) -> None:
        self._siblings[attempt.record.configuration].remove(attempt)
        self._agenda.queue.appendleft((attempt.ledger, attempt.record.seed))
        self._interrupt(attempt)

    def _end(self, attempt: Attempt, result: dict[str, Any], points: list[Point]) -> None:
        ledger, record = attempt.ledger, attempt.record
        self._siblings[record.configuration].remove(attempt)
        attempt.end(result, points, self._outbox)
        self.outcomes[record.outcome] += 1
        if record.outcome == "failed":
            place = re.findall(r'File ".*", line \d+', record.error)[-1:]
            kind = f"{place} {record.error.strip().rpartition(chr(10))[2].partition(':')[0]}"
            self.errors.setdefault(kind, (f"{ledger.record.label} seed={record.seed}", record.error))
            if self._only_failures() == SUSPECT:
                self._agenda.probe(HOPELESS)
        if ledger.climb and record.outcome != "pruned":
            ledger.climb.exempt = True
        if ledger.complete:
            del self._siblings[record.configuration]
            self._agenda.finish(ledger)

    def _interrupt(self, attempt: Attempt) -> None:
        if attempt.published:
            attempt.record.outcome, attempt.record.ended_ms = "interrupted", now_ms()
            attempt.publish([])

    def close(self) -> None:
        """Leave nothing recorded as running."""
        for attempt in [*self.running.values(), *self._parked]:
            attempt.published |= attempt.started
            self._interrupt(attempt)
        for ledger in self._agenda.open.values():
            if ledger.record.changed_ms:
                ledger.publish("interrupted")

    def trials_left(self) -> int:
        return self._agenda.trials_left() + len(self.running) + len(self._parked)
