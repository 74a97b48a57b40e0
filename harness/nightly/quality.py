"""Judging metrics that a seed determines: PSNR, loss, RMSE."""

import math
from collections.abc import Iterator, Mapping
from statistics import fmean

from harness.nightly.findings import Finding, Measurement
from harness.records import Verdict
from harness.results.intervals import Estimate
from harness.task.definition import Metric, declaration

RELATIVE_TOLERANCE = 1e-3  # where a metric declares none


def failures(new: Measurement) -> Iterator[Finding]:
    errors = {
        f"seed {seed}": run.get("error", "") for seed, run in new.seeds.items() if run["outcome"] == "failed"
    }
    for where, error in (errors or ({"it": new.error} if new.error else {})).items():
        yield Finding(
            new.label, "", "broken", f"{where} failed: {error.strip().rpartition(chr(10))[2][:300]}"
        )


def judge_quality(old: Measurement, new: Measurement, declared: Mapping[str, Metric]) -> Iterator[Finding]:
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
    for name in dict.fromkeys(
        name for side in (new, old) for seed in finished for name in side.seeds[seed]["metrics"]
    ):
        metric = declaration(name, declared)
        if metric and metric.measures != "quality":
            continue
        pairs = [
            (old.seeds[seed]["metrics"].get(name, math.nan), new.seeds[seed]["metrics"].get(name, math.nan))
            for seed in finished
        ]
        usable = [(before, after) for before, after in pairs if math.isfinite(before)]
        if not all(math.isfinite(after) for _, after in usable):
            yield Finding(new.label, name, "broken", "it is missing, or no longer finite")
        elif usable:
            yield _compare(new.label, name, metric, usable)
        elif any(math.isfinite(after) for _, after in pairs):
            yield Finding(new.label, name, "new")


def _compare(case: str, name: str, metric: Metric | None, pairs: list[tuple[float, float]]) -> Finding:
    before, after = (fmean(side) for side in zip(*pairs, strict=True))
    change = Estimate.of([new - old for old, new in pairs])
    figures = (before, after, change.mean, *change.interval(), metric.unit if metric else "")
    if metric is None:
        return Finding(case, name, "not compared", "no Metric says which way is better", *figures)
    sign = 1 if metric.best == "min" else -1
    losses = [sign * (new - old) for old, new in pairs]
    allowed = [
        RELATIVE_TOLERANCE * abs(old) + 1e-12 if metric.tolerance is None else metric.tolerance
        for old, _ in pairs
    ]
    worse = sum(loss > tolerance for loss, tolerance in zip(losses, allowed, strict=True))
    better = sum(loss < -tolerance for loss, tolerance in zip(losses, allowed, strict=True))
    verdict: Verdict = "regressed" if worse else "improved" if better else "pass"
    if worse and better:  # as when the random numbers are drawn differently: only the mean can tell
        low, high = Estimate.of(losses).interval()
        verdict = (
            "regressed"
            if low > 0
            else "improved"
            if high < 0
            else "pass"
            if high < fmean(allowed)
            else "inconclusive"
        )
    note = f"{worse} of {len(pairs)} seeds worse, {better} better" if worse or better else ""
    return Finding(case, name, verdict, note, *figures)
