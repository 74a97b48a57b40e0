"""`method=ppae`: u = encoder(profile), pixel by pixel."""

import numpy as np
import torch
from torch import Tensor

from thz_dop.methods.optimisation.estimator import WEIGHT_DECAY, Estimator, network_input
from thz_dop.networks.autoencoder import Encoder
from thz_dop.networks.initialisation import initialised
from thz_dop.problem.interface import Problem

BATCH = 4096


class PerPixel(Estimator):
    """An iteration is an epoch over 80% of the pixels, and the other 20% drive the schedule.

    Total variation ties a batch to its neighbours' latest estimates.
    """

    profiles: Tensor
    held_out: Tensor

    def __init__(self, problem: Problem, weight_decay: float = WEIGHT_DECAY) -> None:
        super().__init__(problem, weight_decay)
        self.seed = problem.seed
        self.network = initialised(Encoder(len(problem.data)), self.seed)
        profiles = network_input(problem).flatten(2).movedim(-1, 0).contiguous()
        order = np.random.default_rng(self.seed).permutation(len(profiles))
        fifth = len(order) // 5
        self.trained = order[fifth:]
        self.register_buffer("profiles", profiles, persistent=False)
        self.register_buffer("held_out", torch.from_numpy(order[: max(1, fifth)]), persistent=False)

    @torch.no_grad()
    def forward(self) -> Tensor:
        self.network.eval()
        self.latest = torch.cat([self.network(batch) for batch in self.profiles.split(BATCH)], dim=1)
        return self.latest.view(5, *self.shape)

    def watched_loss(self, pixel_loss: Tensor, mean: Tensor) -> Tensor:
        return pixel_loss.flatten()[self.held_out].mean()

    def update(self, optimizer: torch.optim.Optimizer, total: Tensor, step: int) -> None:
        self.network.train()
        order = np.random.default_rng([self.seed, step]).permutation(self.trained)
        for pixels in torch.from_numpy(order).to(self.device).split(BATCH):
            u = self.network(self.profiles[pixels])
            self.latest = self.latest.detach().index_copy(1, pixels, u)
            # The penalty is a mean over all pixels and the loss over this batch; weigh them alike.
            penalty = self.penalty(self.latest.view(5, *self.shape)) * len(self.profiles) / len(pixels)
            super().update(optimizer, self.pixel_loss(u, pixels).mean() + penalty, step)
