"""Asynchronous successive halving (Li et al., 2020), over configurations."""

import math
from bisect import bisect_left, insort
from collections import Counter, defaultdict

from harness.sweep.schema import Prune


class Rungs:
    """The means that competing contenders had at each rung."""

    def __init__(self, prune: Prune, best: str) -> None:
        self._prune, self._sign = prune, 1 if best == "min" else -1
        self._costs: dict[int, list[float]] = defaultdict(list)
        self._entered: Counter[int] = Counter()

    def enter(self, step: int) -> bool:
        """Count a contender in. True for the first few, which pass whatever their values are."""
        rung = self._prune.rung_after(step)
        self._entered[rung] += 1
        return self._entered[rung] < self._prune.reduction

    def record(self, step: int, mean: float) -> bool:
        """Add a contender's mean. True if it is among the best 1/reduction so far; ties pass."""
        costs = self._costs[self._prune.rung_after(step)]
        insort(costs, self._sign * mean)
        return bisect_left(costs, self._sign * mean) < math.ceil(len(costs) / self._prune.reduction)


class Pruner:
    """Decides for one contender. Its trials pass a rung, or stop at it, together."""

    def __init__(self, rungs: Rungs, trials: int) -> None:
        self._rungs, self._trials = rungs, trials
        self._values: list[dict[str, float]] = []  # at each rung, by trial
        self._passed = 0
        self._pruned_at: int | None = None
        self._exempt = False

    def arrive(self, trial: str, rung: int, step: int, value: float, judge: bool = True) -> None:
        if rung == len(self._values):
            self._values.append({})
            if self._rungs.enter(step):
                self._passed = rung + 1
        values = self._values[rung]
        if trial in values:
            return
        values[trial] = value
        if len(values) == self._trials:
            good = self._rungs.record(step, math.fsum(each / self._trials for each in values.values()))
            if judge and self.verdict(rung) is None:
                self._passed, self._pruned_at = (rung + 1, None) if good else (self._passed, rung)

    def was_pruned_at(self, rung: int) -> None:
        self._pruned_at = rung

    def exempt(self) -> None:
        """Some trial has ended, so they can no longer all stop at one step."""
        self._exempt = True

    def verdict(self, rung: int) -> bool | None:
        """Whether a trial may go past `rung`; None until the others have reached it."""
        if self._pruned_at is not None:
            return rung < self._pruned_at
        return True if self._exempt or rung < self._passed else None
