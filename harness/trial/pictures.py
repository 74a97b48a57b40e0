"""Arrays as PNG files."""

from pathlib import Path
from typing import Any

import numpy as np


def save_picture(path: Path, array: Any, limits: tuple[float, float] | None) -> None:
    """Save an H×W, H×W×3 or H×W×4 array or tensor. NaN is black, so a diverged trial still has pictures."""
    from PIL import Image

    if hasattr(array, "detach"):
        array = (array.float() if array.is_floating_point() else array).detach().cpu()
    pixels = np.asarray(array)
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[..., 0]
    if np.iscomplexobj(pixels) or not (pixels.ndim == 2 or pixels.shape[2:] in [(3,), (4,)]):
        raise ValueError(f"a picture is a real H×W, H×W×3 or H×W×4 array, got {pixels.dtype} {pixels.shape}")
    if limits or pixels.dtype != np.uint8:
        finite = pixels[np.isfinite(pixels)]
        low, high = map(float, limits or ((finite.min(), finite.max()) if finite.size else (0, 1)))
        scaled = (pixels.astype(np.float64) - low) / ((high - low) or 1)
        pixels = (np.nan_to_num(scaled).clip(0, 1) * 255).round().astype(np.uint8)
    Image.fromarray(pixels).save(path, compress_level=3)
