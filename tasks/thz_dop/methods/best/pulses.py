"""The model in a basis along z: h ≈ strength · (cos phase, sin phase) ⊗ s, with s a sinc of norm 1."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from thz_dop.problem.loss import CHUNK_SAMPLES, sinc, sinc_and_slope

NARROWEST_BAND = 0.02  # of 1 / padding; at a width of 0 a pulse has no depth
TINY = 1e-20


def wrapped(angle: Tensor) -> Tensor:
    return angle.sub(angle.mul(1 / math.tau).round_(), alpha=math.tau)


def phasor(phase: Tensor) -> Tensor:
    return torch.stack([phase.cos(), phase.sin()], -1)


class Linearised(NamedTuple):
    """Each pixel's Gauss-Newton step in standard errors, and the inverses of those errors: both (4, ...)."""

    score: Tensor
    sharpness: Tensor


@dataclass(frozen=True)
class Pulses:
    """Sincs sampled at `z` (NZ,), which starts at 0, and multiplied by `basis` (NZ, K)."""

    z: Tensor
    basis: Tensor
    padding: float
    span: float

    def shapes(self, depth: Tensor, width: Tensor, *, slopes: bool = False) -> Tensor:
        """sinc(width · (z − depth)) in the basis, (1, ..., K); or (3, ..., K) with ∂/∂depth and ∂/∂width."""
        chunk = max(1, CHUNK_SAMPLES[depth.device.type] // len(self.z))
        parts = []
        for d, w in zip(depth.reshape(-1, 1).split(chunk), width.reshape(-1, 1).split(chunk), strict=True):
            offset = (self.z - d).mul_(math.pi)
            if slopes:
                value, slope = sinc_and_slope(offset * w)
                by_depth = slope @ self.basis * (-math.pi * w)
                by_width = (slope * offset) @ self.basis
                rows = [value @ self.basis, by_depth, by_width]
            else:
                rows = [sinc(offset.mul_(w)) @ self.basis]
            parts.append(torch.stack(rows))
        return torch.cat(parts, 1).view(len(parts[0]), *depth.shape, -1)

    def unit(self, depth: Tensor, width: Tensor) -> Tensor:
        """s, (..., K)."""
        return torch.nn.functional.normalize(self.shapes(depth, width)[0], dim=-1)

    def profiles(self, theta: Tensor) -> Tensor:
        """The model's h, (..., 2, K)."""
        strength, depth, width, phase = theta
        reflection: Tensor = strength[..., None] * phasor(phase)
        return reflection[..., None] * self.unit(depth, width)[..., None, :]

    def project(self, h: Tensor, depth: Tensor, width: Tensor) -> Tensor:
        """theta with the strength and phase that fit best, which have a closed form."""
        real, imag = (h * self.unit(depth, width)[..., None, :]).sum(-1).unbind(-1)
        return torch.stack([real.hypot(imag), depth, width, imag.atan2(real)])

    def linearise(self, h: Tensor, theta: Tensor) -> Linearised:
        """With s of norm 1, strength and phase are uncorrelated with the rest. Depth and width nearly are."""
        strength, depth, width, phase = theta
        shapes = self.shapes(depth, width, slopes=True)
        shapes /= shapes[0].norm(dim=-1, keepdim=True).clamp(min=TINY)
        s, slopes = shapes[0], shapes[1:]
        slopes -= (slopes * s).sum(-1, keepdim=True) * s
        # The floors keep the errors finite where a short profile says nothing of depth or width.
        by_depth, by_width = slopes.norm(dim=-1)
        by_depth, by_width = by_depth + 1e-3 / self.span, by_width + 1e-3 * self.padding
        real, imag = h.unbind(-2)
        cos, sin = phasor(phase)[..., None].unbind(-2)
        along, on_depth, on_width = (shapes * (real * cos + imag * sin)).sum(-1)
        across = (s * (imag * cos - real * sin)).sum(-1)
        on_depth, on_width = on_depth / by_depth, on_width / by_width
        overlap = ((slopes[0] * slopes[1]).sum(-1) / (by_depth * by_width)).clamp(-0.9, 0.9)
        pair = torch.stack([on_depth - overlap * on_width, on_width - overlap * on_depth]) / (1 - overlap**2)
        size = (strength.square() + 1).sqrt()
        return Linearised(
            torch.stack([along - strength, *pair, across]),
            torch.stack([torch.ones_like(size), size * by_depth, size * by_width, size]),
        )

    def bounded(self, theta: Tensor) -> Tensor:
        strength, depth, width, phase = theta
        width = width.clamp(NARROWEST_BAND / self.padding, 1 / self.padding)
        return torch.stack([strength.clamp(min=0), depth.clamp(0, self.span), width, wrapped(phase)])

    def polish(self, h: Tensor, theta: Tensor, steps: int) -> Tensor:
        """Each pixel's own least-squares fit, from a start in its basin. A step that fits worse is halved."""
        length = torch.ones_like(theta[0])
        for _ in range(steps):
            score, sharpness = self.linearise(h, theta)
            moved = self.project(h, *self.bounded(theta + length * score / sharpness)[1:3])
            better = moved[0] >= theta[0] * (1 - 1e-6)
            theta = moved.where(better, theta)
            length = length.where(better, length / 2)
        return theta
