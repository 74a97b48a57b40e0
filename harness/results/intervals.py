"""Intervals over seeds by Student's t, and paired comparisons."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from scipy.special import stdtr, stdtrit

from harness.results.ranking import statistics


@cache
def quantile(freedom: float, probability: float) -> float:
    return float(stdtrit(freedom, probability))


@dataclass(frozen=True)
class Estimate:
    mean: float
    error: float  # standard error; NaN from a single value
    freedom: float

    @classmethod
    def of(cls, values: Sequence[float]) -> "Estimate":
        summary, count = statistics(values), len(values)
        return cls(summary["mean"], summary["std"] / math.sqrt(count) if count > 1 else math.nan, count - 1)

    @classmethod
    def trimmed(cls, values: Sequence[float]) -> "Estimate":
        """The mean without a fifth of the values at each end, with the standard error of Yuen (1974)."""
        cut, count = len(values) // 5, len(values)
        kept = sorted(values)[cut : count - cut]
        spread = statistics([kept[0]] * cut + kept + [kept[-1]] * cut)["std"]
        error = spread * math.sqrt((count - 1) / (len(kept) * (len(kept) - 1)))
        return cls(statistics(kept)["mean"], error, len(kept) - 1)

    def interval(self, tail: float = 0.025) -> tuple[float, float]:
        """With probability `tail` beyond each end."""
        half = self.error * quantile(max(self.freedom, 1), 1 - tail)
        return self.mean - half, self.mean + half

    @property
    def p(self) -> float:
        """Two-sided, of a true mean of zero."""
        if self.error == 0:
            return float(self.mean == 0)
        return float(2 * stdtr(self.freedom, -abs(self.mean / self.error)))


def paired(one: Mapping[int, float], other: Mapping[int, float]) -> Estimate | None:
    """`one` minus `other`, seed by seed."""
    differences = [one[seed] - other[seed] for seed in one.keys() & other.keys()]
    return Estimate.of(differences) if differences else None


def holm(p_values: Sequence[float], level: float = 0.05) -> list[bool]:
    """Which hypotheses are rejected, by Holm's (1979) step-down method. NaN is never rejected."""
    rejected = [False] * len(p_values)
    tested = sorted((p, index) for index, p in enumerate(p_values) if not math.isnan(p))
    for place, (p, index) in enumerate(tested):
        if p > level / (len(tested) - place):
            break
        rejected[index] = True
    return rejected
