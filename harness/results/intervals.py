"""Intervals and p-values by Student's t. SciPy is slow to import, so it waits until a test is possible."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from harness.results.ranking import statistics


@cache
def quantile(freedom: float, probability: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(freedom, probability))


@cache
def quantile_of_largest(count: int, freedom: int, probability: float) -> float:
    """Of the largest of `count` standard normal values, over an independent estimate of their spread."""
    if count == 1:
        return quantile(freedom, probability)
    import numpy as np
    from scipy.special import chdtri, ndtr

    spreads = np.sqrt(chdtri(freedom, (np.arange(1000) + 0.5) / 1000) / freedom)  # equally likely ones
    low, high = 0.0, 1000.0
    while high - low > 1e-4:
        middle = (low + high) / 2
        if np.mean(ndtr(middle * spreads) ** count) < probability:
            low = middle
        else:
            high = middle
    return high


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
        from scipy.special import stdtr

        if self.error == 0:
            return float(self.mean == 0)
        return float(2 * stdtr(self.freedom, -abs(self.mean / self.error)))
