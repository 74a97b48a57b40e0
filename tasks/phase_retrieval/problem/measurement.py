"""The measurement model: noisy Fourier magnitudes of an image zero-padded to twice its size."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor


def clean_magnitudes(image: Tensor, padded: Sequence[int] = ()) -> Tensor:
    """|z| in float64, where z is the orthonormal DFT of the padded (h, w) image divided by 2.

    It is (2h, 2w), unless `padded` gives another shape.
    """
    padded = padded or [2 * side for side in image.shape]
    spectrum: Tensor = torch.fft.fft2(image.double(), s=padded, norm="ortho")
    return spectrum.abs() / 2


def measure(image: Tensor, alpha: float, seed: int) -> tuple[Tensor, float]:
    """Return y = sqrt(max(|z|² + α |z| ε, 0)) in float32, and 10 log10(‖|z|²‖ / ‖y² − |z|²‖) in dB.

    ε is standard normal and depends on the seed alone, so every α scales the same draw.
    """
    z = clean_magnitudes(image)
    noise = torch.from_numpy(np.random.default_rng(seed).standard_normal(z.shape))
    clean = z.square()
    noisy = (clean + alpha * z * noise).clamp(min=0)
    snr_db = 10 * torch.log10(clean.norm() / (noisy - clean).norm())
    return noisy.sqrt().float(), snr_db.item()
