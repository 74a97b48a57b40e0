"""Judging run time and memory on a machine that is neither quiet nor constant.

A sample is one fresh process. Its times leave out waiting for a core, and the part spent computing is scaled
by the machine's speed at that moment. Yuen's trimmed t interval on the logarithms, which a stray sample can't
skew, is then widened by how far that scaling may be wrong.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean, geometric_mean, median
from typing import Any

from harness.nightly.findings import Finding, Readings
from harness.records import Verdict
from harness.results.intervals import Estimate
from harness.task.definition import Metric, declaration

LOOKS = (4, 8, 14)  # samples at each look; a further one is taken only while the answer is unclear
FALSE_ALARMS = 0.01  # a night, shared between all looks and comparisons
SMALLEST = 0.05  # the smallest change that is reported. A pass rules out one twice as large
FLOORS = {"s": 0.002, "ms": 2, "MB": 5}
BETWEEN_NIGHTS = 0.01  # what differs from night to night, but not within one
SWITCHING = 0.08  # what sharing a core may cost in cold caches, for the share of time spent waiting for it

Sample = Mapping[str, Any]


def judge_costs(
    old: Readings, new: Readings, declared: Mapping[str, Metric], comparisons: int
) -> Iterator[Finding]:
    for name in new.samples[0]["costs"] if len(new.samples) > 1 and len(old.samples) > 1 else ():
        metric = declaration(name, declared)
        if metric and all(name in sample["costs"] for sample in [*old.samples, *new.samples]):
            yield compare(new.label, name, metric, old.samples, new.samples, comparisons)


def compare(
    case: str, name: str, metric: Metric, old: Sequence[Sample], new: Sequence[Sample], comparisons: int
) -> Finding:
    usual = median(geometric_mean(sample["reference"]) for sample in old)

    def level(samples: Sequence[Sample]) -> Estimate:
        values = []
        for sample in samples:
            share = sample["computing"] if metric.measures == "time" else 0
            scale = 1 - share + share * usual / geometric_mean(sample["reference"])
            values.append(math.log(max(sample["costs"][name] * scale, 1e-9)))
        return Estimate.trimmed(values)

    before, after = level(old), level(new)
    variances = [max(side.error, 0.001) ** 2 for side in (before, after)]
    freedom = sum(variances) ** 2 / (variances[0] ** 2 / before.freedom + variances[1] ** 2 / after.freedom)
    change = Estimate(after.mean - before.mean, math.sqrt(sum(variances)), round(freedom, 1))
    allowance = BETWEEN_NIGHTS + (_drift(old, new) if metric.measures == "time" else 0)
    low, high = change.interval(FALSE_ALARMS / len(LOOKS) / comparisons)
    low, high = low - allowance, high + allowance
    ignored = max(metric.tolerance or 0, FLOORS.get(metric.unit, 0)) / math.exp(before.mean)
    smallest = max(SMALLEST, ignored)
    excused = allowance if len(new) >= LOOKS[-1] else 0  # until then, more samples may show it to be real
    verdict: Verdict = "inconclusive"
    if change.mean > math.log1p(smallest) and low > 0:
        verdict = "regressed"
    elif change.mean < -math.log1p(smallest) and high < 0:
        verdict = "improved"
    elif change.mean - excused < math.log1p(smallest) and change.interval(0.05)[1] < math.log1p(2 * smallest):
        verdict = "pass"
    size, low, high = (math.expm1(min(value, 50)) for value in (change.mean, low, high))
    was, now = math.exp(before.mean), math.exp(after.mean)
    return Finding(case, name, verdict, f"{len(new)} samples", was, now, size, low, high, "%")


def _drift(old: Sequence[Sample], new: Sequence[Sample]) -> float:
    """A task needn't follow the reference workloads: allow for their spread, and a quarter of their drift."""
    drifts = [
        math.log(median(s["reference"][kind] for s in new) / median(s["reference"][kind] for s in old))
        for kind in range(len(old[0]["reference"]))
    ]
    allowance = fmean(s["computing"] for s in new) * (
        (max(drifts) - min(drifts)) / 2 + abs(fmean(drifts)) / 4
    )
    allowance += SWITCHING * abs(median(s["queued"] for s in new) - median(s["queued"] for s in old))
    if any(sample["parallel"] for sample in new):
        allowance += math.log1p(abs(median(s["load"] for s in new) - median(s["load"] for s in old)))
    return float(allowance)
