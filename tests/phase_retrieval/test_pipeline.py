from statistics import fmean

import pytest
import torch

from phase_retrieval.best import Tournament
from phase_retrieval.bundled import SCORED
from phase_retrieval.images import load_truth
from phase_retrieval.initialisation import Schedule
from phase_retrieval.iterative import Loop, iterate
from phase_retrieval.measurement import measure
from phase_retrieval.pipeline import NETWORKS, Problem, Solver, solve
from phase_retrieval.prdeep import Regulariser, noise_variance
from phase_retrieval.scoring import score
from phase_retrieval.threads import threads

CPU = torch.device("cpu")


def test_the_shipped_networks_improve_on_hio(shipped):
    truths = [load_truth(source.path, 96, "resize") for source in SCORED[:4]]
    problems = [Problem(measure(x, 3, seed)[0], (96, 96), seed) for seed, x in enumerate(truths)]
    solutions = solve(problems, Solver("dir", shipped, CPU, Schedule(10, 50, 500), Loop(rounds=30)))
    psnr = {
        title: fmean(score(s.steps[title], x)["psnr"] for s, x in zip(solutions, truths, strict=True))
        for title in solutions[0].steps
    }
    assert not any(solution.counts["kept_hio"] for solution in solutions)
    assert psnr["first DNN-1"] > psnr["HIO"] + 0.5
    assert psnr["DNN-2"] > psnr["last DNN-HIO"] > psnr["HIO"] + 1.5


@pytest.mark.parametrize("method", ["dnn_hio", "dir"])
def test_an_exact_initialisation_is_not_spoilt(method, image, shipped):
    truth = image(24, 36)
    problem = Problem(measure(truth, 0, 0)[0], (24, 36), 0)
    [solution] = solve([problem], Solver(method, shipped, CPU, loop=Loop(rounds=3)))
    assert torch.equal(solution.image, solution.steps["HIO"])
    assert score(solution.image, truth)["psnr"] > 30


def test_prdeep_improves_on_hio(shipped):
    truth = load_truth(SCORED[0].path, 64, "resize")
    solver = Solver("prdeep", shipped, CPU, Schedule(20, 50, 500), regulariser=Regulariser(iterations=50))
    [solution] = solve([Problem(measure(truth, 3, 0)[0], (64, 64), 0)], solver)
    assert score(solution.image, truth)["psnr"] > score(solution.steps["HIO"], truth)["psnr"] + 1


def test_prdeeps_noise_estimate_needs_no_truth():
    noise = torch.randn(128, 128, generator=torch.Generator().manual_seed(0))
    assert noise_variance(50 + 1.5 * noise).item() == pytest.approx(1.5**2, rel=0.05)


def test_the_loop_stops_when_it_settles_or_at_its_cap(image, shipped):
    truth = image()
    identity = shipped["dnn1"] | {"last.weight": torch.zeros(1, 16, 1, 1), "last.bias": torch.zeros(1)}
    assert iterate(measure(truth, 0, 0)[0], truth, identity, Loop(), CPU).value.rounds == 2
    assert iterate(measure(truth, 9, 0)[0], truth, identity, Loop(rounds=3), CPU).value.rounds == 3


def briefly(method, truth, networks, device):
    short = Schedule(2, 2, 2), Loop(2, 2), Regulariser(iterations=1), Tournament(effort=0.01)
    solver = Solver(method, networks, device, *short)
    return solve([Problem(measure(truth, 3, 0)[0], tuple(truth.shape), 0)], solver)[0].image


@pytest.mark.parametrize("method", ["dir", "prdeep", "best"])
def test_the_thread_count_leaves_no_trace(method, image, shipped):
    images = []
    for count in (1, 2):
        with threads(count):
            images.append(briefly(method, image(192, 192), shipped, CPU))
            assert torch.get_num_threads() == count
    torch.testing.assert_close(*images, atol=1e-3, rtol=0)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("method", NETWORKS)
def test_cuda_agrees_with_the_cpu(method, image, shipped):
    on_cpu, on_gpu = (briefly(method, image(), shipped, torch.device(name)) for name in ("cpu", "cuda"))
    assert torch.dist(on_cpu, on_gpu) < 0.05 * on_cpu.norm()
