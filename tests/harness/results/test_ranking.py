import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.records import ConfigurationRecord
from harness.results.ranking import pareto_front, rank, statistics


def record(key, outcome="finished", **means):
    metrics = {name: {"mean": float(mean)} for name, mean in means.items()}
    return ConfigurationRecord(str(key), str(key), "", "", {}, {}, outcome=outcome, metrics=metrics)


@given(st.lists(st.floats(-1e9, 1e9), min_size=2))
def test_statistics_agree_with_numpy(values):
    expected = {
        "mean": np.mean(values),
        "min": min(values),
        "max": max(values),
        "std": np.std(values, ddof=1),
    }
    assert statistics(values) == pytest.approx(expected, abs=1e-5)


def test_a_non_finite_value_is_never_averaged_away():
    assert all(map(math.isnan, statistics([1, math.nan, 2]).values()))
    assert statistics([1, math.inf])["mean"] == math.inf


@given(st.lists(st.tuples(*[st.integers(0, 4)] * 3), max_size=25), st.integers(1, 3))
def test_the_front_is_what_nothing_dominates(points, count):
    records = [record(n, a=a, b=-b, c=c) for n, (a, b, c) in enumerate(points)]
    objectives = dict(list({"a": "min", "b": "max", "c": "min"}.items())[:count])
    points = [np.array(point[:count]) for point in points]
    expected = {
        str(n) for n, p in enumerate(points) if not any((q <= p).all() and (q < p).any() for q in points)
    }
    assert pareto_front(records, objectives) == expected


def test_no_incomplete_configuration_outranks_a_complete_one():
    records = [
        record(outcome, outcome, psnr=99) for outcome in ("failed", "diverged", "interrupted", "pruned")
    ]
    ranked = rank([*records, record("low", psnr=1), record("high", psnr=2)], {"psnr": "max"})
    assert [r.key for r in ranked] == ["high", "low", "pruned", "interrupted", "diverged", "failed"]


def test_of_those_stopped_early_the_one_that_got_furthest_comes_first():
    stopped = {"step 5": (5, 3), "one seed": (None, 1), "step 15": (15, 3), "two seeds": (None, 2)}
    records = [
        replace(record(key, "pruned", psnr=1), pruned_at=at, seeds=n) for key, (at, n) in stopped.items()
    ]
    assert [r.key for r in rank(records, {"psnr": "max"})] == ["two seeds", "one seed", "step 15", "step 5"]
