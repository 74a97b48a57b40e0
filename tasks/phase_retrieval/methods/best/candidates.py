"""Choosing among reconstructions, and merging them, by their fit to the measurement."""

import torch
from torch import Tensor

from phase_retrieval.methods.best.annealing import projection
from phase_retrieval.methods.best.resolutions import Resolution

POLISH = 8  # error-reduction steps before a misfit is taken, which give back what the denoiser smoothed away
NEAR = 0.1  # candidates whose misfit is within this share of the lowest are merged


def misfits(resolution: Resolution, images: Tensor) -> Tensor:
    """The root mean square of magnitudes − |A x|, near each of (batch, h, w) images."""
    for _ in range(POLISH):
        spectra = resolution.forward(images)
        images = (images + resolution.adjoint(spectra * (projection(resolution, spectra) - 1))).clamp(min=0)
    errors = (resolution.forward(images).abs() - resolution.magnitudes).double()
    return ((errors.square() * resolution.copies).mean((1, 2)) / resolution.copies.mean()).sqrt()


def align(image: Tensor, reference: Tensor) -> Tensor:
    """Of the (h, w) image's shifts and their 180° rotations, which share its magnitudes, the most alike."""
    height, width = image.shape
    padded = (2 * height, 2 * width)
    twins = torch.stack([image, image.flip(0, 1)]).double()
    products = torch.fft.rfft2(reference.double(), padded) * torch.fft.rfft2(twins, padded).conj()
    likeness = torch.fft.irfft2(products, padded)
    twin, down, across = map(int, torch.unravel_index(likeness.argmax(), likeness.shape))
    field = torch.nn.functional.pad(twins[twin], (0, width, 0, height))
    moved = field.roll((down, across), (0, 1))
    return moved[:height, :width].to(image)


def survivors(resolution: Resolution, images: Tensor, count: int) -> Tensor:
    """`count` starts for what follows: the mean of the best candidates, and then each of them in turn.

    Where two candidates have found different phases, their mean has next to nothing, and the next run
    decides afresh.
    """
    if len(images) == 1:
        return images.expand(count, -1, -1)
    errors, order = misfits(resolution, images).sort()
    ranked = images[order]
    near = ranked[errors <= (1 + NEAR) * errors[0]]
    aligned = [align(image, near[0]) for image in near[1:]]
    merged = torch.stack([near[0], *aligned]).mean(0, keepdim=True)
    return torch.cat([merged, ranked])[torch.arange(count) % (len(ranked) + 1)]
