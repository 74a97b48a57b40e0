"""Simulated nights of a task that scatters, judged by the product's own code: false alarms and detection.

Usage: nightly_quality.py [NIGHTS]
"""

import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from harness import Metric
from harness.nightly import measuring
from harness.nightly.comparing import compare
from harness.nightly.findings import overall

NOISES: dict[str, Callable[[np.random.Generator, int], float]] = {  # each with a mean variance of 1
    "normal": lambda rng, seed: rng.normal(),
    "heavy-tailed": lambda rng, seed: rng.standard_t(3) / 3**0.5,
    "in one seed of three": lambda rng, seed: rng.normal() * 3**0.5 * (seed % 3 == 0),
}


@dataclass
class Simulated:
    """Stands for a checkout. The first metric is `loss` standard deviations worse than usual."""

    rng: np.random.Generator
    seeds: int
    noise: str
    loss: float = 0
    trials: int = 0

    def sample(self, benchmark: Any) -> dict[str, Any]:
        runs = {}
        for seed in range(self.seeds):
            values = {name: 25 + 3 * seed + NOISES[self.noise](self.rng, seed) for name in benchmark.metrics}
            values["psnr 0"] -= self.loss
            runs[seed] = {"outcome": "finished", "metrics": values}
        self.trials += self.seeds
        return {"seeds": runs}


def nights(
    count: int, seeds: int, loss: float, metrics: int = 1, noise: str = "normal", learnt: bool = True
) -> tuple[Counter[str], float]:
    """The verdicts, and a night's mean trials. Each has its own baseline, `learnt` or of one run."""
    rng, verdicts, trials = np.random.default_rng(0), Counter[str](), 0
    declared = {f"psnr {number}": Metric("max", "dB", 0.01) for number in range(metrics)}
    suite: Any = [SimpleNamespace(key="key", label="label", data="data", metrics=declared)]
    for _ in range(count):
        then: Any = Simulated(rng, seeds, noise)
        now: Any = Simulated(rng, seeds, noise, loss)
        old, new = measuring.run_seeds(then, suite), measuring.run_seeds(now, suite)
        if learnt:
            measuring.learn_scatter(suite, then, old)
        verdicts[overall(compare(suite, old, new, [(now, new)], timed=False))] += 1
        trials += now.trials
    return verdicts, trials / count


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 2000
    rows: list[dict[str, Any]] = [
        {"seeds": seeds, **more}
        for more in ({}, {"metrics": 10}, {"noise": "heavy-tailed"}, {"learnt": False})
        for seeds in (1, 3)
    ]
    for row in [*rows, {"seeds": 3, "noise": "in one seed of three"}]:
        (same, trials), (worse, _) = nights(count, loss=0, **row), nights(count, loss=5, **row)
        print(
            f"{row!s:<48} unchanged: {same['regressed'] / count:.2%} regressed, "
            f"{same['inconclusive'] / count:.2%} inconclusive, {trials:.1f} trials; "
            f"5 deviations worse: {worse['regressed'] / count:.1%} regressed",
            flush=True,
        )
