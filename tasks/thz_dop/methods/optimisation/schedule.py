"""The learning-rate schedule."""

import torch
from torch import Tensor, nn

FACTOR, PATIENCE, THRESHOLD, FLOOR = 0.95, 11, 1e-4, 1e-8


class Plateau(nn.Module):
    """Multiplies `lr` by 0.95 after 11 iterations without progress, down to 1e-8.

    It is torch's ReduceLROnPlateau kept in tensors, so that a GPU never waits for the host.
    """

    lr: Tensor
    lowest: Tensor
    stalled: Tensor

    def __init__(self, lr: float) -> None:
        super().__init__()
        self.register_buffer("lr", torch.tensor(lr))
        self.register_buffer("lowest", torch.tensor(torch.inf))
        self.register_buffer("stalled", torch.tensor(0))

    def forward(self, loss: Tensor) -> None:
        improved = loss < self.lowest * (1 - THRESHOLD)
        torch.where(improved, loss.float(), self.lowest, out=self.lowest)
        stalled = torch.where(improved, 0, self.stalled + 1)
        lowered = (self.lr * FACTOR).clamp(min=FLOOR).minimum(self.lr)
        self.lr.copy_(torch.where(stalled == PATIENCE, lowered, self.lr))  # the optimiser holds this tensor
        torch.remainder(stalled, PATIENCE, out=self.stalled)
