"""A configuration's values of a metric, and how well they fix its mean, or its difference from another."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from harness.results.cases import Cases
from harness.results.intervals import Estimate
from harness.results.ranking import statistics

ROUNDING = 1e-12  # relative differences below this are those of floating-point sums

Grid = list[list[float]]  # a row for each seed, and a column for each case


@dataclass(frozen=True)
class Scores:
    by_seed: Mapping[int, float]
    by_case: Mapping[int, Cases] = field(default_factory=dict)  # by seed

    @cached_property
    def cases(self) -> list[tuple[str, int]]:
        """None, unless every seed has scored the same ones."""
        tables = [self.by_case.get(seed, {}) for seed in self.by_seed]
        if tables and all(table.keys() == tables[0].keys() for table in tables):
            return sorted(tables[0])
        return []

    def grid(self, seeds: Sequence[int]) -> Grid:
        return [[self.by_case[seed][case] for case in self.cases] for seed in seeds]


class Variance(NamedTuple):
    """The variance of a mean, with the degrees of freedom of that estimate. There are none from one value."""

    variance: float = 0
    freedom: float = 0

    @classmethod
    def of(cls, values: Sequence[float]) -> "Variance":
        if len(values) < 2:
            return cls()
        spread = statistics(values)["std"]
        return cls(spread * spread / len(values), len(values) - 1)

    def plus(self, other: "Variance") -> "Variance":
        """With the degrees of freedom of Satterthwaite (1946)."""
        total = self.variance + other.variance
        if not (self.variance and other.variance):
            return max(self, other)
        shares = sum((part.variance / total) ** 2 / part.freedom for part in (self, other))
        return Variance(total, 1 / shares)


UNKNOWN = Variance()


@dataclass(frozen=True)
class Evidence:
    """A mean or a difference, with how it scatters over seeds and over cases."""

    mean: float
    seeds: int
    over_seeds: Variance
    cases: int = 0
    over_cases: Variance = UNKNOWN
    overlap: float = 0  # the variance of single scores, which both of those contain

    @property
    def testable(self) -> bool:
        return math.isfinite(self.estimate.error) and math.isfinite(self.mean)

    @cached_property
    def estimate(self) -> Estimate:
        total = self.over_seeds.plus(self.over_cases)
        if not total.freedom:
            return Estimate(self.mean, math.nan, 0)
        variance = max(total.variance - self.overlap, self.over_seeds.variance, self.over_cases.variance)
        return Estimate(self.mean, math.sqrt(variance), total.freedom)

    @property
    def covers(self) -> str:
        seeds = f"{self.seeds} seeds" if self.seeds > 1 else "one seed"
        if not self.cases:
            return seeds
        return f"{seeds} and {self.cases} cases" if self.seeds > 1 else f"{self.cases} cases at one seed"


def level(scores: Scores) -> Evidence:
    """The mean over seeds and cases."""
    grid = scores.grid(list(scores.by_seed)) if scores.cases else []
    return _evidence(list(scores.by_seed.values()), grid)


def difference(one: Scores, other: Scores) -> Evidence:
    """`one` minus `other`: case by case, and seed by seed if the seeds of either are among the other's."""
    same_cases = bool(one.cases) and one.cases == other.cases
    shared = sorted(one.by_seed.keys() & other.by_seed.keys())
    if len(shared) < min(len(one.by_seed), len(other.by_seed)):
        return _with_other_seeds(one, other, same_cases)
    gaps = [_gap(one.by_seed[seed], other.by_seed[seed]) for seed in shared]
    grid = list(map(_gaps, one.grid(shared), other.grid(shared))) if same_cases else []
    return _evidence(gaps, grid)


def _with_other_seeds(one: Scores, other: Scores, same_cases: bool) -> Evidence:
    """Welch's test, and still paired over the cases."""
    ours, theirs = level(one), level(other)
    gap, seeds = _gap(ours.mean, theirs.mean), min(ours.seeds, theirs.seeds)
    over_seeds = ours.over_seeds.plus(theirs.over_seeds) if seeds > 1 else UNKNOWN
    if not same_cases:
        return Evidence(gap, seeds, over_seeds)
    by_case = _gaps(*(_case_means(scores.grid(list(scores.by_seed))) for scores in (one, other)))
    return Evidence(gap, seeds, over_seeds, ours.cases, Variance.of(by_case), ours.overlap + theirs.overlap)


def _evidence(by_seed: Sequence[float], grid: Grid) -> Evidence:
    mean = statistics(by_seed)["mean"] if by_seed else math.nan
    if not grid:
        return Evidence(mean, len(by_seed), Variance.of(by_seed))
    by_case = _case_means(grid)
    overlap = _residual_variance(grid, by_case) / (len(grid) * len(by_case))
    return Evidence(mean, len(by_seed), Variance.of(by_seed), len(by_case), Variance.of(by_case), overlap)


def _residual_variance(grid: Grid, case_means: Sequence[float]) -> float:
    """What is left of a score when its seed's effect and its case's are taken off."""
    if len(grid) < 2:
        return 0
    spreads = [statistics(_gaps(row, case_means))["std"] for row in grid]
    return sum(spread * spread for spread in spreads) / (len(grid) - 1)


def _case_means(grid: Grid) -> list[float]:
    return [sum(column) / len(column) for column in zip(*grid, strict=True)]


def _gap(one: float, other: float) -> float:
    return 0.0 if math.isclose(one, other, rel_tol=ROUNDING) else one - other


def _gaps(ones: Sequence[float], others: Sequence[float]) -> list[float]:
    return list(map(_gap, ones, others))
