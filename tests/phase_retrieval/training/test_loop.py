import copy
import math
from dataclasses import replace
from functools import partial

import pytest
import torch

from phase_retrieval.networks.inference import Restorer
from phase_retrieval.networks.unet import UNet
from phase_retrieval.problem.scoring import score
from phase_retrieval.training.examples import Examples, Pairs
from phase_retrieval.training.loop import Recipe, train

CPU = torch.device("cpu")
RECIPE = Recipe(
    partial(UNet, width=4), loss="log_mse", optimiser="adamw", lr=2e-2, epochs=16, batch=2, patch=32, seed=0
)


class Progress:
    def __init__(self, resume=None):
        self.curves, self.states, self.resume = {}, [], resume

    def report(self, step, **metrics):
        self.curves[step] = metrics

    def checkpoint(self, state):
        self.states.append(copy.deepcopy(state))

    def restore(self):
        return self.resume


@pytest.fixture(scope="module")
def splits(image):
    truths = torch.stack([60 + image(seed=seed) / 2 for seed in range(10)])  # clear of clipping
    noisy = truths + 15 * torch.randn(truths.shape, generator=torch.Generator().manual_seed(0))
    return Examples(Pairs(truths[2:], noisy[2:]), Pairs(truths[:2], noisy[:2]))


@pytest.mark.parametrize(
    "changes", [{}, {"optimiser": "sgd", "loss": "mse", "lr": 1.0}, {"optimiser": "muon"}]
)
def test_learns_and_reports_the_psnr_that_inference_gets(changes, splits):
    progress, held_out = Progress(), splits.validation
    trained = train("dnn1", splits, replace(RECIPE, **changes), None, CPU, progress)
    before, after = (
        sum(
            score(restore(x), truth)["psnr"]
            for x, truth in zip(held_out.inputs, held_out.truths, strict=True)
        )
        / 2
        for restore in (torch.clone, Restorer(trained.network, CPU))
    )
    assert after > before + 0.5
    assert trained.val_psnr == pytest.approx(after, abs=0.3)
    assert progress.curves[16]["train_loss"] < progress.curves[1]["train_loss"]


@pytest.mark.parametrize("optimiser", ["adamw", "muon"])
def test_a_resumed_run_ends_with_the_same_weights(optimiser, splits):
    whole, recipe = Progress(), replace(RECIPE, epochs=3, optimiser=optimiser)
    expected = train("dnn1", splits, recipe, None, CPU, whole)
    resumed = Progress(resume=whole.states[0])
    torch.testing.assert_close(
        train("dnn1", splits, recipe, None, CPU, resumed).network.weights,
        expected.network.weights,
        atol=0,
        rtol=0,
    )
    assert list(resumed.curves) == [2, 3]


def test_divergence_stops_training(splits):
    progress = Progress()
    trained = train("dnn1", splits, replace(RECIPE, optimiser="sgd", loss="mse", lr=1e9), None, CPU, progress)
    assert math.isnan(trained.val_psnr)
    assert list(progress.curves) == [1]
