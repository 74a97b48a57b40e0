"""`method=adamw`: the unit maps themselves are optimised."""

import torch
from torch import Tensor, nn

from thz_dop.methods.optimisation.estimator import WEIGHT_DECAY, Estimator
from thz_dop.methods.optimisation.unit_maps import from_maps
from thz_dop.problem.interface import Problem
from thz_dop.problem.model import Maps


class Direct(Estimator):
    """u begins at `start`, or else at random, and is clamped to [0, 1] after each step."""

    def __init__(self, problem: Problem, start: Maps | None, weight_decay: float = WEIGHT_DECAY) -> None:
        super().__init__(problem, weight_decay)
        if start:
            u = from_maps(start, problem).clamp(0, 1)
        else:
            u = torch.rand(5, *self.shape, generator=torch.Generator().manual_seed(problem.seed))
        self.u = nn.Parameter(u)

    def forward(self) -> Tensor:
        return self.u

    def update(self, optimizer: torch.optim.Optimizer, total: Tensor, step: int) -> None:
        self.descend(optimizer, total, step)
        self.u.detach().clamp_(0, 1)

    def descend(self, optimizer: torch.optim.Optimizer, total: Tensor, step: int) -> None:
        super().update(optimizer, total, step)
