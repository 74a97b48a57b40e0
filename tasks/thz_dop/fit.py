"""The one optimisation loop, for every method and device."""

import io
import math
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor, nn

from thz_dop.loss import Objective
from thz_dop.methods import METHODS, Settings
from thz_dop.model import Maps, Real, Scan
from thz_dop.schedule import Plateau
from thz_dop.unit_maps import to_maps

REPORT_EVERY = 5
# bfloat16's rounding adds about 1.5e-6 to the loss, so below this a fit goes on in float32.
PRECISE_BELOW = 1.5e-4


class Evaluation(NamedTuple):
    """Unit maps (5, NX, NY), their loss (NX, NY) and their total variation, on the device."""

    u: Tensor
    pixel_loss: Tensor
    penalty: Tensor


class Estimate(NamedTuple):
    """The maps after `step` iterations, their losses, and the lowest loss of any iteration so far."""

    step: int
    maps: Maps
    pixel_loss: Real
    loss: float
    regularized_loss: float
    best_loss: float


class Fit(nn.Module):
    """Iterate over it for an estimate every fifth iteration, and for the last. A non-finite loss ends it.

    Between those, nothing is read back from the device. `save()` at any estimate and `load()` into a new
    Fit carry on exactly.
    """

    best: Tensor

    def __init__(self, scan: Scan, settings: Settings, device: torch.device | str = "cpu") -> None:
        super().__init__()
        self.settings, self.step = settings, 0
        self.objective = Objective(scan, settings.tv, device)
        self.method = METHODS[settings.method](scan, self.objective, settings)
        self.plateau = Plateau(settings.lr)
        self.register_buffer("best", torch.tensor(torch.inf))
        self.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    @cached_property
    def optimizer(self) -> torch.optim.Optimizer:
        """Made when first needed: torch imports for longer than `best` takes, and `best` needs none."""
        return self.method.optimizer(self.plateau.lr)

    def evaluate(self) -> Evaluation:
        """The forward half of an iteration."""
        u = self.method()
        now = Evaluation(u, self.objective.pixel_loss(u), self.objective.penalty(u))
        self.best = torch.fmin(self.best, now.pixel_loss.detach().mean())
        return now

    def advance(self, now: Evaluation) -> None:
        """The backward half: update the method and the schedule."""
        self.method.update(self.optimizer, now.pixel_loss.mean() + now.penalty, self.step)
        self.plateau(self.method.progress(now.pixel_loss.detach()) + now.penalty.detach())
        self.step += 1

    def __iter__(self) -> Iterator[Estimate]:
        while True:
            now, last = self.evaluate(), self.step == self.settings.steps
            if last or self.step % REPORT_EVERY == 0:
                pixel_loss = now.pixel_loss.detach().cpu().double().numpy()
                loss = now.pixel_loss.mean().item()
                total = loss + now.penalty.item()
                maps = to_maps(now.u, self.objective.sampling, self.objective.max_value)
                yield Estimate(self.step, maps, pixel_loss, loss, total, self.best.item())
                if last or not math.isfinite(total):
                    return
                self.method.precise |= loss < PRECISE_BELOW
            self.advance(now)

    def save(self) -> bytes:
        """The weights, the optimiser's moments, the schedule and the step."""
        buffer = io.BytesIO()
        torch.save((self.step, self.method.precise, self.state_dict(), self.optimizer.state_dict()), buffer)
        return buffer.getvalue()

    def load(self, saved: bytes) -> None:
        """Take up where `save` left off, on this Fit's device."""
        state = torch.load(io.BytesIO(saved), map_location=self.best.device)
        self.step, self.method.precise, weights, moments = state
        self.load_state_dict(weights)
        self.optimizer.load_state_dict(moments)
        self.optimizer.param_groups[0]["lr"] = self.plateau.lr  # loading replaced it with a copy
