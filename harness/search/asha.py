"""Asynchronous successive halving (Li et al., 2020), over configurations."""

import math
from bisect import bisect_left, insort
from collections import Counter, defaultdict

from harness.sweep.schema import Prune


class Ladder:
    """The means over seeds that competing configurations had at each rung."""

    def __init__(self, prune: Prune, best: str) -> None:
        self._prune, self._sign = prune, 1 if best == "min" else -1
        self._costs: dict[int, list[float]] = defaultdict(list)
        self._entered: Counter[int] = Counter()

    def enter(self, step: int) -> bool:
        """Count a configuration in. True for the first few, which pass whatever their values are."""
        rung = self._prune.rung_after(step)
        self._entered[rung] += 1
        return self._entered[rung] < self._prune.reduction

    def record(self, step: int, mean: float) -> bool:
        """Add a configuration's mean. True if it is among the best 1/reduction so far; ties pass."""
        costs = self._costs[self._prune.rung_after(step)]
        insort(costs, self._sign * mean)
        return bisect_left(costs, self._sign * mean) < math.ceil(len(costs) / self._prune.reduction)


class Climb:
    """One configuration's way up a ladder. Its seeds pass a rung, or stop at it, together."""

    def __init__(self, ladder: Ladder, seeds: int) -> None:
        self._ladder, self._seeds = ladder, seeds
        self._values: list[dict[int, float]] = []  # at each rung, by seed
        self._passed = 0
        self.pruned_at: int | None = None
        self.exempt = False  # some seed has ended, so they can no longer all stop at one step

    def arrive(self, seed: int, rung: int, step: int, value: float, judge: bool = True) -> None:
        if rung == len(self._values):
            self._values.append({})
            if self._ladder.enter(step):
                self._passed = rung + 1
        values = self._values[rung]
        if seed not in values:
            values[seed] = value
            if len(values) == self._seeds:
                good = self._ladder.record(step, math.fsum(v / self._seeds for v in values.values()))
                if judge and self.verdict(rung) is None:
                    self._passed, self.pruned_at = (rung + 1, None) if good else (self._passed, rung)

    def verdict(self, rung: int) -> bool | None:
        """Whether a seed may go past `rung`; None until the others have reached it."""
        if self.pruned_at is not None:
            return rung < self.pruned_at
        return True if self.exempt or rung < self._passed else None
