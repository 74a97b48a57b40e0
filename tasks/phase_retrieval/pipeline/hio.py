"""Fienup's hybrid input-output iteration, with support and non-negativity.

    x' = F⁻¹(y · Fx / |Fx|)
    x ← x' where x' is inside the support and x' ≥ 0, and x − βx' elsewhere

The update is x − βx' + δ, with δ zero outside the support. So the iterate is kept as its spectrum and its
part inside the support, and neither transform has to visit the rows of padding.
"""

import torch
from torch import Tensor

from phase_retrieval.problem.fourier import TINY, Magnitudes, PaddedFourier


def hio(magnitudes: Magnitudes, starts: Tensor, iterations: int, beta: float) -> Tensor:
    """Run HIO from (batch, h, w) starts; return the last x' inside the support, without its negatives."""
    fourier = PaddedFourier(starts, magnitudes.y.shape)
    spectrum = fourier.forward()
    inside, feasible, estimate = starts.clone(), torch.empty_like(starts), starts
    projected = torch.zeros_like(spectrum)
    parts = torch.view_as_real(spectrum).view(len(starts), -1)
    factor = torch.view_as_real(projected).view(parts.shape)
    tiny = starts.new_full((), TINY)
    for remaining in reversed(range(iterations)):
        # y / |Fx| on interleaved (re, im) pairs, which vectorises where complex abs() does not. Even slots
        # get re² + im²; odd slots get a meaningless sum, which the zeros in `target` wipe out.
        torch.addcmul(tiny, parts, parts, out=factor)
        factor[:, :-1].addcmul_(parts[:, 1:], parts[:, 1:])
        factor.rsqrt_().mul_(magnitudes.target)
        estimate = fourier.adjoint(projected.mul_(spectrum))
        if not remaining:
            break
        spectrum.sub_(projected, alpha=beta * magnitudes.y.numel())
        inside.sub_(estimate, alpha=beta)
        delta = torch.sub(estimate, inside, out=fourier.images).mul_(torch.ge(estimate, 0, out=feasible))
        inside.add_(delta)
        spectrum.add_(fourier.forward())
    return estimate.clamp(min=0)
