"""Comparing tonight with a baseline or another version, and measuring more while that is unclear."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from harness.nightly.costs import LOOKS, judge_costs
from harness.nightly.findings import UNTIMED, Finding, Readings
from harness.nightly.measuring import Measured, Sides, rerun, take_samples
from harness.nightly.quality import RERUNS, failures, judge_quality, scatters
from harness.nightly.suite import Benchmark


def compare(
    benchmarks: Sequence[Benchmark],
    old: Measured,
    new: Measured,
    sides: Sides,
    same_hardware: bool = True,
    timed: bool = True,
) -> list[Finding]:
    """Judge every metric. `sides` are the versions to run: tonight's, and the old one if it can be run."""
    findings, comparable = [], []
    for benchmark in benchmarks:
        if reason := _incomparable(benchmark, old.get(benchmark.key), new[benchmark.key]):
            findings.append(reason)
        else:
            comparable.append(benchmark)
            new[benchmark.key].repeats = old[benchmark.key].repeats
    findings += _compare_quality(comparable, old, new, sides, same_hardware)
    findings += [Finding(gone.label, "", "removed") for key, gone in old.items() if key not in new]
    if timed and same_hardware:
        findings += _compare_costs(comparable, old, new, sides)
    elif timed:
        findings.append(Finding("", "", "not compared", f"{UNTIMED}: the baseline is from other hardware"))
    return [*(finding for benchmark in benchmarks for finding in failures(new[benchmark.key])), *findings]


def _incomparable(benchmark: Benchmark, old: Readings | None, new: Readings) -> Finding | None:
    if old is None:
        return Finding(benchmark.label, "", "new", "--accept adds it to the baseline")
    if old.data != new.data:
        return Finding(benchmark.label, "", "inconclusive", "not comparable: its input files have changed")
    if not old.seeds:
        return Finding(benchmark.label, "", "inconclusive", f"not comparable: {old.error.strip()[-300:]}")
    return None


def _compare_quality(
    benchmarks: Sequence[Benchmark], old: Measured, new: Measured, sides: Sides, same_hardware: bool
) -> list[Finding]:
    comparisons = sum(len(new[benchmark.key].quality_metrics(benchmark.metrics)) for benchmark in benchmarks)
    findings = []
    for benchmark in benchmarks:
        before, after = old[benchmark.key], new[benchmark.key]
        for trials in (0, *RERUNS):
            rerun([benchmark], sides, trials)
            judged = list(judge_quality(before, after, benchmark.metrics, comparisons, same_hardware))
            repeats = trials and not any(scatters(side, benchmark.metrics) for side in (before, after))
            if repeats or not any(found.metric and found.verdict == "inconclusive" for found in judged):
                break
        findings += judged
    return findings


def _other_circumstances(samples: Sequence[Mapping[str, Any]]) -> str:
    if len({sample["device"] for sample in samples}) > 1:
        return "another device"
    if len(threads := {sample.get("threads") for sample in samples}) > 1:
        cause = "release 0.2.0 measured them in another way" if None in threads else "other resources"
        return f"{cause}; --accept starts afresh"
    return ""


def _compare_costs(
    benchmarks: Sequence[Benchmark], old: Measured, new: Measured, sides: Sides
) -> Iterator[Finding]:
    judged: dict[str, list[Finding]] = {}
    unclear = list(benchmarks)
    for count in LOOKS:
        if unclear:
            print(
                f"Timing {len(unclear)} of {len(benchmarks)} configurations, to {count} samples",
                file=sys.stderr,
            )
        take_samples(unclear, sides, count)
        comparisons = sum(len(sample["costs"]) for each in benchmarks for sample in new[each.key].samples[:1])
        for benchmark in unclear:
            before, after = old[benchmark.key], new[benchmark.key]
            if difference := _other_circumstances(before.samples + after.samples):
                judged[benchmark.key] = [
                    Finding(benchmark.label, "", "not compared", f"{UNTIMED}: {difference}")
                ]
            else:
                judged[benchmark.key] = list(judge_costs(before, after, benchmark.metrics, comparisons))
        unclear = [each for each in unclear if any(f.verdict == "inconclusive" for f in judged[each.key])]
    for findings in judged.values():
        yield from findings
