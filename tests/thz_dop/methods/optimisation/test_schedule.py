import numpy as np
import pytest
import torch

from thz_dop.methods.optimisation.schedule import Plateau


@pytest.mark.parametrize("lr", [0.01, 1.2e-8])
def test_it_is_torchs_plateau_schedule(lr):
    optimizer = torch.optim.SGD([torch.zeros(1)], lr)
    stock = torch.optim.lr_scheduler.ReduceLROnPlateau(
        optimizer, factor=0.95, patience=10, min_lr=1e-8, eps=0
    )
    plateau = Plateau(lr)
    for loss in np.random.default_rng(0).random(300) + np.linspace(2, 1, 300):
        stock.step(loss)
        plateau(torch.tensor(loss))
        assert plateau.lr.item() == pytest.approx(optimizer.param_groups[0]["lr"], rel=1e-5, abs=0)
    assert plateau.lr < 0.9 * lr
