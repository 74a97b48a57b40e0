"""What the loop in fit.py optimises. Each of the paper's methods is a subclass."""

import torch
from torch import Tensor, nn

from thz_dop.methods.optimisation.unit_maps import decode
from thz_dop.problem.interface import Problem
from thz_dop.problem.loss import pixel_loss, to_baseband, total_variation
from thz_dop.problem.model import REFERENCE_PEAK, Scan

WEIGHT_DECAY = 0.0015
# Optimisers have absolute tolerances, so they see the loss at the scale of the authors' scans.
LOSS_SCALE = REFERENCE_PEAK**2


class Estimator(nn.Module):
    """Calling it gives its unit maps u (5, NX, NY). By default an iteration is one AdamW step.

    Its losses are divided by the scan's max_value².
    """

    def __init__(self, problem: Problem, weight_decay: float = WEIGHT_DECAY) -> None:
        super().__init__()
        self.baseband = to_baseband(problem, problem.device)
        self.shape = problem.data.shape[1:]
        self.sampling, self.max_value = problem.sampling, problem.max_value
        self.tv, self.device = problem.tv, problem.device
        self.weight_decay = weight_decay

    def pixel_loss(self, u: Tensor, pixels: Tensor | slice = slice(None)) -> Tensor:
        """u (5, ...) → (...). `pixels` says which of the flattened scan's pixels u holds."""
        baseband = self.baseband._replace(h=self.baseband.h[:, pixels])
        return pixel_loss(decode(u.flatten(1), self.sampling), baseband).view(u.shape[1:])

    def penalty(self, u: Tensor) -> Tensor:
        return self.tv * total_variation(decode(u, self.sampling)) if self.tv else u.new_zeros(())

    def optimizer(self, lr: Tensor) -> torch.optim.Optimizer:
        weights = list(self.parameters())
        fused = all(weight.is_floating_point() for weight in weights)  # its kernel takes no complex ones
        return torch.optim.AdamW(weights, lr, betas=(0.87, 0.95), weight_decay=self.weight_decay, fused=fused)

    def watched_loss(self, pixel_loss: Tensor, mean: Tensor) -> Tensor:
        """The data loss that the learning-rate schedule watches."""
        return mean

    def update(self, optimizer: torch.optim.Optimizer, total: Tensor, step: int) -> None:
        """Take iteration `step`, given the regularised loss of the current maps."""
        optimizer.zero_grad()
        (total * LOSS_SCALE).backward()
        optimizer.step()

    def note_loss(self, loss: float) -> None:
        """Called whenever the loop has read the data loss back from the device."""


def network_input(scan: Scan) -> Tensor:
    """The scan's real and imaginary parts (2, NZ, NX, NY), with a root mean square of 1."""
    parts = torch.view_as_real(torch.from_numpy(scan.scaled())).movedim(-1, 0).contiguous()
    powers = torch.stack([plane.square().mean() for plane in parts.unbind(1)])
    return parts.div_(powers.mean().sqrt())
