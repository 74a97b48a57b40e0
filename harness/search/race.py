"""Racing over seeds: a contender gets another seed only while it may still win."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from harness.results.intervals import quantile

LEADERS = 2  # always get all their seeds, which also shows how much seeds scatter
FITTED = 5  # the best finished contenders, whose scatter is taken for that of their rivals
DOUBT = 0.15  # a rival is left behind when its chance to beat the best falls below this

Costs = Sequence[float]  # by seed, of the first ones


@dataclass(frozen=True)
class Scatter:
    """Cost = the contender's mean + the seed's effect + noise."""

    effects: NDArray[np.float64]  # the mean effect of the first 1, 2, ... seeds
    margin: float  # the noise's standard deviation, times Student's quantile for `DOUBT`

    @classmethod
    def of(cls, finished: Sequence[Costs], seeds: int) -> "Scatter":
        if len(finished) < 2:
            return cls(np.zeros(seeds), np.inf)
        costs = np.array(sorted(finished, key=sum)[:FITTED])
        deviations = costs - costs.mean(axis=1, keepdims=True)
        effects, freedom = deviations.mean(axis=0), (len(costs) - 1) * (seeds - 1)
        variance = np.square(deviations - effects).sum() / freedom
        if spread := effects.var(ddof=1):  # shrunk by the part of it that noise explains
            effects *= max(0, 1 - variance / len(costs) / spread)
        return cls(effects.cumsum() / np.arange(1, seeds + 1), variance**0.5 * quantile(freedom, 1 - DOUBT))

    def expected(self, costs: Costs) -> float:
        """The mean that all seeds will give."""
        return float(sum(costs) / len(costs) - self.effects[len(costs) - 1])

    def hoped(self, costs: Costs) -> float:
        """What that mean may still come down to."""
        return self.expected(costs) - self.margin * math.sqrt(1 / len(costs) - 1 / len(self.effects))


def next_to_run(costs: Sequence[Costs], resting: Sequence[int], seeds: int) -> tuple[int, int] | None:
    """Which of the `resting` contenders gets more seeds, and how many it has then. Both go by position."""
    finished = [each for each in costs if len(each) == seeds]
    scatter = Scatter.of(finished, seeds)
    leaders = np.argsort([scatter.expected(each) for each in costs], kind="stable")[:LEADERS]
    for leader in leaders.tolist():
        if leader in resting:
            return leader, seeds
    if not resting or len(finished) < LEADERS:
        return None
    rival = min(resting, key=lambda place: scatter.hoped(costs[place]))
    if scatter.hoped(costs[rival]) >= min(map(scatter.expected, finished)):
        return None
    return rival, min(seeds, len(costs[rival]) + max(1, len(costs[rival]) // 2))
