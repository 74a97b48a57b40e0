"""What is pruned, raced and ranked as one: a configuration, or a setting over its pooled conditions."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from harness.records import TrialRecord
from harness.results.pooling import pooled
from harness.results.ranking import costs
from harness.search.asha import Pruner, Rungs
from harness.search.ledger import Ledger
from harness.sweep.plan import Plan


class Observation(NamedTuple):
    """What a sampler knows of one point."""

    values: dict[str, Any]
    costs: tuple[
        float, ...
    ] = ()  # one for each objective, signed so that lower is better; none while it runs
    reached: float = math.inf  # the step at which it was pruned, or -1 if it diverged or failed


def seed_costs(plan: Plan, members: Sequence[Mapping[int, TrialRecord]]) -> list[tuple[float, ...]]:
    """For each seed that all members have, the means over them, signed so that lower is better."""
    signs = {name: 1 if plan.loaded.task.metrics[name].best == "min" else -1 for name in plan.objectives}
    return [
        tuple(
            sign * sum(m[seed].metrics[name] / len(members) for m in members) for name, sign in signs.items()
        )
        for seed in plan.sweep.seeds
        if all(seed in member and member[seed].outcome == "finished" for member in members)
    ]


class Contender:
    def __init__(self, plan: Plan, ledgers: Sequence[Ledger], rungs: Rungs | None, races: bool) -> None:
        self._plan, self.ledgers, self._races = plan, ledgers, races
        self.key = ledgers[0].record.key
        self._seeds = ledgers[0].seeds
        self.released = 1 if races else len(self._seeds)  # how many of its seeds it has been given
        # A race prunes the first seed alone, as the others go only to contenders that may win.
        self._pruned_seeds = set(self._seeds[: self.released] if rungs else ())
        self._pruner = Pruner(rungs, len(ledgers) * self.released) if rungs else None
        self.result = ledgers[0].record  # and `costs` by seed, as they were when it last had nothing running
        self.costs: list[float] = []

    def can_prune(self, seed: int) -> bool:
        return seed in self._pruned_seeds

    @property
    def missing(self) -> int:
        return sum(ledger.missing for ledger in self.ledgers)

    def take_over(self) -> None:
        """Count the stored trials that still hold. A stopped one does unless a sibling has run to its end."""
        ended = any(trial.outcome == "finished" for ledger in self.ledgers for trial in ledger.stored)

        def stays_stopped(trial: TrialRecord) -> bool:
            return self._has_same_rules(trial) and not (ended and trial.outcome == "pruned")

        for ledger in self.ledgers:
            ledger.take_over(stays_stopped)
        done = {seed for ledger in self.ledgers for seed in ledger.done}
        self.released = max([self.released, *(n for n, seed in enumerate(self._seeds, 1) if seed in done)])
        for ledger in self.ledgers:
            ledger.release(self.released)
            ledger.publish("interrupted")
            for trial in ledger.done.values():
                self._replay(trial)

    def release(self, seeds: int) -> None:
        self.released = seeds
        for ledger in self.ledgers:
            ledger.release(seeds)

    def _has_same_rules(self, trial: TrialRecord) -> bool:
        return self.can_prune(trial.seed) and trial.pruning == self._plan.pruning

    def _replay(self, trial: TrialRecord) -> None:
        if not self._pruner:
            return
        for rung, (step, value) in enumerate(trial.rungs if self._has_same_rules(trial) else ()):
            if math.isfinite(value):
                self._pruner.arrive(trial.key, rung, step, value, judge=False)
        if trial.outcome == "pruned":
            self._pruner.was_pruned_at(len(trial.rungs) - 1)
        else:
            self._pruner.exempt()

    def arrive(self, trial: TrialRecord) -> None:
        """The trial has reached the last of its rungs."""
        step, value = trial.rungs[-1]
        if self._pruner and math.isfinite(value):
            self._pruner.arrive(trial.key, len(trial.rungs) - 1, step, value)

    def may_go_on(self, trial: TrialRecord) -> bool | None:
        """Past the last of its rungs; None until its siblings have reached that."""
        if self._pruner and math.isfinite(trial.rungs[-1][1]):
            return self._pruner.verdict(len(trial.rungs) - 1)
        return False

    def ended(self, trial: TrialRecord) -> None:
        if self._pruner and trial.outcome != "pruned":
            self._pruner.exempt()

    def rest(self) -> None:
        """All the trials that it was given have ended."""
        records = [ledger.record for ledger in self.ledgers]
        trials = (trial for ledger in self.ledgers for trial in ledger.counted())
        self.result = records[0] if len(records) == 1 else pooled(records, trials)[0]
        if self._races:
            found = seed_costs(self._plan, [ledger.done for ledger in self.ledgers])
            self.costs = [cost for (cost,) in found] if len(found) == self.released else []

    def observation(self, values: dict[str, Any]) -> Observation:
        if self.missing and not self.costs:
            return Observation(values)
        result = self.result
        if result.outcome not in ("finished", "pruned"):
            return Observation(values, (math.inf,) * len(self._plan.objectives), reached=-1)
        return Observation(values, costs(result, self._plan.directions), result.pruned_at or math.inf)
