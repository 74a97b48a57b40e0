"""Channel statistics that let the U-net's first scale fold its batch norms into its weights."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

STRIP_PIXELS = {"cpu": 2**13, "cuda": 2**22}  # a CPU wants blocks that it can cache and reuse


class Components(NamedTuple):
    """An image's principal components: image = mean + basis · coordinates.

    `padded` holds the coordinates, (1, rank, NX + 2, NY + 2) with a reflected border. They are uncorrelated,
    with `variance` (rank,). `basis` is (C, rank).
    """

    padded: Tensor
    variance: Tensor
    basis: Tensor

    @property
    def shape(self) -> tuple[int, int]:
        return self.padded.shape[2] - 2, self.padded.shape[3] - 2

    def strips(self) -> list[Tensor]:
        """Bands of rows, each with its own border."""
        nx, ny = self.shape
        rows = max(4, STRIP_PIXELS[self.padded.device.type] // ny)
        return [self.padded[:, :, start : start + rows + 2] for start in range(0, nx, rows)]


def components(image: Tensor, device: torch.device, dtype: torch.dtype) -> Components:
    """Factor an image (1, C, NX, NY) whose values are of order 1.

    A band-limited scan has a rank far below C, which makes the layers that read it that much cheaper.
    Only directions at the level of float32 rounding are dropped.
    """
    pixels = image[0].flatten(1).T
    mean, triangle = pixels.mean(0), pixels.new_empty(0, pixels.shape[1], dtype=torch.float64)
    for rows in pixels.split(4096):
        triangle = torch.linalg.qr(torch.cat([triangle, rows.double() - mean]), mode="r").R
    _, singular, directions = torch.linalg.svd(triangle, full_matrices=False)
    variance = singular.square() / len(pixels)
    rank = max(1, int((variance > 1e-11).sum()))
    basis = directions[:rank].T.float()
    coordinates = torch.cat([(rows - mean) @ basis for rows in pixels.split(4096)])
    padded = F.pad(coordinates.view(1, *image.shape[2:], rank).movedim(-1, 1), (1, 1, 1, 1), mode="reflect")
    return Components(padded.to(device, dtype), variance[:rank].float().to(device), basis.to(device))


class InteriorVariance(torch.autograd.Function):
    """Each channel's variance over strips (1, C, rows + 2, NY + 2), borders left out: (C,) in float32.

    It is `var`, without a float32 copy of the whole image in either direction.
    """

    @staticmethod
    def forward(ctx: Any, *strips: Tensor) -> Tensor:
        interiors = [strip[0, :, 1:-1, 1:-1].movedim(0, -1) for strip in strips]
        # Sums about one row's mean don't cancel when a channel is nearly constant.
        origin = interiors[0][-1].float().mean(0)
        sums, ctx.count = origin.new_zeros(2, len(origin)), 0
        for interior in interiors:
            centred = interior.to(torch.float32, copy=True).sub_(origin).flatten(0, 1)
            sums[0] += centred.sum(0)
            sums[1] += centred.square_().sum(0)
            ctx.count += len(centred)
        shift, square = sums / ctx.count
        ctx.save_for_backward(origin + shift, *strips)
        variance: Tensor = square - shift.square()
        return variance

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, ...]:
        mean, *strips = ctx.saved_tensors
        zero, slope = torch.zeros_like(mean), upstream * 2 / ctx.count
        # An evaluation-mode norm is (x − mean) · slope in one pass, with float32 coefficients.
        gradients = tuple(F.batch_norm(strip, mean, zero, slope, zero, eps=1.0) for strip in strips)
        for gradient in gradients:
            gradient[:, :, :: gradient.shape[2] - 1] = 0
            gradient[:, :, :, :: gradient.shape[3] - 1] = 0
        return gradients
