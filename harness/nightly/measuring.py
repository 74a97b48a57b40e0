"""Measuring a suite's configurations, and comparing them with a baseline or another version."""

import math
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from harness.nightly.costs import LOOKS, judge_costs
from harness.nightly.findings import Finding, Measurement
from harness.nightly.quality import failures, judge_quality
from harness.nightly.suite import Case
from harness.nightly.versions import Version

Measurements = dict[str, Measurement]


def measurement(case: Case, runs: Mapping[Any, Mapping[str, Any]], error: str = "") -> Measurement:
    """From each seed's trial. Short trials are repeated to fill half a second; long ones aren't warmed up."""
    seeds = {
        str(seed): {k: run[k] for k in ("outcome", "metrics", "error") if k in run}
        for seed, run in runs.items()
    }
    seconds = min((run["metrics"].get("runtime_s", math.inf) for run in seeds.values()), default=math.inf)
    repeats = 0 if seconds > 3 else min(9, math.ceil(0.5 / max(seconds, 1e-6)))
    declared = {name: asdict(metric) for name, metric in case.plan.loaded.task.metrics.items()}
    return Measurement(case.label, case.data, seeds, repeats, error=error, metrics=declared)


def run_seeds(version: Version, cases: Sequence[Case]) -> Measurements:
    answers = {case.key: version.sample(case) for case in cases}
    return {
        c.key: measurement(c, answers[c.key].get("seeds", {}), answers[c.key].get("error", "")) for c in cases
    }


def take_samples(cases: Sequence[Case], sides: Sequence[tuple[Version, Measurements]], count: int) -> None:
    """Up to `count` of each, going round the cases, with the versions taking turns to go first."""
    for turn in range(count):
        for case in cases:
            for version, measured in sides[:: -1 if turn % 2 else 1]:
                side = measured[case.key]
                if len(side.samples) <= turn and not any(failures(side)):
                    sample = version.sample(case, repeats=side.repeats)
                    if "error" in sample:
                        side.error = sample["error"]
                    else:
                        side.samples.append(sample)


def compare(
    cases: Sequence[Case],
    old: Measurements,
    new: Measurements,
    sides: Sequence[tuple[Version, Measurements]],
    same_hardware: bool = True,
) -> list[Finding]:
    """Judge every metric. `sides` are the versions to time: tonight's, and the old one if it can be run."""
    findings, comparable = [], []
    for case in cases:
        if reason := _incomparable(case, old.get(case.key), new[case.key]):
            findings.append(reason)
        else:
            comparable.append(case)
            findings += judge_quality(old[case.key], new[case.key], case.plan.loaded.task.metrics)
            new[case.key].repeats = old[case.key].repeats
    findings += [Finding(gone.label, "", "removed") for key, gone in old.items() if key not in new]
    if same_hardware:
        findings += _compare_costs(comparable, old, new, sides)
    else:
        findings.append(
            Finding("", "", "not compared", "time and memory: the baseline is from other hardware")
        )
    return [*(finding for case in cases for finding in failures(new[case.key])), *findings]


def _incomparable(case: Case, old: Measurement | None, new: Measurement) -> Finding | None:
    if old is None:
        return Finding(case.label, "", "new", "--accept adds it to the baseline")
    if old.data != new.data:
        return Finding(case.label, "", "inconclusive", "not comparable: its input files have changed")
    if not old.seeds:
        return Finding(case.label, "", "inconclusive", f"not comparable: {old.error.strip()[-300:]}")
    return None


def _other_circumstances(samples: Sequence[Mapping[str, Any]]) -> str:
    if len({sample["device"] for sample in samples}) > 1:
        return "another device"
    if len(threads := {sample.get("threads") for sample in samples}) > 1:
        cause = "release 0.2.0 measured them in another way" if None in threads else "other resources"
        return f"{cause}; --accept starts afresh"
    return ""


def _compare_costs(
    cases: Sequence[Case], old: Measurements, new: Measurements, sides: Sequence[tuple[Version, Measurements]]
) -> Iterator[Finding]:
    judged: dict[str, list[Finding]] = {}
    unclear = list(cases)
    for count in LOOKS:
        if unclear:
            print(
                f"Timing {len(unclear)} of {len(cases)} configurations, to {count} samples", file=sys.stderr
            )
        take_samples(unclear, sides, count)
        comparisons = sum(len(sample["costs"]) for case in cases for sample in new[case.key].samples[:1])
        for case in unclear:
            before, after = old[case.key], new[case.key]
            if difference := _other_circumstances(before.samples + after.samples):
                judged[case.key] = [Finding(case.label, "", "not compared", f"time and memory: {difference}")]
            else:
                judged[case.key] = list(
                    judge_costs(before, after, case.plan.loaded.task.metrics, comparisons)
                )
        unclear = [case for case in unclear if any(f.verdict == "inconclusive" for f in judged[case.key])]
    for findings in judged.values():
        yield from findings
