import torch

from phase_retrieval.pipeline import initialisation
from phase_retrieval.pipeline.initialisation import Schedule, initialise
from phase_retrieval.problem.fourier import Magnitudes
from phase_retrieval.problem.measurement import measure
from phase_retrieval.problem.scoring import score

CPU = torch.device("cpu")


def test_recovers_a_noiseless_image_that_is_not_square(image):
    truth = image(24, 36)
    y, _ = measure(truth, alpha=0, seed=0)
    assert score(initialise(y, (24, 36), Schedule(m=20), 0, CPU), truth)["psnr"] > 30


def test_more_starts_never_raise_the_residual(image):
    y, _ = measure(image(), alpha=3, seed=0)
    images = [initialise(y, (32, 32), Schedule(m, 10, 0), 0, CPU) for m in (1, 2, 8, 80)]
    residuals = Magnitudes(y).residual(torch.stack(images))
    assert (residuals.diff() <= 1e-6).all()
    assert residuals[-1] < residuals[0]


def test_batching_does_not_change_the_winner(image, monkeypatch):
    y, _ = measure(image(), alpha=3, seed=0)
    together = initialise(y, (32, 32), Schedule(7, 3, 0), 0, CPU)
    monkeypatch.setattr(initialisation, "CPU_BATCH_PIXELS", 2 * 32 * 32)
    torch.testing.assert_close(
        initialise(y, (32, 32), Schedule(7, 3, 0), 0, CPU), together, atol=0.05, rtol=0
    )
