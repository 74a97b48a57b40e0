"""The Fourier transform of zero-padded images, and measured magnitudes laid out to match it."""

import torch
from torch import Tensor

TINY = 1e-20  # keeps 1 / |Fx| finite where the spectrum vanishes


class PaddedFourier:
    """The plain DFT of real (batch, h, w) images zero-padded to (H, W), with reused buffers.

    Spectra are the (batch, W // 2 + 1, H) half, transposed so that both passes run along memory.
    """

    def __init__(self, images: Tensor, padded: torch.Size) -> None:
        batch, self.height, self.width = images.shape
        half = padded[1] // 2 + 1
        self.rows = images.new_zeros(batch, self.height, padded[1])
        self.columns = images.new_zeros(batch, half, padded[0], dtype=images.dtype.to_complex())
        # Transposing straight from a power-of-two stride thrashes the cache, so go through an odd one.
        self.kept_columns = self.columns.new_empty(batch, half, self.height | 1)[..., : self.height]
        self.kept_rows = self.columns.new_empty(batch, self.height, half)
        self.images = self.rows[..., : self.width]
        self.images.copy_(images)

    def forward(self) -> Tensor:
        """The spectrum of `self.images`, which the caller may overwrite between calls."""
        self.columns[..., : self.height].copy_(torch.fft.rfft(self.rows).mT)
        spectrum: Tensor = torch.fft.fft(self.columns)
        return spectrum

    def adjoint(self, spectrum: Tensor) -> Tensor:
        """H · W times the inverse DFT, inside the support."""
        self.kept_columns.copy_(torch.fft.ifft(spectrum, norm="forward")[..., : self.height])
        self.kept_rows.copy_(self.kept_columns.mT)
        rows: Tensor = torch.fft.irfft(self.kept_rows, n=self.rows.shape[-1], norm="forward")
        return rows[..., : self.width]


def mirrored(y: Tensor) -> Tensor:
    """y(−k), for (H, W) samples with zero frequency at the corner."""
    return y.flip(0, 1).roll((1, 1), (0, 1))


class Magnitudes:
    """Measured (H, W) magnitudes y = |orthonormal DFT| / 2, laid out for `PaddedFourier`.

    A real image's spectrum is measured twice, at k and −k. Taking the real part of x' averages the two,
    so the average is taken once here.
    """

    def __init__(self, y: Tensor) -> None:
        self.y = y
        self.gain = 2 * y.numel() ** 0.5  # plain DFT over the protocol's
        half = y.shape[1] // 2 + 1
        even = (y + mirrored(y)) / 2
        self.half = even[:, :half].T.contiguous()
        # Columns 0 and W / 2 are their own mirror images; every other one stands for two.
        columns = torch.arange(half, device=y.device)
        self.copies = torch.where(2 * columns % y.shape[1] == 0, 1.0, 2.0)[:, None]
        self.odd_energy = (y - even).square().sum()
        self.energy = y.square().sum()
        # As complex numbers with no imaginary part, and with the inverse DFT's 1 / (H · W) folded in.
        target = self.half * (self.gain / y.numel())
        self.target = torch.stack([target, torch.zeros_like(target)], -1).flatten()

    def residual(self, images: Tensor) -> Tensor:
        """‖y − |Fx|‖ / ‖y‖ over all H · W samples, for each of (batch, h, w) images."""
        misfit = PaddedFourier(images, self.y.shape).forward().abs() / self.gain - self.half
        return torch.sqrt(((misfit.square() * self.copies).sum((1, 2)) + self.odd_energy) / self.energy)
