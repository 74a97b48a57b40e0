"""The prDeep baseline (Metzler et al., 2018): forward-backward steps on

‖y − |Fx|‖² / (2σ_w²) + λ/2 · xᵀ(x − D(x)),   D a learnt denoiser.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from phase_retrieval.methods.noise import noise_variance
from phase_retrieval.networks.design import Network
from phase_retrieval.networks.inference import Restorer
from phase_retrieval.problem.fourier import Magnitudes, PaddedFourier

DENOISER_LEVELS = (50.0, 40.0, 20.0, 10.0)
MIN_VARIANCE = 1e-4  # for noiseless magnitudes


@dataclass(frozen=True)
class Regulariser:
    """The prior's weight λ, and the steps at each denoiser level.

    λ = 0.1 is the value in prDeep's public demo. At 1, our denoiser ends below the HIO start.
    """

    weight: float = 0.1
    iterations: int = 200


def spectral_step(moved: Tensor, turned: Tensor) -> Tensor:
    """FASTA's Barzilai–Borwein step (Goldstein et al., 2014), from the changes in x and in the gradient.

    In units of 1 / L, and kept within [1, 2], where a gradient step cannot raise the data term. That stands
    in for FASTA's backtracking, which costs a denoiser call for each retry.
    """
    moved, turned = moved.double(), turned.double()  # so that the order of summation leaves no trace
    curvature = (moved * turned).sum()
    steepest, minimal = moved.square().sum() / curvature, curvature / turned.square().sum()
    step = torch.where(2 * minimal > steepest, minimal, steepest - minimal / 2)
    return torch.where(curvature > 0, step, 2.0).clamp(1, 2).float()


def descend(
    y: Tensor, start: Tensor, denoiser: Network, regulariser: Regulariser, device: torch.device
) -> Tensor:
    """Refine an (h, w) start, in 0–255 units, through the denoiser levels in turn."""
    magnitudes, denoise = Magnitudes(y.to(device)), Restorer(denoiser, device)
    image = start.to(device)
    fourier = PaddedFourier(image[None], y.shape)
    target = magnitudes.half * (magnitudes.gain / y.numel())
    variance = noise_variance(magnitudes.y).clamp(min=MIN_VARIANCE).float()
    lipschitz = 1 / (4 * variance)  # FᵀF = 1/4 on the protocol's scale

    def gradient(image: Tensor) -> Tensor:
        """Of the data term, divided by its Lipschitz constant L."""
        fourier.images.copy_(image)
        return image - fourier.adjoint(fourier.forward().sgn() * target)[0]

    slope, step = gradient(image), image.new_ones(())
    for sigma in DENOISER_LEVELS:
        for _ in range(regulariser.iterations):
            forward = image - step * slope
            pull = step * regulariser.weight / lipschitz
            backward = (forward + pull * denoise(forward, sigma)) / (1 + pull)
            new_slope = gradient(backward)
            step = spectral_step(backward - image, new_slope - slope)
            image, slope = backward, new_slope
    return image.clamp(min=0).cpu()
