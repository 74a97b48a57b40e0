"""One configuration during a sweep: which seeds are done, and what has been recorded of it."""

import math
from collections.abc import Sequence
from dataclasses import replace

from harness.records import Outcome, Point, TrialRecord, now_ms, outcome_of
from harness.results.ranking import comparable, summarise
from harness.search.asha import Climb
from harness.search.reuse import Claim
from harness.sweep.plan import Plan
from harness.tracking.outbox import Outbox

REFRESH_MS = 5000


class Ledger:
    def __init__(self, claim: Claim, plan: Plan, climb: Climb | None, outbox: Outbox | None) -> None:
        self.record, self.climb, self.stale = claim.record, climb, claim.stale
        self._plan, self._seeds = plan, plan.sweep.seeds
        self._outbox, self._published = outbox, claim.stored
        self.done: dict[int, TrialRecord] = {}
        if claim.stored:
            self.record.started_ms, self.record.changed_ms = claim.stored.started_ms, claim.stored.changed_ms

    @property
    def missing(self) -> list[int]:
        return [seed for seed in self._seeds if seed not in self.done]

    @property
    def complete(self) -> bool:
        return len(self.done) == len(self._seeds)

    def reuse(self, claim: Claim, pruning: str) -> None:
        """Take over the earlier trials that still count. Failed and interrupted ones run again."""
        wanted, objectives = set(self._seeds), self._plan.objectives
        trials = sorted((trial for trial in claim.trials if trial.seed in wanted), key=lambda t: t.seed)
        ended = any(trial.outcome == "finished" for trial in trials)
        for trial in trials:
            same_rules = self.climb is not None and trial.pruning == pruning
            if trial.outcome == "pruned" or trial.stopped:
                # Stopped by pruning, which a sweep with other settings might not have done.
                if same_rules and not (ended and trial.outcome == "pruned"):
                    self.done[trial.seed] = trial
            elif trial.outcome in ("finished", "diverged"):
                # The objective may have changed since, and with it what counts as diverged.
                self.done[trial.seed] = replace(trial, outcome=outcome_of(trial.metrics, objectives))
            if self.climb and trial.seed in self.done:
                for rung, (step, value) in enumerate(trial.rungs if same_rules else ()):
                    if math.isfinite(value):
                        self.climb.arrive(trial.seed, rung, step, value, judge=False)
                if trial.outcome == "pruned":
                    self.climb.pruned_at = len(trial.rungs) - 1
                else:
                    self.climb.exempt = True
        if self.done or self._published:
            self.publish("interrupted")
        changed = {trial.seed: trial for trial in claim.amended}
        for trial in trials:
            if (current := self.done.get(trial.seed)) and current.is_result and current != trial:
                changed[trial.seed] = current
        if self._outbox:
            for trial in changed.values():
                self._outbox.append(self.record, trial)

    def publish(self, unfinished: Outcome) -> None:
        """Bring the statistics up to date. Seeds that are not done count as `unfinished`."""
        self._summarise(unfinished)
        if self._outbox and self.record != self._published:
            self._outbox.append(self.record)
            self._published = self.record

    def publish_trial(self, trial: TrialRecord, points: Sequence[Point]) -> None:
        # Not at every event, which would take time in the square of the seeds.
        stale = self.record.outcome != "running" or now_ms() - self.record.changed_ms > REFRESH_MS
        if self.complete or stale:
            self.record.started_ms = self.record.started_ms or trial.started_ms
            self._summarise("running")
        if self._outbox:
            self._outbox.append(self.record, trial, points)
            self._published = self.record

    def _summarise(self, unfinished: Outcome) -> None:
        changed = max(now_ms(), self.record.changed_ms + 1)  # MLflow shows a metric's latest timestamp
        done = (self.done[seed] for seed in self._seeds if seed in self.done)
        trials = (comparable(trial, self.record.setup, self._plan.loaded.task.metrics) for trial in done)
        self.record = summarise(self.record, trials, {unfinished: len(self._seeds) - len(self.done)})
        self.record.started_ms, self.record.changed_ms = self.record.started_ms or changed, changed
