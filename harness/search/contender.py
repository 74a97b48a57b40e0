"""What is pruned, told to Optuna and ranked as one: a configuration, or a setting over pooled conditions."""

import math
from collections.abc import Sequence

from harness.records import ConfigurationRecord, TrialRecord
from harness.results.pooling import pooled
from harness.search.asha import Pruner, Rungs
from harness.search.ledger import Ledger


class Contender:
    def __init__(self, ledgers: Sequence[Ledger], rungs: Rungs | None, rules: str) -> None:
        """`rules` is a hash of how pruning is done, which stored trials may have been pruned without."""
        self.ledgers, self.rules = ledgers, rules
        self.key = ledgers[0].record.key
        self._pruner = Pruner(rungs, sum(len(ledger.seeds) for ledger in ledgers)) if rungs else None

    @property
    def can_be_pruned(self) -> bool:
        return self._pruner is not None

    @property
    def missing(self) -> int:
        return sum(len(ledger.seeds) - len(ledger.done) for ledger in self.ledgers)

    def take_over(self) -> None:
        """Count the stored trials that still hold. A stopped one does unless a sibling has run to its end."""
        ended = any(trial.outcome == "finished" for ledger in self.ledgers for trial in ledger.stored)

        def stays_stopped(trial: TrialRecord) -> bool:
            return self._has_same_rules(trial) and not (ended and trial.outcome == "pruned")

        for ledger in self.ledgers:
            ledger.take_over(stays_stopped)
            for trial in ledger.done.values():
                self._replay(trial)

    def _has_same_rules(self, trial: TrialRecord) -> bool:
        return self.can_be_pruned and trial.pruning == self.rules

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

    def result(self) -> ConfigurationRecord:
        if len(self.ledgers) == 1:
            return self.ledgers[0].record
        trials = [trial for ledger in self.ledgers for trial in ledger.counted()]
        return pooled([ledger.record for ledger in self.ledgers], trials)[0]
