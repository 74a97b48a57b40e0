"""The one training loop, for every network, on random patches of image pairs."""

import math
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from phase_retrieval.networks.design import (
    Design,
    FastNetwork,
    Network,
    Role,
    Weights,
    build,
    forward,
    place,
    runs_in_bfloat16,
)
from phase_retrieval.training.examples import Examples, Pairs, example, random_patches
from phase_retrieval.training.optimisers import Descent, Optimiser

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

    design: Design
    loss: Loss
    optimiser: Optimiser
    lr: float
    epochs: int
    batch: int
    patch: int
    seed: int


@dataclass(frozen=True)
class Trained:
    """The last epoch's network and validation PSNR, which is NaN if training diverged."""

    network: Network
    val_psnr: float


def _errors(module: nn.Module, examples: Tensor, recipe: Recipe, device: torch.device) -> Tensor:
    """The mean squared error of each example."""
    examples = examples.to(device, non_blocking=True)
    # A copy, since a user's network may change its input in place, or need it contiguous.
    inputs, truths = examples[:, :-1].clone(), examples[:, -1:]
    with torch.autocast(device.type, torch.bfloat16, enabled=runs_in_bfloat16(module, device)):
        restored = forward(module, inputs, recipe.design)
    return (restored - truths).square().mean((1, 2, 3))


def _loss(errors: Tensor, loss: Loss) -> Tensor:
    return (errors / LOG_FLOOR).log1p().mean() if loss == "log_mse" else errors.mean()


def _epoch(descent: Descent, pairs: Pairs, recipe: Recipe, epoch: int, device: torch.device) -> float:
    """Its mean loss. It has a random stream of its own, so a resumed run ends with the same weights."""
    rng = np.random.default_rng([recipe.seed, epoch])
    steps = math.ceil(pairs.truths.numel() / (recipe.batch * recipe.patch**2))
    total = torch.zeros((), device=device)
    module = descent.module.train()
    for step in range(steps):
        progress = (epoch * steps + step + 0.5) / (recipe.epochs * steps)
        factor = min(progress / WARM_UP, (1 + math.cos(math.pi * progress)) / 2)
        patches = random_patches(pairs, recipe.batch, recipe.patch, rng)
        loss = _loss(_errors(module, patches, recipe, device), recipe.loss)
        descent.step(loss, recipe.lr * factor)
        total += loss.detach()
    return total.item() / steps


@torch.no_grad()
def _validate(module: nn.Module, pairs: Pairs, recipe: Recipe, device: torch.device) -> tuple[float, float]:
    """The loss and the mean PSNR over whole images, with the same noise at every epoch."""
    rng = np.random.default_rng(0)
    module.eval()
    rows = []
    for index in range(len(pairs.truths)):
        whole, scale = example(pairs, index, np.s_[:, :], rng)
        rows.append((_errors(module, whole[None], recipe, device).item(), scale.item()))
    errors, scales = torch.tensor(rows).T
    psnrs = 10 * torch.log10((255 / scales) ** 2 / errors)
    return _loss(errors, recipe.loss).item(), psnrs.mean().item()


def _weights(module: nn.Module) -> Weights:
    weights = {}
    for key, tensor in module.state_dict().items():
        # Kernels are nearly all of the size, and lose nothing that matters in float16.
        dtype = torch.float16 if isinstance(module, FastNetwork) and tensor.ndim == 4 else tensor.dtype
        weights[key] = tensor.to("cpu", dtype, copy=True).contiguous()
    return weights


def train(
    role: Role,
    examples: Examples,
    recipe: Recipe,
    start: Weights | None,
    device: torch.device,
    ctx: Progress,
    prefix: str = "",
) -> Trained:
    """Train from `start`, or from seeded random weights, with a warm-up and then a cosine decay to zero.

    After every epoch it checkpoints, and reports train_loss, val_loss and val_psnr after the `prefix`.
    """
    torch.manual_seed(recipe.seed)
    module = build(recipe.design, role)
    if start is not None:
        module.load_state_dict(start)
    place(module, device)
    descent = Descent(module, recipe.optimiser)
    done, val_psnr = 0, math.nan
    if (state := ctx.restore()) is not None:
        done, val_psnr = state["done"], state["val_psnr"]
        module.load_state_dict(state["module"])
        descent.restore(state["optimiser"])

    for epoch in range(done, recipe.epochs):
        train_loss = _epoch(descent, examples.training, recipe, epoch, device)
        val_loss, val_psnr = _validate(module, examples.validation, recipe, device)
        curves = {"train_loss": train_loss, "val_loss": val_loss, "val_psnr": val_psnr}
        ctx.report(epoch + 1, **{prefix + name: value for name, value in curves.items()})
        if not math.isfinite(val_psnr):
            val_psnr = math.nan
            break
        state = {"module": module.state_dict(), "optimiser": descent.state()}
        ctx.checkpoint({"done": epoch + 1, "val_psnr": val_psnr, **state})
    return Trained(Network(role, recipe.design, _weights(module)), val_psnr)
