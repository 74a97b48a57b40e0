"""The data loss and total variation, without expanding the complex model over z.

Multiplied once by exp(iωz), the data h is fitted by a real sinc times one complex number per pixel:

    |g − data|² = |c · s(z) − h(z)|²,   c = amplitude · exp(i phase),   s = sinc(width · (z − depth))
"""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from thz_dop.model import REFERENCE_PEAK, Complex, Scan
from thz_dop.unit_maps import decode

TV_WEIGHTS = {"amplitude": 0.0018, "depth": 0.013, "width": 0.016, "phase": 0.0094}
CHUNK_SAMPLES = {"cpu": 2**16, "cuda": 2**24}  # a CPU wants its cache, a GPU few launches


def sinc_and_slope(x: Tensor) -> tuple[Tensor, Tensor]:
    """sin(x)/x and its derivative; by their series near 0, where the quotients cancel."""
    near = x.abs() < torch.finfo(x.dtype).eps ** 0.2
    series = x * (-1 / 3)
    sinc = torch.where(near, (series * x).mul_(0.5).add_(1), x.sin().div_(x))
    return sinc, torch.where(near, series, x.cos().sub_(sinc).div_(x))


class SquaredError(torch.autograd.Function):
    """Σ_z |c·s − h|² per pixel. Its gradient is formed in the same pass, so no volume is kept.

    `pulse` is (4, P): Re c, Im c, depth and π·width. `baseband` is h as (2, P, NZ), and `z` is (NZ,).
    """

    @staticmethod
    def forward(ctx: Any, pulse: Tensor, baseband: Tensor, z: Tensor) -> Tensor:
        error, gradient = torch.empty_like(pulse[0]), torch.empty_like(pulse)
        chunk = max(1, CHUNK_SAMPLES[pulse.device.type] // len(z))
        for start in range(0, len(error), chunk):
            rows = slice(start, start + chunk)
            c, depth, rate = pulse[:2, rows, None], pulse[2, rows, None], pulse[3, rows, None]
            offset = z - depth
            sinc, slope = sinc_and_slope(offset * rate)
            residual = torch.addcmul(baseband[:, rows], c, sinc, value=-1)
            error[rows] = residual.square().sum(2).sum(0)
            gradient[:2, rows] = (residual * sinc).sum(2)
            slope *= (residual[0] * c[0]).addcmul_(residual[1], c[1])
            gradient[2, rows] = -rate[:, 0] * slope.sum(1)
            gradient[3, rows] = slope.mul_(offset).sum(1)
        ctx.save_for_backward(gradient.mul_(-2))
        return error

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, None, None]:
        return ctx.saved_tensors[0] * upstream, None, None


class Objective:
    """A scan's loss and total variation as functions of the unit maps u, both divided by peak²."""

    def __init__(self, scan: Scan, tv: float = 0.0, device: torch.device | str = "cpu") -> None:
        baseband = scan.scaled()
        baseband *= scan.sampling.carrier.conj().astype(np.complex64)
        parts = torch.view_as_real(torch.from_numpy(baseband).flatten(1))
        self.baseband = parts.permute(2, 1, 0).contiguous().to(device)
        self.z = torch.from_numpy(scan.sampling.z - scan.sampling.z.min()).float().to(device)
        self.sampling, self.max_value = scan.sampling, scan.max_value
        self.ratio = scan.max_value / scan.peak
        self.tv = tv

    def profile(self, pixel: int) -> Complex:
        """One pixel of the flattened scan, (NZ,), so that callers needn't keep a second copy of it all."""
        real, imag = self.baseband[:, pixel].cpu().double().numpy()
        profile: Complex = (real + 1j * imag) * self.sampling.carrier.ravel() * self.max_value
        return profile

    def pixel_loss(self, u: Tensor, pixels: Tensor | slice = slice(None)) -> Tensor:
        """The mean squared error over real and imaginary parts and z: u (5, ...) → (...).

        `pixels` says which of the flattened scan's pixels u holds.
        """
        amplitude, depth, width, phase = decode(u.flatten(1), self.sampling)
        pulse = torch.stack([amplitude * phase.cos(), amplitude * phase.sin(), depth, math.pi * width])
        error: Tensor = SquaredError.apply(pulse, self.baseband[:, pixels], self.z)  # type: ignore[no-untyped-call]
        return error.view(u.shape[1:]) * (self.ratio**2 / (2 * len(self.z)))

    def penalty(self, u: Tensor) -> Tensor:
        """tv · Σ over maps of (λ · max_value)² · (mean |∂x map| + mean |∂y map|), for u (5, NX, NY).

        The amplitude is measured with the peak at 2,000, which frees its term of the scan's units.
        """
        if not self.tv:
            return u.new_zeros(())
        amplitude, depth, width, phase = decode(u, self.sampling)
        weighted = torch.stack(
            [
                amplitude * (TV_WEIGHTS["amplitude"] ** 2 * REFERENCE_PEAK * self.ratio),
                depth * TV_WEIGHTS["depth"] ** 2,
                width * TV_WEIGHTS["width"] ** 2,
                phase.cos() * TV_WEIGHTS["phase"] ** 2,
                phase.sin() * TV_WEIGHTS["phase"] ** 2,
            ]
        )
        steps = (weighted.diff(dim=axis).abs().sum(0).mean() for axis in (1, 2) if u.shape[axis] > 1)
        return self.tv * self.ratio**2 * sum(steps, u.new_zeros(()))
