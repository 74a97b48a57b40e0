"""Estimate the noise, and find the basis along z in which it is white.

Its covariance is taken as a · B + b · I. B is sinc(Δz / padding): receiver noise shares the band of the
pulses. b takes white noise, rounding and whatever the model can't fit. B has about NZ / padding eigenvalues
of note, and only their directions hold any signal.
"""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from thz_dop.methods.best.pulses import Pulses
from thz_dop.methods.best.search import depth_evidence, own_fit
from thz_dop.problem.model import Sampling

MOST_DEPTHS = 4096  # the eigenvectors take time in NZ³
SAMPLE_PIXELS = 1024
FITTED = 4  # the degrees of freedom that a pixel's fit takes from its noise
QUIETEST = 1e-5  # of the largest sample: a scan without noise is treated as having this much
LEAST_WHITE = 1e-3  # b / a, so that the band's edge is never trusted without limit


def typical_variance(residual: Tensor, fitted: int) -> Tensor:
    """From residuals (P, 2, K), by the median of their χ² sums."""
    freedom = max(1, 2 * residual.shape[2] - fitted)
    return residual.square().sum((1, 2)).median() / (freedom * (1 - 2 / (9 * freedom)) ** 3)


def whiten(baseband: Tensor, sampling: Sampling) -> tuple[Tensor, Pulses]:
    """The scan (2, P, NZ), multiplied by exp(iωz) → h (P, 2, K), and the pulses in the same basis."""
    z = torch.from_numpy(sampling.z - sampling.z.min())
    spectrum, directions = torch.linalg.eigh(torch.sinc((z - z[:, None]) / sampling.padding))
    spectrum /= spectrum.max()
    kept = spectrum > 1e-5
    inside, outside = spectrum > 0.5, spectrum < 1e-4  # the band, and beyond its edge
    spectrum, directions = spectrum.to(baseband), directions.to(baseband)

    power = torch.linalg.vector_norm(baseband, dim=(0, 2))
    # A masked pixel says nothing of the noise.
    measured = ((power > 0) | ~power.any()).nonzero()[:, 0]
    picks = np.random.default_rng(0).permutation(len(measured))[:SAMPLE_PIXELS]
    quietest = QUIETEST * baseband.amax().maximum(-baseband.amin()).clamp(min=1e-6)
    sample = baseband[:, measured[picks]].transpose(0, 1) @ directions / quietest
    pulses = Pulses(z.to(baseband), directions, sampling.padding, float(z.max()))
    theta = own_fit(sample, pulses, depth_evidence(sample, pulses))
    residual = sample - pulses.profiles(theta)

    total = typical_variance(residual[..., inside], FITTED).clamp(min=1)
    white = typical_variance(residual[..., outside], 0) if outside.any() else torch.zeros_like(total)
    white = white.maximum(LEAST_WHITE * total).clamp(min=1)
    variance = (total - white).clamp(min=0) * spectrum[kept] / spectrum[inside].mean() + white
    basis = directions[:, kept] / (variance.sqrt() * quietest)
    return (baseband @ basis).transpose(0, 1).contiguous(), replace(pulses, basis=basis)
