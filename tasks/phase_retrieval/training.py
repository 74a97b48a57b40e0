"""The one training loop, for every network, on random patches of image pairs."""

import math
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from phase_retrieval.network import DESIGNS, Weights, has_bfloat16, level
from phase_retrieval.optimisers import Descent, Optimiser

Loss = Literal["log_mse", "mse"]
LOG_FLOOR = 1e-3  # keeps flat patches, whose error can near zero, from dominating log_mse
WARM_UP = 0.03  # share of the steps over which the learning rate rises


class Progress(Protocol):
    """Where a training run sends its curves and keeps its checkpoint."""

    def report(self, step: int, **metrics: float) -> None: ...
    def checkpoint(self, state: Any) -> None: ...
    def restore(self) -> Any: ...


@dataclass(frozen=True)
class Recipe:
    """An epoch draws as many pixels, in patches, as the training pairs hold.

    `mse` is the paper's loss. `log_mse` takes each patch's logarithm first, as mean PSNR does, so that the
    pairs on which HIO failed, and which no network can mend, don't drown out the rest.
    """

    width: int
    loss: Loss
    optimiser: Optimiser
    lr: float
    epochs: int
    batch: int
    patch: int
    seed: int


@dataclass(frozen=True)
class Noise:
    """Gaussian noise whose deviation, in 0–255 units, is uniform between two bounds, or its logarithm is."""

    low: float
    high: float
    log: bool = False

    def deviation(self, rng: np.random.Generator) -> float:
        if self.log:
            return math.exp(rng.uniform(math.log(self.low), math.log(self.high)))
        return rng.uniform(self.low, self.high)


@dataclass(frozen=True)
class Pairs:
    """(count, h, w) images in 0–255 units. The inputs are as many images, or noise to add to the truths."""

    truths: Tensor
    inputs: Tensor | Noise


@dataclass(frozen=True)
class Trained:
    """The last epoch's weights and validation PSNR, which is NaN if training diverged."""

    weights: Weights
    val_psnr: float


def _example(
    pairs: Pairs, index: int, window: tuple[slice, slice], rng: np.random.Generator
) -> tuple[Tensor, Tensor]:
    """Part of a pair as the network sees it, (input channels + truth, h, w), and the level that scaled it."""
    truth = pairs.truths[index][window]
    if isinstance(pairs.inputs, Tensor):
        scale = level(pairs.inputs[index])
        return torch.stack([pairs.inputs[index][window], truth]) / scale - 1, scale
    sigma = pairs.inputs.deviation(rng)
    noisy = truth + sigma * torch.from_numpy(rng.standard_normal(truth.shape, dtype=np.float32))
    scale = (level(pairs.truths[index]) ** 2 + sigma**2).sqrt()
    return torch.stack([noisy / scale - 1, (sigma / scale).expand_as(truth), truth / scale - 1]), scale


def _batch(pairs: Pairs, recipe: Recipe, rng: np.random.Generator) -> Tensor:
    """Random patches, each in one of its eight orientations."""
    patches = []
    for index in rng.integers(len(pairs.truths), size=recipe.batch):
        top, left = (rng.integers(side - recipe.patch + 1) for side in pairs.truths.shape[1:])
        patch, _ = _example(pairs, index, np.s_[top : top + recipe.patch, left : left + recipe.patch], rng)
        patches.append((patch.mT if rng.integers(2) else patch).rot90(int(rng.integers(4)), (1, 2)))
    return torch.stack(patches)


def _errors(unet: nn.Module, examples: Tensor, device: torch.device) -> Tensor:
    """The mean squared error of each example."""
    examples = examples.to(device, non_blocking=True)
    with torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device)):
        restored: Tensor = unet(examples[:, :-1])
    return (restored - examples[:, -1:]).square().mean((1, 2, 3))


def _loss(errors: Tensor, loss: Loss) -> Tensor:
    return (errors / LOG_FLOOR).log1p().mean() if loss == "log_mse" else errors.mean()


@torch.no_grad()
def _validate(unet: nn.Module, pairs: Pairs, loss: Loss, device: torch.device) -> tuple[float, float]:
    """The loss and the mean PSNR over whole images, with the same noise at every epoch."""
    rng = np.random.default_rng(0)
    examples = (_example(pairs, index, np.s_[:, :], rng) for index in range(len(pairs.truths)))
    errors, scales = torch.tensor([(_errors(unet, x[None], device).item(), s.item()) for x, s in examples]).T
    return _loss(errors, loss).item(), (10 * torch.log10((255 / scales) ** 2 / errors)).mean().item()


def train(
    name: str,
    pairs: Pairs,
    validation: Pairs,
    recipe: Recipe,
    start: Weights | None,
    device: torch.device,
    ctx: Progress,
) -> Trained:
    """Train from `start`, or from seeded random weights, with a warm-up and then a cosine decay to zero.

    Reports NAME/train_loss, NAME/val_loss and NAME/val_psnr, and checkpoints, after every epoch. Each
    epoch has a random stream of its own, so a resumed run ends with the same weights.
    """
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(recipe.seed)
        unet = DESIGNS[name](recipe.width)
    if start is not None:
        unet.load_state_dict(start)
    unet.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    descent = Descent(unet, recipe.optimiser)
    done, val_psnr = 0, math.nan
    if (state := ctx.restore()) is not None:
        done, val_psnr = state["done"], state["val_psnr"]
        unet.load_state_dict(state["unet"])
        descent.restore(state["optimiser"])

    steps = math.ceil(pairs.truths.numel() / (recipe.batch * recipe.patch**2))
    for epoch in range(done, recipe.epochs):
        rng = np.random.default_rng([recipe.seed, epoch])
        total = torch.zeros((), device=device)
        unet.train()
        for step in range(steps):
            progress = (epoch * steps + step + 0.5) / (recipe.epochs * steps)
            factor = min(progress / WARM_UP, (1 + math.cos(math.pi * progress)) / 2)
            loss = _loss(_errors(unet, _batch(pairs, recipe, rng), device), recipe.loss)
            descent.step(loss, recipe.lr * factor)
            total += loss.detach()
        val_loss, val_psnr = _validate(unet.eval(), validation, recipe.loss, device)
        curves = {"train_loss": total.item() / steps, "val_loss": val_loss, "val_psnr": val_psnr}
        ctx.report(epoch + 1, **{f"{name}/{key}": value for key, value in curves.items()})
        if not math.isfinite(val_psnr):
            val_psnr = math.nan
            break
        state = {"unet": unet.state_dict(), "optimiser": descent.state()}
        ctx.checkpoint({"done": epoch + 1, "val_psnr": val_psnr, **state})

    # Kernels are nearly all of the size, and lose nothing that matters in float16.
    weights = {key: x.half() if x.ndim == 4 else x for key, x in unet.state_dict().items()}
    return Trained({key: x.cpu().contiguous() for key, x in weights.items()}, val_psnr)
