"""HIO as the textbook writes it, in NumPy: the baseline of hio_speed.py and the oracle of the tests."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def textbook_hio(y: Array, start: Array, iterations: int, beta: float) -> Array:
    """From (H, W) magnitudes |orthonormal DFT| / 2 and an (h, w) start, to the last x' in the support."""
    height, width = start.shape
    support = np.zeros(y.shape, bool)
    support[:height, :width] = True
    x = np.zeros(y.shape)
    x[:height, :width] = start
    projected, magnitudes = x, 2 * y
    for _ in range(iterations):
        phase = np.angle(np.fft.fft2(x, norm="ortho"))
        projected = np.fft.ifft2(magnitudes * np.exp(1j * phase), norm="ortho").real
        x = np.where(support & (projected >= 0), projected, x - beta * projected)
    return projected[:height, :width].clip(0)


def textbook_residual(y: Array, image: Array) -> float:
    """‖y − |Fx|‖ / ‖y‖."""
    return float(
        np.linalg.norm(y - np.abs(np.fft.fft2(image, y.shape, norm="ortho")) / 2) / np.linalg.norm(y)
    )
