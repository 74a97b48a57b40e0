"""Comparing a reconstruction with the true image."""

import math

import torch
from skimage.metrics import structural_similarity
from torch import Tensor

PEAK = 255


def orient(image: Tensor, truth: Tensor) -> Tensor:
    """The (h, w) image or its 180° rotation, which has the same magnitudes: whichever is nearer the truth."""
    return min(image, image.flip(0, 1), key=lambda x: torch.dist(x.clamp(0, PEAK), truth).item())


def score(image: Tensor, truth: Tensor) -> dict[str, float]:
    """PSNR in dB, SSIM and RMSE of the better orientation, clipped to 0–255."""
    clipped, exact = orient(image, truth).clamp(0, PEAK).double().numpy(), truth.double().numpy()
    rmse = math.sqrt(((clipped - exact) ** 2).mean())
    ssim = structural_similarity(
        exact, clipped, data_range=PEAK, gaussian_weights=True, sigma=1.5, use_sample_covariance=False
    )
    return {"psnr": 20 * math.log10(PEAK / rmse) if rmse else math.inf, "ssim": float(ssim), "rmse": rmse}
