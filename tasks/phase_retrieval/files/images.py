"""Images as square tensors of grey levels from 0 to 255."""

import hashlib
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from phase_retrieval.files.pixels import read_grey

Fit = Literal["crop", "resize"]


def _resized(grey: NDArray[np.float32], height: int, width: int) -> NDArray[np.float32]:
    return np.asarray(Image.fromarray(grey).resize((width, height), Image.Resampling.BICUBIC)).clip(0, 255)


def load_image(path: Path, size: int, fit: Fit, position: tuple[float, float] = (0.5, 0.5)) -> Tensor:
    """A (size, size) float32 image: the whole picture resized, or a crop at `position` (0 to 1 each way).

    A picture too small to crop is first enlarged until it covers the square.
    """
    grey = read_grey(path)
    if fit == "resize":
        grey = _resized(grey, size, size)
    elif (shortest := min(grey.shape)) < size:
        grey = _resized(_cut(grey, shortest, position), size, size)
    return torch.from_numpy(_cut(grey, size, position).copy())


def _cut(grey: NDArray[np.float32], size: int, position: tuple[float, float]) -> NDArray[np.float32]:
    top, left = (int((side - size) * share) for side, share in zip(grey.shape, position, strict=True))
    return grey[top : top + size, left : left + size]


def load_truth(path: Path, size: int, fit: Fit) -> Tensor:
    """An image to measure and score."""
    image = load_image(path, size, fit)
    if not image.any():
        raise ValueError(f"an image must not be all black, got no signal in {path} (size={size}, fit={fit})")
    return image


def fingerprint(image: Tensor) -> int:
    """The same for the same grey levels, whatever the file's name, format or bit depth."""
    return int.from_bytes(hashlib.sha256(image.round().byte().numpy().tobytes()).digest()[:8])
