"""What a measurement says of its own noise, and of the magnitudes beneath it.

The model is y² = max(|z|² + α |z| ε, 0). Where |z| is well above α, that is y = |z| + α ε / 2, as it also
is for photon counts and for Gaussian noise on the magnitudes.
"""

import math

import torch
from torch import Tensor

from phase_retrieval.problem.fourier import mirrored

BRIGHTEST = 0.05  # share of the samples, taken to lie well above the noise
NORMAL_MEDIAN = 0.6745  # of |ε|
NODES = 24  # of the quadrature over |z|
CHUNK = 2**13  # samples at a time, so that the quadrature stays in cache


def noise_variance(y: Tensor, among: Tensor | slice = slice(None)) -> Tensor:
    """From how far y(k) and y(−k) differ, since without noise they are equal. `among` indexes flat y."""
    differences = (y - mirrored(y)).flatten()[among]
    return differences.double().square().mean() / 2


def estimate_alpha(y: Tensor, support: tuple[int, int]) -> float:
    """α, which is twice the noise's deviation in the brightest samples."""
    brightness = (y + mirrored(y)).flatten()
    bright = brightness.topk(math.ceil(BRIGHTEST * y.numel()), sorted=False).indices
    alpha = 2 * math.sqrt(noise_variance(y, bright))
    # Users often average the two halves, which hides the noise from that, and not from this.
    hidden = _alpha_beyond_the_support(y, support)
    return hidden if alpha < hidden / 10 else alpha


def _alpha_beyond_the_support(y: Tensor, support: tuple[int, int]) -> float:
    """From the autocorrelation at a lag of the image's height or width, where only noise remains.

    For each column of y², that is a sum of unit phasors whose variance is α² / 2 times the column's sum.
    """
    sums = []
    for intensities, lag in zip((y.double().square(), y.double().square().T), support, strict=True):
        if 2 * lag <= len(intensities):
            wave = torch.cos(2 * math.pi * lag / len(intensities) * torch.arange(len(intensities)).double())
            variance = (wave.square() @ intensities / 2).clamp(min=1e-300)
            sums.append(wave @ intensities / variance.sqrt())
    return torch.cat(sums).abs().median().item() / NORMAL_MEDIAN if sums else 0.0


def expected_magnitudes(y: Tensor, alpha: float) -> Tensor:
    """The mean of |z(k)| given y(k) and y(−k), under a flat prior. Their plain mean is biased if faint."""
    alpha = max(alpha, 1e-6 * y.square().mean().sqrt().item())
    pairs = torch.stack([y, mirrored(y)]).flatten(1)
    return torch.cat([_posterior_mean(chunk, alpha) for chunk in pairs.split(CHUNK, 1)]).view(y.shape)


def _posterior_mean(pairs: Tensor, alpha: float) -> Tensor:
    centre = pairs.square().mean(0).sqrt()
    low, high = (centre - 1.5 * alpha).clamp(min=0), centre + 1.5 * alpha
    z = low.lerp(high, (torch.arange(NODES, device=pairs.device)[:, None] + 0.5) / NODES)
    y = pairs[:, None]
    deviate = (y - z) * (y + z) / (alpha * z)
    clipped = torch.special.erfc(-deviate / math.sqrt(2)).clamp(min=1e-30).log()
    likelihood = torch.where(y > 0, -deviate.square() / 2 - z.log(), clipped).sum(0)
    return (likelihood.softmax(0) * z).sum(0)
