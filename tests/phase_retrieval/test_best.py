from statistics import fmean

import pytest
import torch

from phase_retrieval.annealing import anneal
from phase_retrieval.best import Tournament, best
from phase_retrieval.bundled import SCORED
from phase_retrieval.candidates import align
from phase_retrieval.images import load_truth
from phase_retrieval.initialisation import Schedule
from phase_retrieval.measurement import measure
from phase_retrieval.pipeline import Problem, Solver, solve
from phase_retrieval.scoring import score

CPU = torch.device("cpu")


@pytest.fixture
def reconstruct(shipped):
    def run(truth, alpha, effort):
        y = measure(truth, alpha, 0)[0]
        found = best(y, tuple(truth.shape), 0, None, shipped["prior"], Tournament(effort), CPU)
        return list(found.value.steps.values())[-1]

    return run


def test_it_beats_the_papers_method(shipped):
    truths = [load_truth(source.path, 96, "resize") for source in SCORED[:3]]
    problems = [Problem(measure(x, 3, seed)[0], (96, 96), seed) for seed, x in enumerate(truths)]

    def psnr(method):
        solver = Solver(method, shipped, CPU, Schedule(10, 50, 500))
        return fmean(score(s.image, x)["psnr"] for s, x in zip(solve(problems, solver), truths, strict=True))

    assert psnr("best") > psnr("dir") + 2


def test_clean_data_give_a_nearly_exact_image(reconstruct):
    truth = load_truth(SCORED[0].path, 64, "resize")
    assert score(reconstruct(truth, 0, 0.3), truth)["psnr"] > 50


def test_an_object_in_a_loose_support_comes_back_sharp(reconstruct):
    truth = torch.nn.functional.pad(load_truth(SCORED[0].path, 44, "resize"), (10, 10, 10, 10))
    assert score(align(reconstruct(truth, 1, 0.3), truth), truth)["psnr"] > 35


@pytest.mark.parametrize(("alpha", "sides"), [(30, [25, 50, 100]), (0.03, [25, 25, 50, 50, 100])])
def test_a_coarse_scale_runs_again_if_noise_does_not_explain_its_misfit(
    alpha, sides, reconstruct, monkeypatch
):
    runs = []

    def noted(scale, *rest):
        runs.append(scale.shape[0])
        return anneal(scale, *rest)

    monkeypatch.setattr("phase_retrieval.best.anneal", noted)
    reconstruct(load_truth(SCORED[0].path, 100, "resize"), alpha, 0.05)
    assert runs == sides


@pytest.mark.parametrize("alpha", [0, 3, 1e6])
@pytest.mark.parametrize("shape", [(2, 2), (3, 70), (50, 51)])
def test_flat_and_tiny_images_and_pure_noise_give_finite_images(shape, alpha, reconstruct):
    result = reconstruct(torch.full(shape, 100.0), alpha, 0.02)
    assert result.shape == shape and result.isfinite().all() and result.min() >= 0
