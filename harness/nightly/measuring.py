"""Running a suite's configurations: for their quality, for its scatter, and for their costs."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from harness.nightly.checkouts import Checkout
from harness.nightly.findings import Readings
from harness.nightly.quality import RERUNS, failures, scatters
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
    measured = {}
    for benchmark in benchmarks:
        answer = checkout.sample(benchmark)
        measured[benchmark.key] = readings(benchmark, answer.get("seeds", {}), answer.get("error", ""))
    return measured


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
        benchmarks = [each for each in benchmarks if scatters(measured[each.key], each.metrics)]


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
