"""One configuration during a sweep: which seeds are done, and what has been recorded of it."""

import uuid
from collections.abc import Callable, Sequence
from dataclasses import replace

from harness.records import Outcome, Point, TrialRecord, now_ms, outcome_of
from harness.results.raced import concluded
from harness.results.ranking import comparable, summarise
from harness.search.reuse import Claim
from harness.sweep.plan import Plan
from harness.tracking.other_sweeps import Finished
from harness.tracking.outbox import Outbox

REFRESH_MS = 5000


class Ledger:
    """Without an outbox it records nothing."""

    def __init__(self, claim: Claim, plan: Plan, outbox: Outbox | None) -> None:
        self.record, self.stale = claim.record, claim.stale
        self.seeds = claim.record.own_seeds or plan.sweep.seeds
        wanted = set(self.seeds)
        self.stored = sorted((t for t in claim.trials if t.seed in wanted), key=lambda trial: trial.seed)
        self.done: dict[int, TrialRecord] = {}
        self._released = len(self.seeds)
        self._unsent: list[tuple[TrialRecord, list[Point]]] = []
        self._claim, self._plan = claim, plan
        self._outbox, self._published = outbox, claim.stored
        if claim.stored:
            self.record.started_ms, self.record.changed_ms = claim.stored.started_ms, claim.stored.changed_ms

    def release(self, seeds: int) -> None:
        """Let the first `seeds` run."""
        self._released = seeds

    def due(self) -> list[int]:
        return [seed for seed in self.seeds[: self._released] if seed not in self.done]

    @property
    def missing(self) -> int:
        return self._released - len(self.done)

    def counted(self) -> list[TrialRecord]:
        """The trials that are done, without the times that can't be compared."""
        done = (self.done[seed] for seed in self.seeds if seed in self.done)
        return [comparable(trial, self.record.setup, self._plan.loaded.task.metrics) for trial in done]

    def take_over(self, stays_stopped: Callable[[TrialRecord], bool]) -> None:
        """Count the earlier trials that still hold. Failed and interrupted ones run again."""
        for trial in self.stored:
            if trial.is_result:
                self.done[trial.seed] = self._judged_anew(trial)
            elif stays_stopped(trial):
                self.done[trial.seed] = trial
        changed = {trial.seed: trial for trial in self._claim.amended}
        changed |= {t.seed: self.done[t.seed] for t in self.stored if self.done.get(t.seed, t) != t}
        copies = [self._copy(found) for found in self._claim.elsewhere if found.trial.seed not in self.done]
        self._unsent = [*((trial, []) for trial in changed.values()), *filter(None, copies)]

    def _judged_anew(self, trial: TrialRecord) -> TrialRecord:
        """The objective may have changed since, and with it what counts as diverged."""
        return replace(trial, outcome=outcome_of(trial.metrics, self._plan.objectives))

    def _copy(self, found: Finished) -> tuple[TrialRecord, list[Point]] | None:
        """Another sweep's trial becomes this one's own, so that either sweep can be deleted."""
        trial = replace(
            self._judged_anew(found.trial),
            configuration=self.record.key,
            attempt=uuid.uuid4().hex,
            replaces=self.stale.get(found.trial.seed, ""),
            reused_from=found.trial.reused_from or found.sweep,
        )
        points = found.copy_to(self._outbox.files(trial.attempt)) if self._outbox else []
        if points is None:
            return None
        self.done[trial.seed] = trial
        return trial, points

    def publish(self, unfinished: Outcome) -> None:
        """Bring the statistics up to date. Seeds that are not done count as `unfinished`."""
        if not (self.done or self._published):
            return
        self._summarise(unfinished)
        if self._outbox and self.record != self._published:
            self._outbox.append(self.record)
            self._published = self.record
        while self._outbox and self._unsent:
            self._outbox.append(self.record, *self._unsent.pop())

    def also_report(self) -> None:
        self.record = replace(self.record, phase="both")
        self.publish("interrupted")

    def publish_trial(self, trial: TrialRecord, points: Sequence[Point]) -> None:
        if trial.outcome not in ("running", "interrupted"):
            self.done[trial.seed] = trial
        # Not at every event, which would take time in the square of the seeds.
        stale = self.record.outcome != "running" or now_ms() - self.record.changed_ms > REFRESH_MS
        if not self.missing or stale:
            self.record.started_ms = self.record.started_ms or trial.started_ms
            self._summarise("running")
        if self._outbox:
            self._outbox.append(self.record, trial, points)
            self._published = self.record

    def _summarise(self, unfinished: Outcome) -> None:
        changed = max(now_ms(), self.record.changed_ms + 1)  # MLflow shows a metric's latest timestamp
        if self.missing:
            self.record = summarise(
                self.record, self.counted(), {unfinished: len(self.seeds) - len(self.done)}
            )
        else:
            self.record = concluded(self.record, self.counted(), len(self.seeds))
        self.record.started_ms, self.record.changed_ms = self.record.started_ms or changed, changed
