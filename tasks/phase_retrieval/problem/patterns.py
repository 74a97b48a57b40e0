"""A user's own Fourier magnitudes, from a .npy or TIFF file."""

from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from phase_retrieval.files.pixels import read_samples
from phase_retrieval.problem.fourier import mirrored

SUFFIXES = (".npy", ".tif", ".tiff")
MIN_SIDE, MAX_SIDE = 8, 8192
TYPICAL_RMS = 128.0  # of a 0–255 photograph


@dataclass(frozen=True)
class Pattern:
    """(H, W) magnitudes with zero frequency at the corner, scaled to those of a typical 0–255 image.

    A reconstruction from `y`, times `unit`, is in the units of the file.
    """

    y: Tensor
    support: tuple[int, int]
    unit: float


def read_pattern(path: Path, intensities: bool, support: tuple[int, int] | None) -> Pattern:
    """Read magnitudes, or their squares. The support defaults to half of each side, rounded up."""
    samples = _read(path)
    if (bad := np.count_nonzero(~np.isfinite(samples))) > 0:
        raise ValueError(f"a measurement must be finite, got {bad} NaN or infinite samples in {path}")
    if not intensities and samples.min() < 0:
        raise ValueError(
            f"magnitudes must not be negative, got {samples.min():g} in {path} "
            "(for background-subtracted intensities, set intensities=true)"
        )
    if samples.max() <= max(0, -samples.min()):
        raise ValueError(
            f"a measurement must hold a positive signal, got at most {samples.max():g} in {path}"
        )
    y = torch.from_numpy(np.sqrt(samples.clip(0)) if intensities else samples)
    height, width = support or ((y.shape[0] + 1) // 2, (y.shape[1] + 1) // 2)
    if height >= y.shape[0] or width >= y.shape[1]:
        raise ValueError(
            f"the support must be smaller than the measurement, {y.shape[0]}×{y.shape[1]} in {path}, "
            f"got {height}×{width}"
        )
    peak = y.max()
    y = _to_corner(y / peak, path)
    unit = 2 * y.norm() / (height * width) ** 0.5 / TYPICAL_RMS  # by Parseval, ‖x‖ = 2‖y‖
    return Pattern((y / unit).float(), (height, width), (unit * peak).item())


def _read(path: Path) -> NDArray[np.float64]:
    if path.suffix.lower() not in SUFFIXES:
        raise ValueError(f"a measurement must be a .npy, .tif or .tiff file, got {path}")
    samples = read_samples(path)
    if samples.ndim != 2 or not all(MIN_SIDE <= side <= MAX_SIDE for side in samples.shape):
        raise ValueError(
            f"a measurement must be 2-D with sides from {MIN_SIDE} to {MAX_SIDE}, "
            f"got shape {samples.shape} in {path}"
        )
    if samples.dtype.kind not in "fiu":
        raise ValueError(f"a measurement must hold real magnitudes, got {samples.dtype} in {path}")
    return np.array(samples, np.float64, order="C")


def _to_corner(y: Tensor, path: Path) -> Tensor:
    """Roll zero frequency to the corner from there or from the centre, give or take the pixel a flip moves.

    For a real non-negative image it is the brightest sample, and the one about which y is symmetric.
    """
    height, width = y.shape
    near = list(product((0, -1, 1), repeat=2))
    origins = [(top + i, left + j) for top, left in ((0, 0), (height // 2, width // 2)) for i, j in near]
    bright = [(-row, -column) for row, column in origins if y[row, column] >= y.max() / 2]
    if not bright:
        raise ValueError(
            "zero frequency must be the brightest sample and lie at the corner or the centre, got the "
            f"brightest at {divmod(int(y.argmax()), width)} of {height}×{width} in {path} "
            "(is the pattern off-centre, or behind a beam stop?)"
        )
    candidates = (y.roll(shift, (0, 1)) for shift in bright)
    return min(candidates, key=lambda rolled: (rolled - mirrored(rolled)).norm().item())
