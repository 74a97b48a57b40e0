from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from thz_dop.problem.interface import Problem
from thz_dop.problem.model import Maps, Sampling, Scan, profiles
from thz_dop.problem.scoring import Scorer


@settings(max_examples=25)
@given(st.tuples(st.integers(2, 120), st.integers(1, 9), st.integers(1, 9)), st.floats(-20, 20))
def test_the_loss_of_any_maps_follows_the_formula(shape, exponent):
    rng, units = np.random.default_rng(shape), 10**exponent
    sampling = Sampling(7000.0 + np.arange(shape[0]), 0.41, 7)
    data = units * (rng.normal(size=shape) + 1j * rng.normal(size=shape))
    limits = [(-units, 5 * units), (6990, 7130), (-0.3, 0.3), (-9, 9)]
    maps = Maps(*(rng.uniform(*limit, shape[1:]) for limit in limits))
    maps.depth[0, 0], maps.width[-1, -1] = 7001, 0
    scorer = Scorer(Problem.of(Scan(data, sampling, 3 * units)), 2 * units, None)
    expected = np.abs(profiles(maps, sampling) - data) ** 2 / 2 / (2 * units) ** 2
    np.testing.assert_allclose(scorer.loss_map(maps), expected.mean(axis=0), rtol=1e-4)
    assert scorer.scores(maps)["loss"] == pytest.approx(expected.mean(), rel=1e-4)


@pytest.mark.parametrize("units", [1, 1e-6])
def test_total_variation_is_the_papers_at_a_peak_of_2000_in_any_units(scan, truth, units):
    terms = [(0.0018, truth.amplitude), (0.016, truth.width), (0.013, truth.depth)]
    terms += [(0.0094, np.cos(truth.phase)), (0.0094, np.sin(truth.phase))]
    expected = sum(
        (weight * scan.max_value) ** 2 * np.abs(np.diff(values, axis=axis)).mean()
        for weight, values in terms
        for axis in (0, 1)
    )
    scaled = replace(scan, data=scan.data * units, max_value=scan.max_value * units)
    scorer = Scorer(Problem.of(scaled, tv=1), 2000 * units, None)
    scores = scorer.scores(truth._replace(amplitude=truth.amplitude * units))
    assert scores["regularized_loss"] - scores["loss"] == pytest.approx(expected / 2000**2, rel=1e-4)


def test_a_profile_comes_back_in_the_scans_units(scan):
    profile = Scorer(Problem.of(scan), 2000, None).profile(3, 5)
    np.testing.assert_allclose(profile, scan.data[:, 3, 5], atol=1e-3)
