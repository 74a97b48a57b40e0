import numpy as np
import pytest

from thz_dop.methods.optimisation.physics import physics_guess
from thz_dop.methods.optimisation.unit_maps import from_maps, to_maps
from thz_dop.problem.model import rmse
from thz_dop.problem.noise import simulate
from thz_dop.problem.scenes import SCENES, true_maps


@pytest.mark.parametrize("scene", SCENES)
@pytest.mark.parametrize("size", [9, 45])
def test_every_scene_fits_the_unit_cube_and_comes_back(scene, size):
    truth = true_maps(scene, size)
    scan = simulate(truth)
    u = from_maps(truth, scan)
    assert u.shape == (5, size, size)
    assert 0 <= u.min() <= u[[0, 1, 3, 4]].max() <= 1
    assert u[2].max() < 1.005  # the brightest pulse may peak between two samples
    np.testing.assert_allclose(to_maps(u, scan.sampling, scan.max_value), truth, rtol=1e-6, atol=1e-6)


def test_the_physics_guess_is_close_and_no_phase_flips(scan, truth):
    errors = rmse(to_maps(from_maps(physics_guess(scan), scan), scan.sampling, scan.max_value), truth)
    assert errors["rmse_depth"] < 0.5
    assert errors["rmse_amplitude"] < 60
    assert errors["rmse_phase"] < 0.15
