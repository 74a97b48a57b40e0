"""Judging metrics that a seed should determine: PSNR, loss, RMSE.

One that repeats is compared exactly. One that scatters, as on a GPU, is compared by Student's t, with the
scatter that running the same seeds again has shown.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean, variance

from harness.nightly.findings import Finding, Readings
from harness.records import Verdict
from harness.results.intervals import Estimate
from harness.task.definition import Metric

RELATIVE_TOLERANCE = 1e-3  # where a metric declares none
RERUNS = (3, 12)  # trials run again by each further look, which is taken only while the answer is unclear
FALSE_ALARMS = 0.005  # a night, shared between those looks and all comparisons
NEGLIGIBLE = 0.1  # of the tolerance; a metric that scatters less counts as repeating
RULED_OUT = 4  # standard deviations of one trial, by a pass
OUTWEIGHS = 10  # losses this many times the gains are a regression, however few the seeds


@dataclass(frozen=True)
class Runs:
    """One seed's values of one metric."""

    old: list[float]
    new: list[float]

    @property
    def freedom(self) -> int:
        return len(self.old) + len(self.new) - 2

    @property
    def variance(self) -> float:
        squares = sum(variance(side) * (len(side) - 1) for side in (self.old, self.new) if len(side) > 1)
        return squares / max(self.freedom, 1)


def failures(new: Readings) -> Iterator[Finding]:
    errors = {
        f"seed {seed}": run.get("error", "") for seed, run in new.seeds.items() if run["outcome"] == "failed"
    }
    for where, error in (errors or ({"it": new.error} if new.error else {})).items():
        last_line = error.strip().rpartition("\n")[2]
        yield Finding(new.label, "", "broken", f"{where} failed: {last_line[:300]}")


def _tolerance(metric: Metric, value: float) -> float:
    return RELATIVE_TOLERANCE * abs(value) + 1e-12 if metric.tolerance is None else metric.tolerance


def _scatter(metric: Metric, seeds: Sequence[Runs]) -> float:
    """The standard deviation of one trial, or zero if that is negligible."""
    deviation = math.sqrt(fmean(runs.variance for runs in seeds))
    return deviation * (deviation > NEGLIGIBLE * fmean(_tolerance(metric, runs.old[0]) for runs in seeds))


def scatters(readings: Readings, declared: Mapping[str, Metric]) -> bool:
    """Whether any metric that can be judged does."""
    for name, metric in readings.quality_metrics(declared).items():
        values = [readings.values(seed, name) for seed in readings.seeds]
        seeds = [Runs(found, found[:1]) for found in values if found]
        if metric and seeds and _scatter(metric, seeds):
            return True
    return False


def judge_quality(
    old: Readings, new: Readings, declared: Mapping[str, Metric], comparisons: int, same_hardware: bool
) -> Iterator[Finding]:
    """A change is inconclusive until tonight's trials have run again, as they might not repeat."""
    finished = []
    for seed, run in new.seeds.items():
        before = old.seeds.get(seed, {}).get("outcome")
        if run["outcome"] == "diverged" and before != "diverged":
            yield Finding(new.label, "", "broken", f"seed {seed} diverges")
        elif run["outcome"] == "finished" and before in ("diverged", "failed"):
            yield Finding(new.label, "", "improved", f"seed {seed} had {before}, and now finishes")
        elif run["outcome"] == before == "finished":
            finished.append(seed)
    if not old.seeds.keys() & new.seeds.keys():
        yield Finding(new.label, "", "inconclusive", "not comparable: no seed is in the baseline")
    same_hardware = same_hardware and not any(_ran_elsewhere(old, new, seed) for seed in finished)
    tail = FALSE_ALARMS / len(RERUNS) / max(comparisons, 1)
    for name, metric in (new.quality_metrics(declared) | old.quality_metrics(declared)).items():
        seeds = [Runs(old.values(seed, name), new.values(seed, name)) for seed in finished]
        usable = [runs for runs in seeds if runs.old]
        if not all(runs.new for runs in usable):
            yield Finding(new.label, name, "broken", "it is missing, or no longer finite")
        elif usable:
            finding = _compare(Finding(new.label, name, "pass"), metric, usable, tail, same_hardware)
            unconfirmed = finding.verdict in ("regressed", "improved") and not new.reruns
            yield replace(finding, verdict="inconclusive") if unconfirmed else finding
        elif any(runs.new for runs in seeds):
            yield Finding(new.label, name, "new")


def _ran_elsewhere(old: Readings, new: Readings, seed: str) -> bool:
    """Another processor, GPU or number of threads rounds differently. Release 0.2.0 recorded neither."""
    before, now = old.seeds[seed], new.seeds[seed]
    return any(key in before and before[key] != now.get(key) for key in ("hardware", "threads"))


def _compare(
    blank: Finding, metric: Metric | None, seeds: list[Runs], tail: float, same_hardware: bool
) -> Finding:
    before, after = [fmean(runs.old) for runs in seeds], [fmean(runs.new) for runs in seeds]
    changes = [new - old for old, new in zip(before, after, strict=True)]
    low, high = Estimate.of(changes).interval()
    found = replace(
        blank, before=fmean(before), after=fmean(after), change=fmean(changes), low=low, high=high
    )
    if metric is None:
        return replace(found, verdict="not compared", note="no Metric says which way is better")
    found = replace(
        found, unit="points" if metric.unit == "%" else metric.unit
    )  # "%" marks a relative change
    sign = 1 if metric.best == "min" else -1
    allowed = [_tolerance(metric, value) for value in before]
    if deviation := _scatter(metric, seeds):
        loss = _mean_of(seeds, sign * found.change)
        verdict = _by_interval(loss, tail, fmean(allowed), RULED_OUT * deviation)
        low, high = replace(loss, mean=found.change).interval(tail)
        return replace(
            found, verdict=verdict, note=f"a trial scatters by {deviation:.2g}", low=low, high=high
        )
    verdict, note = _seed_by_seed([sign * change for change in changes], allowed, tail, same_hardware)
    return replace(found, verdict=verdict, note=note)


def _mean_of(seeds: Sequence[Runs], mean: float) -> Estimate:
    """Each seed may scatter differently, so the degrees of freedom are Satterthwaite's (1946)."""
    parts = [(runs.variance * (1 / len(runs.old) + 1 / len(runs.new)), runs.freedom) for runs in seeds]
    total = sum(part for part, _ in parts)
    freedom = 1 / sum((part / total) ** 2 / freedom for part, freedom in parts if part)
    return Estimate(mean, math.sqrt(total) / len(seeds), round(freedom, 1))


def _by_interval(loss: Estimate, tail: float, tolerance: float, noise: float = 0) -> Verdict:
    """A pass rules out a change past both the `tolerance` and the `noise`."""
    low, high = loss.interval(tail)
    if low > 0 and loss.mean > tolerance:
        return "regressed"
    if high < 0 and loss.mean < -tolerance:
        return "improved"
    return "pass" if loss.interval(0.05)[1] < max(tolerance, noise) else "inconclusive"


def _seed_by_seed(
    losses: list[float], allowed: list[float], tail: float, same_hardware: bool
) -> tuple[Verdict, str]:
    worse = [loss for loss, tolerance in zip(losses, allowed, strict=True) if loss > tolerance]
    better = [-loss for loss, tolerance in zip(losses, allowed, strict=True) if -loss > tolerance]
    if not (worse or better):
        return "pass", ""
    note = f"{len(worse)} of {len(losses)} seeds worse, {len(better)} better"
    if not same_hardware:  # whose rounding may move each seed either way, and no rerun shows how far
        return _by_interval(Estimate.of(losses), tail, fmean(allowed)), f"{note}, on other hardware"
    if sum(worse) > OUTWEIGHS * sum(better):
        return "regressed", note
    if sum(better) > OUTWEIGHS * sum(worse):
        return "improved", note
    # As when the random numbers are drawn differently: only the mean can tell.
    return _by_interval(Estimate.of(losses), 0.025, fmean(allowed)), note
