"""The channel variances that let the U-net's first level fold a batch norm into its weights."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F


class InteriorVariance(torch.autograd.Function):
    """Each channel's variance over strips (1, C, rows + 2, NY + 2), borders left out: (C,) in float32.

    It is `var`, without a float32 copy of the whole image in either direction.
    """

    @staticmethod
    def forward(ctx: Any, *strips: Tensor) -> Tensor:
        interiors = [strip[0, :, 1:-1, 1:-1].movedim(0, -1) for strip in strips]
        # Sums about one row's mean don't cancel when a channel is nearly constant.
        origin = interiors[0][-1].float().mean(0)
        sums, ctx.count = origin.new_zeros(2, len(origin)), 0
        for interior in interiors:
            centred = interior.to(torch.float32, copy=True).sub_(origin).flatten(0, 1)
            sums[0] += centred.sum(0)
            sums[1] += centred.square_().sum(0)
            ctx.count += len(centred)
        shift, square = sums / ctx.count
        ctx.save_for_backward(origin + shift, *strips)
        variance: Tensor = square - shift.square()
        return variance

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, ...]:
        mean, *strips = ctx.saved_tensors
        zero, slope = torch.zeros_like(mean), upstream * 2 / ctx.count
        # An evaluation-mode norm is (x − mean) · slope in one pass, with float32 coefficients.
        gradients = tuple(F.batch_norm(strip, mean, zero, slope, zero, eps=1.0) for strip in strips)
        for gradient in gradients:
            gradient[:, :, :: gradient.shape[2] - 1] = 0
            gradient[:, :, :, :: gradient.shape[3] - 1] = 0
        return gradients
