"""The five numbers in [0, 1] per pixel that solvers work on, to and from physical maps.

width = u₀ / padding,  depth = z_min + u₁ (z_max − z_min),  amplitude = u₂ · max_value,
phase = atan2(2u₄ − 1, 2u₃ − 1)
"""

import numpy as np
import torch
from torch import Tensor

from thz_dop.model import Maps, Sampling, Scan


def decode(u: Tensor, sampling: Sampling) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """u (5, ...) → amplitude / max_value, depth − z_min, width and phase, which float32 holds well."""
    width, depth, amplitude, cos, sin = u
    phase = torch.atan2(2 * sin - 1, 2 * cos - 1)
    return amplitude, depth * float(np.ptp(sampling.z)), width / sampling.padding, phase


def to_maps(u: Tensor, sampling: Sampling, max_value: float) -> Maps:
    """u (5, NX, NY) → maps. sinc is even, so a negative width is given as its absolute value."""
    amplitude, depth, width, phase = (x.numpy() for x in decode(u.detach().cpu().double(), sampling))
    return Maps(amplitude * max_value, depth + sampling.z.min(), np.abs(width), phase.copy())


def from_maps(maps: Maps, scan: Scan) -> Tensor:
    """Maps → u (5, NX, NY), float32."""
    z = scan.sampling.z
    u = [
        maps.width * scan.sampling.padding,
        (maps.depth - z.min()) / np.ptp(z),
        maps.amplitude / scan.max_value,
        (np.cos(maps.phase) + 1) / 2,
        (np.sin(maps.phase) + 1) / 2,
    ]
    return torch.from_numpy(np.stack(u)).float()


def physics_guess(scan: Scan) -> Maps:
    """Depth and amplitude from the peak of |g|, width 1/padding, phase the circular mean of ωz + arg g.

    The mean is weighted by |g|². Nearly half of a sinc's samples are negative, so a plain one flips by π.
    """
    data = scan.scaled()
    magnitude = np.abs(data)
    data *= magnitude
    mean = np.tensordot(scan.sampling.carrier.ravel().conj().astype(np.complex64), data, 1)
    return Maps(
        amplitude=magnitude.max(axis=0).astype(np.float64) * scan.max_value,
        depth=scan.sampling.z[magnitude.argmax(axis=0)],
        width=np.full(mean.shape, 1 / scan.sampling.padding),
        phase=np.angle(mean).astype(np.float64),
    )
