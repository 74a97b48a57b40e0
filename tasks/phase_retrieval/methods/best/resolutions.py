"""One measurement as problems of several sizes, from a thumbnail to the whole image.

A coarse image stands for the full-size one that has its cosine coefficients and no others. That keeps the
edges of the support sharp, which a cropped spectrum alone would blur.
"""

import math
from typing import Protocol

import torch
from torch import Tensor

from phase_retrieval.problem.fourier import Magnitudes, PaddedFourier

Shape = tuple[int, int]
COARSEST = 24  # the smallest geometric mean of a thumbnail's sides
THINNEST = 16


class Resolution(Protocol):
    """|A x| ≈ `magnitudes` for (batch, *shape) images x in grey levels, and AᵀA ≈ I.

    Spectra are laid out as in `PaddedFourier`, and each row counts for `copies`.
    """

    shape: Shape
    magnitudes: Tensor
    copies: Tensor

    def forward(self, images: Tensor) -> Tensor: ...
    def adjoint(self, spectra: Tensor) -> Tensor: ...


def _cosines(size: int, count: int) -> Tensor:
    """The first `count` vectors of the orthonormal DCT-II, as (size, count)."""
    waves = torch.cos(torch.outer(torch.arange(size).double() + 0.5, torch.arange(count)) * (math.pi / size))
    return torch.nn.functional.normalize(waves, dim=0)


def _enlargement(size: int, small: int) -> Tensor:
    return _cosines(size, small) @ _cosines(small, small).T


def enlarge(images: Tensor, shape: Shape) -> Tensor:
    """Interpolate (batch, h, w) images with their own cosine series."""
    rows, columns = (
        _enlargement(size, small).to(images) * math.sqrt(size / small)
        for size, small in zip(shape, images.shape[1:], strict=True)
    )
    return rows @ images @ columns.T


class Whole:
    def __init__(self, measured: Magnitudes, shape: Shape) -> None:
        self.shape, self.magnitudes, self.copies = shape, 2 * measured.half, measured.copies
        self._padded = measured.y.shape
        self._norm: float = measured.y.numel() ** -0.5
        self._fourier = PaddedFourier(measured.y.new_zeros(0, *shape), self._padded)

    def forward(self, images: Tensor) -> Tensor:
        if len(images) != len(self._fourier.images):
            self._fourier = PaddedFourier(images, self._padded)
        torch.mul(images, self._norm, out=self._fourier.images)
        return self._fourier.forward()

    def adjoint(self, spectra: Tensor) -> Tensor:
        return self._fourier.adjoint(spectra) * self._norm


class Coarse:
    """Enlarging, padding and transforming are one small matrix for each axis."""

    def __init__(self, measured: Magnitudes, support: Shape, shape: Shape) -> None:
        bands: list[Tensor] = []
        matrices: list[Tensor] = []
        for padded, size, small in zip(measured.y.shape, support, shape, strict=True):
            limit = math.ceil(small * padded / (2 * size))
            bands.append(torch.arange(0 if bands else 1 - limit, limit))  # half of the second axis
            matrix = torch.fft.fft(_enlargement(size, small), padded, 0, "ortho")[bands[-1]]
            matrices.append(matrix.T.contiguous().to(measured.y.device, torch.complex64))
        self.shape, self.copies = shape, measured.copies[: len(bands[1])]
        shrinking = math.sqrt(math.prod(shape) / math.prod(support))
        self.magnitudes = 2 * shrinking * measured.half[: len(bands[1]), bands[0]]
        self._down, across = matrices
        self._up = self._down.mH.contiguous()
        # Images are real, so this axis takes real products, with interleaved real and imaginary parts.
        self._across = torch.view_as_real(across).flatten(1)
        self._back = torch.view_as_real(across * self.copies.T).flatten(1).T.contiguous()

    def forward(self, images: Tensor) -> Tensor:
        rows = torch.view_as_complex((images @ self._across).unflatten(-1, (-1, 2)))
        return rows.mT.contiguous() @ self._down

    def adjoint(self, spectra: Tensor) -> Tensor:
        return torch.view_as_real((spectra @ self._up).mT.contiguous()).flatten(-2) @ self._back


def resolutions(measured: Magnitudes, support: Shape) -> list[Resolution]:
    """From the coarsest to the whole image, each twice as fine as the last."""
    halvings = int(math.log2(math.sqrt(math.prod(support)) / COARSEST))
    sides = [
        [max(math.ceil(side / 2**count), min(side, THINNEST)) for side in support]
        for count in range(halvings, 0, -1)
    ]
    return [
        *(Coarse(measured, support, (rows, columns)) for rows, columns in sides),
        Whole(measured, support),
    ]
