"""Relaxed reflections between the measured magnitudes b and a denoiser D whose noise level σ falls.

With Z a spectrum that starts as A x:

    R = Z + gain · (P Z − Z),   P Z = b Z / sqrt(|Z|² + doubt² / b²)
    x = D(AᵀR + jitter · σ ε, σ)
    Z ← Z + step · (A x + memory · (A x − R) − Z)

P gives Z the magnitude b, and less where both are too faint to be sure of the phase.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from phase_retrieval.methods.best.resolutions import Resolution
from phase_retrieval.networks.inference import Restorer
from phase_retrieval.problem.fourier import TINY


class Rule(NamedTuple):
    gain: float
    memory: float
    step: float
    jitter: float

    def towards(self, other: "Rule", share: float) -> "Rule":
        return Rule(*(a + share * (b - a) for a, b in zip(self, other, strict=True)))


DOUGLAS_RACHFORD = Rule(2, 1, 0.5, 0.3)  # like HIO, it doesn't rest where the magnitudes aren't met


def projection(resolution: Resolution, spectra: Tensor, softening: Tensor | float = TINY) -> Tensor:
    """P Z / Z."""
    real, imaginary = torch.view_as_real(spectra).unbind(-1)
    power = real.square().addcmul_(imaginary, imaginary)
    return power.add_(softening).rsqrt_().mul_(resolution.magnitudes)


def anneal(
    resolution: Resolution,
    images: Tensor,
    prior: Restorer,
    schedule: Sequence[tuple[float, Rule]],
    averaged: int,
    doubt: float,
    generator: torch.Generator,
) -> Tensor:
    """Iterate (batch, h, w) images once for each σ and rule; return the mean of the last `averaged` iterates.

    The generator is on the CPU, so that the draws don't depend on the device.
    """
    softening = (doubt / resolution.magnitudes.clamp(min=TINY)).square().clamp(min=TINY)
    fitted = resolution.forward(images)
    spectra, total = fitted.clone(), torch.zeros_like(images)
    for done, (sigma, rule) in enumerate(schedule):
        factor = projection(resolution, spectra, softening)
        reflected = spectra * factor.mul_(rule.gain).add_(1 - rule.gain)
        # As a change to x, since a coarse resolution's spectrum leaves out a little of it.
        noisy = resolution.adjoint(reflected - fitted).add_(images)
        jitter = torch.randn(images.shape, generator=generator).to(images)
        noisy.add_(jitter, alpha=rule.jitter * sigma)
        images = prior.turned(noisy, done, sigma)
        fitted = resolution.forward(images)
        spectra.lerp_(reflected.lerp_(fitted, 1 + rule.memory), rule.step)
        if done >= len(schedule) - averaged:
            total += images
    return total / averaged
