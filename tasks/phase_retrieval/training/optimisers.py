"""The optimisers that train the networks."""

from typing import Any, Literal

import torch
from torch import Tensor, nn

Optimiser = Literal["adamw", "sgd", "muon"]


def _matrix(kernel: Tensor) -> Tensor:
    """A plain or channels-last kernel as a matrix that shares its memory."""
    in_memory_order = kernel if kernel.is_contiguous() else kernel.permute(0, 2, 3, 1)
    return in_memory_order.view(len(kernel), -1)


class Descent:
    """Muon (Jordan et al., 2024) takes the inner kernels, as matrices, and leaves the rest to AdamW."""

    def __init__(self, module: nn.Module, optimiser: Optimiser) -> None:
        self.module = module
        kernels = [parameter for parameter in module.parameters() if parameter.ndim == 4]
        self.inner = kernels[1:-1] if optimiser == "muon" else []
        taken = set(self.inner)
        rest = [parameter for parameter in module.parameters() if parameter not in taken]
        self.matrices = [_matrix(kernel.detach()) for kernel in self.inner]
        self.parts: list[torch.optim.Optimizer] = [
            torch.optim.SGD(rest, momentum=0.9)
            if optimiser == "sgd"
            else torch.optim.AdamW(rest, betas=(0.9, 0.99), fused=True)
        ]
        if self.matrices:
            self.parts.append(torch.optim.Muon(self.matrices, adjust_lr_fn="match_rms_adamw"))

    def step(self, loss: Tensor, lr: float) -> None:
        self.module.zero_grad()
        loss.backward()
        for matrix, kernel in zip(self.matrices, self.inner, strict=True):
            matrix.grad = None if kernel.grad is None else _matrix(kernel.grad)
        for part in self.parts:
            part.param_groups[0]["lr"] = lr
            part.step()

    def state(self) -> list[dict[str, Any]]:
        return [part.state_dict() for part in self.parts]

    def restore(self, state: list[dict[str, Any]]) -> None:
        for part, saved in zip(self.parts, state, strict=True):
            part.load_state_dict(saved)
