"""The data loss and total variation, without expanding the complex model over z.

Multiplied once by exp(iωz), the data h is fitted by a real sinc times one complex number per pixel:

    |g − data|² = |c · s(z) − h(z)|²,   c = amplitude · exp(i phase),   s = sinc(width · (z − depth))
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from thz_dop.problem.model import REFERENCE_PEAK, Scan

TV_WEIGHTS = {"amplitude": 0.0018, "depth": 0.013, "width": 0.016, "phase": 0.0094}
CHUNK_SAMPLES = {"cpu": 2**16, "cuda": 2**24}  # a CPU wants its cache, a GPU few launches


class ScaledMaps(NamedTuple):
    """amplitude / max_value, depth − z_min, width and phase: the maps in a form that float32 holds well."""

    amplitude: Tensor
    depth: Tensor
    width: Tensor
    phase: Tensor


class Baseband(NamedTuple):
    """A scan divided by its max_value and multiplied by exp(iωz): `h` (2, P, NZ), and z − z_min (NZ,)."""

    h: Tensor
    z: Tensor


def to_baseband(scan: Scan, device: torch.device | str = "cpu") -> Baseband:
    data = scan.scaled()
    data *= scan.sampling.carrier.conj().astype(np.complex64)
    parts = torch.view_as_real(torch.from_numpy(data).flatten(1))
    z = torch.from_numpy(scan.sampling.z - scan.sampling.z.min())
    return Baseband(parts.permute(2, 1, 0).contiguous().to(device), z.float().to(device))


def sinc(x: Tensor) -> Tensor:
    """sin(x)/x. It overwrites x."""
    x = x.abs_().clamp_(min=1e-20)
    return x.sin().div_(x)


def sinc_and_slope(x: Tensor) -> tuple[Tensor, Tensor]:
    """sin(x)/x and its derivative; by their series near 0, where the quotients cancel. It overwrites x."""
    # A weight of 0 or 1 chooses exactly, and on a CPU `lerp` is much faster than `where`.
    near = x.abs().lt_(torch.finfo(x.dtype).eps ** 0.2)
    slope_series = x * (-1 / 3)
    value_series = torch.add(x.new_ones(()), slope_series * x, alpha=0.5)
    x += near  # so that the quotients are finite where they aren't chosen
    value = x.sin().div_(x).lerp_(value_series, near)
    slope = x.cos().sub_(value).div_(x).lerp_(slope_series, near)
    return value, slope


def pixel_loss(maps: ScaledMaps, baseband: Baseband) -> Tensor:
    """Each pixel's mean squared error over real and imaginary parts and z, divided by max_value²: (P,)."""
    amplitude, depth, width, phase = map(torch.flatten, maps)
    pulse = torch.stack([amplitude * phase.cos(), amplitude * phase.sin(), depth, math.pi * width])
    error_of = SquaredError.apply if pulse.requires_grad else squared_error
    error: Tensor = error_of(pulse, *baseband)
    return error * (1 / (2 * len(baseband.z)))


def chunks(pulse: Tensor, z: Tensor) -> Iterator[tuple[slice, Tensor, Tensor, Tensor]]:
    """A few pixels at a time: their rows, c, z − depth and π·width."""
    size = max(1, CHUNK_SAMPLES[pulse.device.type] // len(z))
    for start in range(0, pulse.shape[1], size):
        rows = slice(start, start + size)
        part = pulse[:, rows, None]
        yield rows, part[:2], z - part[2], part[3]


def squared_error(pulse: Tensor, h: Tensor, z: Tensor) -> Tensor:
    """Σ_z |c·s − h|² per pixel. `pulse` is (4, P): Re c, Im c, depth and π·width."""
    error = torch.empty_like(pulse[0])
    for rows, c, offset, rate in chunks(pulse, z):
        residual = torch.addcmul(h[:, rows], c, sinc(offset.mul_(rate)), value=-1)
        error[rows] = residual.square_().sum(2).sum(0)
    return error


class SquaredError(torch.autograd.Function):
    """`squared_error` with its gradient, which is formed in the same pass, so that no volume is kept."""

    @staticmethod
    def forward(ctx: Any, pulse: Tensor, h: Tensor, z: Tensor) -> Tensor:
        error, gradient = torch.empty_like(pulse[0]), torch.empty_like(pulse)
        for rows, c, offset, rate in chunks(pulse, z):
            s, slope = sinc_and_slope(offset * rate)
            residual = torch.addcmul(h[:, rows], c, s, value=-1)
            gradient[:2, rows] = (residual * s).sum(2)
            slope *= (residual[0] * c[0]).addcmul_(residual[1], c[1])
            gradient[2, rows] = -rate[:, 0] * slope.sum(1)
            gradient[3, rows] = slope.mul_(offset).sum(1)
            error[rows] = residual.square_().sum(2).sum(0)
        ctx.save_for_backward(gradient.mul_(-2))
        return error

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, None, None]:
        return ctx.saved_tensors[0] * upstream, None, None


def total_variation(maps: ScaledMaps) -> Tensor:
    """Σ over maps (NX, NY) of λ² · (mean |∂x map| + mean |∂y map|).

    An amplitude of 1 counts as 2,000, which frees its term of the scan's units.
    """
    weighted = torch.stack(
        [
            maps.amplitude * (TV_WEIGHTS["amplitude"] ** 2 * REFERENCE_PEAK),
            maps.depth * TV_WEIGHTS["depth"] ** 2,
            maps.width * TV_WEIGHTS["width"] ** 2,
            maps.phase.cos() * TV_WEIGHTS["phase"] ** 2,
            maps.phase.sin() * TV_WEIGHTS["phase"] ** 2,
        ]
    )
    total = weighted.new_zeros(())
    for axis in (1, 2):
        if weighted.shape[axis] > 1:
            total = total + weighted.diff(dim=axis).abs().sum(0).mean()
    return total
