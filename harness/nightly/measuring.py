"""Measuring a suite's configurations, and comparing them with a baseline or another version."""

import math
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from harness.nightly.checkouts import Checkout
from harness.nightly.costs import LOOKS, judge_costs
from harness.nightly.findings import UNTIMED, Finding, Readings
from harness.nightly.quality import RERUNS, failures, judge_quality, scatters
from harness.nightly.suite import Benchmark
from harness.task.definition import is_cost

Measured = dict[str, Readings]
Sides = Sequence[tuple[Checkout, Measured]]  # the code that can be run, with what it has given so far


def readings(benchmark: Benchmark, runs: Mapping[Any, Mapping[str, Any]], error: str = "") -> Readings:
    """From each seed's trial. Short trials are repeated to fill half a second; long ones aren't warmed up."""
    seeds = {
        str(seed): {k: run[k] for k in ("outcome", "metrics", "error", "hardware", "threads") if k in run}
        for seed, run in runs.items()
    }
    seconds = min((run["metrics"].get("runtime_s", math.inf) for run in seeds.values()), default=math.inf)
    repeats = 0 if seconds > 3 else min(9, math.ceil(0.5 / max(seconds, 1e-6)))
    declared = {name: asdict(metric) for name, metric in benchmark.metrics.items()}
    return Readings(benchmark.label, benchmark.data, seeds, repeats, error=error, metrics=declared)


def run_seeds(checkout: Checkout, benchmarks: Sequence[Benchmark]) -> Measured:
    answers = {benchmark.key: checkout.sample(benchmark) for benchmark in benchmarks}
    return {
        c.key: readings(c, answers[c.key].get("seeds", {}), answers[c.key].get("error", ""))
        for c in benchmarks
    }


def rerun(benchmarks: Sequence[Benchmark], sides: Sides, trials: int) -> None:
    """Run all seeds again, until at least that many `trials` of each benchmark have been."""
    for benchmark in benchmarks:
        for checkout, measured in sides:
            side = measured[benchmark.key]
            while len(side.reruns) * len(side.seeds) < trials and side.seeds and not any(failures(side)):
                [again] = run_seeds(checkout, [benchmark]).values()
                if failure := next(failures(again), None):
                    side.error = f"when run again, {failure.note}"
                side.reruns.append(
                    {seed: _quality(benchmark, run["metrics"]) for seed, run in again.seeds.items()}
                )


def _quality(benchmark: Benchmark, metrics: Mapping[str, float]) -> dict[str, float]:
    return {name: value for name, value in metrics.items() if not is_cost(name, benchmark.metrics)}


def learn_scatter(benchmarks: Sequence[Benchmark], checkout: Checkout, measured: Measured) -> None:
    """For a baseline: see whether each benchmark repeats, and measure the scatter of those that don't."""
    for trials in RERUNS:
        rerun(benchmarks, [(checkout, measured)], trials)
        benchmarks = [
            benchmark for benchmark in benchmarks if scatters(measured[benchmark.key], benchmark.metrics)
        ]


def take_samples(benchmarks: Sequence[Benchmark], sides: Sides, count: int) -> None:
    """Up to `count` of each, going round the benchmarks, with the versions taking turns to go first."""
    for turn in range(count):
        for benchmark in benchmarks:
            for checkout, measured in sides[:: -1 if turn % 2 else 1]:
                side = measured[benchmark.key]
                if len(side.samples) <= turn and not any(failures(side)):
                    sample = checkout.sample(benchmark, repeats=side.repeats)
                    if "error" in sample:
                        side.error = sample["error"]
                    else:
                        side.samples.append(sample)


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
            repeats = trials and not (
                scatters(before, benchmark.metrics) or scatters(after, benchmark.metrics)
            )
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
        comparisons = sum(
            len(sample["costs"]) for benchmark in benchmarks for sample in new[benchmark.key].samples[:1]
        )
        for benchmark in unclear:
            before, after = old[benchmark.key], new[benchmark.key]
            if difference := _other_circumstances(before.samples + after.samples):
                judged[benchmark.key] = [
                    Finding(benchmark.label, "", "not compared", f"{UNTIMED}: {difference}")
                ]
            else:
                judged[benchmark.key] = list(judge_costs(before, after, benchmark.metrics, comparisons))
        unclear = [
            benchmark
            for benchmark in unclear
            if any(f.verdict == "inconclusive" for f in judged[benchmark.key])
        ]
    for findings in judged.values():
        yield from findings
