"""The one optimisation loop, for every estimator and device."""

import io
import math
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import torch
from torch import Tensor, nn

from thz_dop.methods.optimisation.estimator import Estimator
from thz_dop.methods.optimisation.schedule import Plateau
from thz_dop.methods.optimisation.unit_maps import to_maps
from thz_dop.problem.interface import Step
from thz_dop.problem.model import Maps
from thz_dop.problem.progress import CheckpointTimer

if TYPE_CHECKING:
    from harness import Context

REPORT_EVERY = 5


class Evaluation(NamedTuple):
    """Unit maps (5, NX, NY), their loss (NX, NY), its mean and their total variation, on the device."""

    u: Tensor
    pixel_loss: Tensor
    loss: Tensor
    penalty: Tensor


class Fit(nn.Module):
    """An estimator with its optimiser and schedule, and the unit maps of its lowest loss so far."""

    lowest_loss: Tensor
    lowest_u: Tensor

    def __init__(self, estimator: Estimator, lr: float, iterations: int) -> None:
        super().__init__()
        self.estimator, self.iterations = estimator, iterations
        self.plateau = Plateau(lr)
        self.step = 0
        self.register_buffer("lowest_loss", torch.tensor(torch.inf))
        self.register_buffer("lowest_u", torch.zeros(5, *estimator.shape))
        self.to(estimator.device)

    @cached_property
    def optimizer(self) -> torch.optim.Optimizer:
        """Made when first needed, since torch then imports for a second or so."""
        return self.estimator.optimizer(self.plateau.lr)

    def steps(self, ctx: "Context | None" = None) -> Iterator[Step]:
        """The maps of every fifth iteration, and of the last. A non-finite loss ends them.

        Between those, nothing is read back from the device. With a `ctx`, the fit saves a checkpoint every
        minute, and carries on exactly from an earlier attempt's.
        """
        if ctx and (saved := ctx.restore()):
            self.load(saved)
        timer = CheckpointTimer(ctx.clock) if ctx else None
        while True:
            reported = self.step % REPORT_EVERY == 0 or self.step == self.iterations
            if reported and ctx and timer and timer.is_due():
                ctx.checkpoint(self.save())
            now = self.evaluate()
            if reported:
                loss = now.loss.item()
                if self.step == self.iterations or not math.isfinite(loss + now.penalty.item()):
                    yield Step(self.step, self.maps(now.u), lowest=self.maps(self.lowest_u))
                    return
                yield Step(self.step, self.maps(now.u))
                self.estimator.note_loss(loss)
            self.advance(now)

    def evaluate(self) -> Evaluation:
        """The forward half of an iteration."""
        u = self.estimator()
        pixel_loss = self.estimator.pixel_loss(u)
        loss = pixel_loss.mean()
        with torch.no_grad():
            torch.where(loss < self.lowest_loss, u, self.lowest_u, out=self.lowest_u)
            torch.fmin(self.lowest_loss, loss, out=self.lowest_loss)
        return Evaluation(u, pixel_loss, loss, self.estimator.penalty(u))

    def advance(self, now: Evaluation) -> None:
        """The backward half: update the estimator and the schedule."""
        self.estimator.update(self.optimizer, now.loss + now.penalty, self.step)
        with torch.no_grad():
            self.plateau(self.estimator.watched_loss(now.pixel_loss, now.loss) + now.penalty)
        self.step += 1

    def maps(self, u: Tensor) -> Maps:
        return to_maps(u, self.estimator.sampling, self.estimator.max_value)

    def save(self) -> bytes:
        """The step, the weights with the schedule, and the optimiser's moments."""
        buffer = io.BytesIO()
        torch.save((self.step, self.state_dict(), self.optimizer.state_dict()), buffer)
        return buffer.getvalue()

    def load(self, saved: bytes) -> None:
        """Take up where `save` left off, on this fit's device."""
        self.step, weights, moments = torch.load(io.BytesIO(saved), map_location=self.estimator.device)
        self.load_state_dict(weights)
        self.optimizer.load_state_dict(moments)
        self.optimizer.param_groups[0]["lr"] = self.plateau.lr  # loading replaced it with a copy
