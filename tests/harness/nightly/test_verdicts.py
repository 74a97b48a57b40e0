import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import Metric
from harness.nightly.costs import compare
from harness.nightly.findings import Readings, overall
from harness.nightly.quality import failures, judge_quality
from nightly_quality import nights

DECLARED = {"psnr": Metric("max", "dB", 0.05), "rmse": Metric("min"), "found": Metric("max", "%")}
BASE = np.array([20.0, 25.0, 30.0])


def measured(outcomes=("finished",) * 3, hardware="a GPU", **metrics):
    """Of a task that repeats exactly."""
    values = {str(n): {name: each[n] for name, each in metrics.items()} for n in range(len(outcomes))}
    seeds = {
        seed: {"outcome": outcome, "metrics": values[seed], "hardware": hardware}
        for seed, outcome in zip(values, outcomes, strict=True)
    }
    return Readings("case", "data", seeds, reruns=[values])


def judged(old, new):
    return [*failures(new), *judge_quality(old, new, DECLARED, 2, True)]


@pytest.mark.parametrize(
    ("changed", "verdict"),
    [
        ({"psnr": BASE - 0.04}, "pass"),
        ({"psnr": BASE - 0.1}, "regressed"),
        ({"psnr": BASE + 0.1}, "improved"),
        ({"psnr": BASE - [0, 0, 3]}, "regressed"),
        ({"psnr": BASE - [10, 8, -0.1]}, "regressed"),
        ({"psnr": BASE - [0.04, 0, -0.04], "hardware": "another"}, "pass"),
        ({"psnr": BASE - [0.2, 0.1, 0], "hardware": "another"}, "inconclusive"),
        ({"psnr": BASE - [3, 3.1, 2.9], "hardware": "another"}, "regressed"),
        ({"psnr": BASE - [-1, 1, 0]}, "inconclusive"),
        ({"rmse": BASE * 1.02}, "regressed"),
        ({"rmse": BASE * 0.98, "psnr": BASE - 0.1}, "regressed"),
        ({"rmse": BASE * [1, math.nan, 1]}, "broken"),
        ({"outcomes": ["finished", "diverged", "finished"]}, "broken"),
        ({"outcomes": ["finished", "failed", "finished"]}, "broken"),
    ],
)
def test_quality_is_judged_seed_by_seed_in_its_own_direction(changed, verdict):
    same = {"psnr": BASE, "rmse": BASE}
    new = measured(**same | changed)
    assert overall(judged(measured(**same), new)) == verdict


def test_a_lost_metric_is_broken_and_nothing_compared_is_no_pass():
    assert overall(judged(measured(psnr=BASE, rmse=BASE), measured(psnr=BASE))) == "broken"
    assert overall([]) == "inconclusive"


def test_a_metric_in_percent_changes_by_points():
    [finding] = judged(measured(found=BASE), measured(found=BASE - 2))
    assert finding.size() == "-2 points [-2, -2]"


@pytest.mark.parametrize("seeds", [1, 3])
def test_scatter_raises_few_false_alarms_and_hides_no_large_loss(seeds):
    unchanged, trials = nights(600, seeds, loss=0)
    assert unchanged["regressed"] + unchanged["inconclusive"] < 6 and trials < seeds + 1
    assert nights(100, seeds, loss=5)[0]["regressed"] >= 90
    assert nights(300, seeds, loss=0, learnt=False)[0]["regressed"] < 3


def samples(rng, count, seconds, machine=1.0, computing=1.0, noise=0.01, **more):
    slowed = 1 - computing + computing * machine
    times = seconds * slowed * rng.lognormal(0, noise, count)
    common = {
        "reference": [machine, machine],
        "computing": computing,
        "parallel": False,
        "load": 0,
        "queued": 0,
    } | more
    return [{"costs": {"t": value}, **common} for value in times]


def verdict(old, new):
    return compare("case", "t", Metric("min", "s"), old, new, 10).verdict


@given(st.integers(0, 10_000), st.floats(0.8, 1.2), st.floats(0, 1))
def test_a_slower_machine_is_no_regression_and_a_faster_one_hides_none(seed, machine, computing):
    rng = np.random.default_rng(seed)
    old = samples(rng, 8, 1, computing=computing)
    assert verdict(old, samples(rng, 4, 1, machine, computing)) == "pass"
    assert verdict(old, samples(rng, 14, 1.1, machine, computing)) == "regressed"
    assert verdict(old, samples(rng, 14, 0.8, machine, computing)) == "improved"


def test_noise_and_unmeasured_contention_are_inconclusive_and_tiny_times_pass():
    rng = np.random.default_rng(0)
    noisy = [verdict(samples(rng, 8, 1, noise=0.3), samples(rng, 4, 1.1, noise=0.3)) for _ in range(200)]
    assert noisy.count("inconclusive") > 180
    assert verdict(samples(rng, 8, 1), samples(rng, 8, 1.4, parallel=True, load=1)) == "inconclusive"
    assert verdict(samples(rng, 8, 1e-4), samples(rng, 4, 2e-4)) == "pass"


def test_the_cost_of_sharing_a_core_is_no_regression():
    rng = np.random.default_rng(0)
    assert verdict(samples(rng, 8, 1), samples(rng, 14, 1.06, queued=0.75)) == "pass"


def test_a_slowdown_that_the_allowance_might_explain_gets_more_samples():
    rng = np.random.default_rng(0)
    old, new = samples(rng, 8, 1), samples(rng, 14, 1.07, queued=0.35)
    assert [verdict(old, new[:count]) for count in (4, 14)] == ["inconclusive", "regressed"]


def test_a_stray_sample_changes_no_verdict():
    rng = np.random.default_rng(0)
    old, stray = samples(rng, 8, 1), samples(rng, 1, 1.6)
    assert verdict(old, samples(rng, 7, 1) + stray) == "pass"
    assert verdict(old, samples(rng, 7, 1.1) + stray) == "regressed"
