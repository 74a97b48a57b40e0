"""Neither the thread count nor the device changes what a method's numerics do."""

import pytest
import torch

from phase_retrieval.methods.best.threads import threads
from phase_retrieval.methods.best.tournament import Tournament, reconstruct
from phase_retrieval.methods.prdeep.descent import Regulariser, descend
from phase_retrieval.networks.inference import Restorer
from phase_retrieval.pipeline.final import finish
from phase_retrieval.pipeline.initialisation import Schedule, initialise
from phase_retrieval.pipeline.iterative import Loop, iterate
from phase_retrieval.problem.measurement import measure

pytestmark = pytest.mark.parametrize("method", ["dir", "prdeep", "best"])


def briefly(method, truth, networks, device):
    y, support, device = measure(truth, 3, 0)[0], tuple(truth.shape), torch.device(device)
    if method == "best":
        winners = reconstruct(y, support, 0, None, networks["prior"], Tournament(effort=0.01), device)
        return list(winners.steps.values())[-1]
    start = initialise(y, support, Schedule(2, 2, 2), 0, device)
    if method == "prdeep":
        return descend(y, start, networks["denoiser"], Regulariser(iterations=1), device)
    iterated = iterate(y, start, networks["dnn1"], Loop(2, 2), device)
    return finish(iterated.image, Restorer(networks["dnn2"], device))


def test_the_thread_count_leaves_no_trace(method, image, shipped):
    images = []
    for count in (1, 2):
        with threads(count):
            images.append(briefly(method, image(192, 192), shipped, "cpu"))
            assert torch.get_num_threads() == count
    torch.testing.assert_close(*images, atol=1e-3, rtol=0)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_agrees_with_the_cpu(method, image, shipped):
    on_cpu, on_gpu = (briefly(method, image(), shipped, device) for device in ("cpu", "cuda"))
    assert torch.dist(on_cpu, on_gpu) < 0.05 * on_cpu.norm()
