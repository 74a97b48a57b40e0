import pytest
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from phase_retrieval.problem.scoring import score


def test_is_scikit_images_after_clipping(image):
    truth, estimate = image(), image() * 1.4 - 40
    clipped = estimate.clamp(0, 255).double().numpy()
    options = {"gaussian_weights": True, "sigma": 1.5, "use_sample_covariance": False}
    scores, exact = score(estimate, truth), truth.double().numpy()
    assert scores["psnr"] == pytest.approx(peak_signal_noise_ratio(exact, clipped, data_range=255))
    assert scores["ssim"] == pytest.approx(structural_similarity(exact, clipped, data_range=255, **options))


def test_forgives_a_rotation_but_not_a_mirror_image(image):
    truth = image()
    assert score((truth + 2).flip(0, 1), truth)["rmse"] == pytest.approx(2)
    assert score((truth + 2).flip(0), truth)["rmse"] > 20
