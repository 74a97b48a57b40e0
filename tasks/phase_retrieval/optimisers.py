"""The optimisers that train the networks."""

from typing import Any, Literal

import torch
from torch import Tensor, nn

Optimiser = Literal["adamw", "sgd", "muon"]


def _matrix(kernel: Tensor) -> Tensor:
    """A channels-last kernel as a matrix that shares its memory."""
    return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)


class Descent:
    """Muon (Jordan et al., 2024) takes the inner kernels, as matrices, and leaves the rest to AdamW."""

    def __init__(self, unet: nn.Module, optimiser: Optimiser) -> None:
        self.unet = unet
        self.inner: list[nn.Parameter] = []
        rest: list[nn.Parameter] = []
        for name, parameter in unet.named_parameters():
            inner = optimiser == "muon" and parameter.ndim == 4 and not name.startswith(("first.0", "last"))
            (self.inner if inner else rest).append(parameter)
        self.matrices = [_matrix(kernel.detach()) for kernel in self.inner]
        self.parts: list[torch.optim.Optimizer] = [
            torch.optim.SGD(rest, momentum=0.9)
            if optimiser == "sgd"
            else torch.optim.AdamW(rest, betas=(0.9, 0.99), fused=True)
        ]
        if self.matrices:
            self.parts.append(torch.optim.Muon(self.matrices, adjust_lr_fn="match_rms_adamw"))

    def step(self, loss: Tensor, lr: float) -> None:
        self.unet.zero_grad()
        loss.backward()
        for matrix, kernel in zip(self.matrices, self.inner, strict=True):
            assert kernel.grad is not None
            matrix.grad = _matrix(kernel.grad)
        for part in self.parts:
            part.param_groups[0]["lr"] = lr
            part.step()

    def state(self) -> list[dict[str, Any]]:
        return [part.state_dict() for part in self.parts]

    def restore(self, state: list[dict[str, Any]]) -> None:
        for part, saved in zip(self.parts, state, strict=True):
            part.load_state_dict(saved)
