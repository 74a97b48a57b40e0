"""The five numbers in [0, 1] per pixel that the paper's methods work on, to and from physical maps.

width = u₀ / padding,  depth = z_min + u₁ (z_max − z_min),  amplitude = u₂ · max_value,
phase = atan2(2u₄ − 1, 2u₃ − 1)
"""

import numpy as np
import torch
from torch import Tensor

from thz_dop.problem.loss import ScaledMaps
from thz_dop.problem.model import Maps, Sampling, Scan


def decode(u: Tensor, sampling: Sampling) -> ScaledMaps:
    """u (5, ...) → four maps (...)."""
    width, depth, amplitude, cos, sin = u
    x, y = cos - 0.5, sin - 0.5
    # atan2 has no gradient at the origin, where a network whose last layer starts at zero would stay.
    phase = torch.atan2(y, x.where(x.logical_or(y), 0.5))
    return ScaledMaps(amplitude, depth * float(np.ptp(sampling.z)), width / sampling.padding, phase)


def to_maps(u: Tensor, sampling: Sampling, max_value: float) -> Maps:
    """u (5, NX, NY) → maps. sinc is even, so a negative width is given as its absolute value."""
    scaled = decode(u.detach().cpu().double(), sampling)
    amplitude, depth, width, phase = (values.numpy() for values in scaled)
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
