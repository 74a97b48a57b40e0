import pytest
import torch

from phase_retrieval.files.bundled import SCORED
from phase_retrieval.files.images import load_truth
from phase_retrieval.methods.best import tournament
from phase_retrieval.methods.best.annealing import anneal
from phase_retrieval.methods.best.candidates import align
from phase_retrieval.problem.measurement import measure
from phase_retrieval.problem.scoring import score

CPU = torch.device("cpu")


@pytest.fixture
def reconstruct(shipped):
    def run(truth, alpha, effort):
        y = measure(truth, alpha, 0)[0]
        found = tournament.reconstruct(
            y, truth.shape, 0, None, shipped["prior"], tournament.Tournament(effort), CPU
        )
        return list(found.steps.values())[-1]

    return run


def test_clean_data_give_a_nearly_exact_image(reconstruct):
    truth = load_truth(SCORED[0].path, 64, "resize")
    assert score(reconstruct(truth, 0, 0.3), truth)["psnr"] > 50


def test_an_object_in_a_loose_support_comes_back_sharp(reconstruct):
    truth = torch.nn.functional.pad(load_truth(SCORED[0].path, 44, "resize"), (10, 10, 10, 10))
    assert score(align(reconstruct(truth, 1, 0.3), truth), truth)["psnr"] > 35


@pytest.mark.parametrize(("alpha", "sides"), [(30, [25, 50, 100]), (0.03, [25, 25, 50, 50, 100])])
def test_a_coarse_resolution_runs_again_if_noise_does_not_explain_its_misfit(
    alpha, sides, reconstruct, monkeypatch
):
    runs = []

    def noted(resolution, *rest):
        runs.append(resolution.shape[0])
        return anneal(resolution, *rest)

    monkeypatch.setattr(tournament, "anneal", noted)
    reconstruct(load_truth(SCORED[0].path, 100, "resize"), alpha, 0.05)
    assert runs == sides


@pytest.mark.parametrize("alpha", [0, 3, 1e6])
@pytest.mark.parametrize("shape", [(2, 2), (3, 70), (50, 51)])
def test_flat_and_tiny_images_and_pure_noise_give_finite_images(shape, alpha, reconstruct):
    result = reconstruct(torch.full(shape, 100.0), alpha, 0.02)
    assert result.shape == shape and result.isfinite().all() and result.min() >= 0
