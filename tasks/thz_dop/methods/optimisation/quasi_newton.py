"""`method=lbfgs`: the unit maps themselves are optimised, by L-BFGS with a strong Wolfe search."""

import torch
from torch import Tensor

from thz_dop.methods.optimisation.direct import Direct
from thz_dop.methods.optimisation.estimator import LOSS_SCALE


class QuasiNewton(Direct):
    """Its decisions are made on the host, so on a GPU it waits."""

    def optimizer(self, lr: Tensor) -> torch.optim.Optimizer:
        return torch.optim.LBFGS(
            [self.u], lr, max_iter=10, max_eval=12, history_size=20, line_search_fn="strong_wolfe"
        )

    def descend(self, optimizer: torch.optim.Optimizer, total: Tensor, step: int) -> None:
        def closure() -> float:
            optimizer.zero_grad()
            value = (self.pixel_loss(self.u).mean() + self.penalty(self.u)) * LOSS_SCALE
            value.backward()
            if not value.isfinite():
                raise FloatingPointError
            return value.item()

        try:
            optimizer.step(closure)
        except FloatingPointError:  # the line search can't bracket a non-finite loss: it has diverged
            self.u.detach().fill_(torch.nan)
