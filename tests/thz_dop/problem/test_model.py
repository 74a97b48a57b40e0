import numpy as np
import pytest
import torch

import thz_plain
from thz_dop.problem.model import Sampling, profiles, rmse


def test_profiles_follow_the_formula(truth):
    sampling = Sampling()
    expected = thz_plain.profiles(*map(torch.tensor, truth), torch.from_numpy(sampling.z), sampling.omega)
    np.testing.assert_allclose(profiles(truth, sampling), torch.complex(*expected).numpy(), atol=1e-6)


def test_rmse_wraps_only_the_phase(truth):
    moved = truth._replace(phase=truth.phase + 2 * np.pi - 0.25, depth=truth.depth + 7)
    expected = {"rmse_amplitude": 0, "rmse_depth": 7, "rmse_width": 0, "rmse_phase": 0.25}
    assert rmse(moved, truth) == pytest.approx(expected)
