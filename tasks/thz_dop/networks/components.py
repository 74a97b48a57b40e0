"""A network's input as its principal components, which a network may read in place of the input itself."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

STRIP_PIXELS = {"cpu": 2**13, "cuda": 2**22}  # a CPU wants blocks that it can cache and reuse


class Components(NamedTuple):
    """An image's principal components: image = its mean + basis · coordinates.

    `padded` holds the coordinates, (1, rank, NX + 2, NY + 2) with a reflected border. They are uncorrelated,
    with `variance` (rank,). `basis` is (C, rank).
    """

    padded: Tensor
    variance: Tensor
    basis: Tensor

    @property
    def shape(self) -> tuple[int, int]:
        return self.padded.shape[2] - 2, self.padded.shape[3] - 2

    def to(self, dtype: torch.dtype) -> "Components":
        return self._replace(padded=self.padded.to(dtype))

    def strips(self) -> list[Tensor]:
        """Bands of rows, each with its own border."""
        nx, ny = self.shape
        rows = max(4, STRIP_PIXELS[self.padded.device.type] // ny)
        return [self.padded[:, :, start : start + rows + 2] for start in range(0, nx, rows)]


def principal_components(image: Tensor, device: torch.device) -> Components:
    """Factor an image (1, C, NX, NY) whose values are of order 1.

    A band-limited scan has a rank far below C, which makes the layers that read it that much cheaper.
    Only directions at the level of float32 rounding are dropped.
    """
    pixels = image[0].flatten(1).T
    mean = pixels.mean(0)
    triangle = pixels.new_empty(0, pixels.shape[1], dtype=torch.float64)
    for rows in pixels.split(4096):
        triangle = torch.linalg.qr(torch.cat([triangle, rows.double() - mean]), mode="r").R
    _, singular, directions = torch.linalg.svd(triangle, full_matrices=False)
    variance = singular.square() / len(pixels)
    rank = max(1, int((variance > 1e-11).sum()))
    basis = directions[:rank].T.float()
    coordinates = torch.cat([(rows - mean) @ basis for rows in pixels.split(4096)])
    channels_last = coordinates.view(1, *image.shape[2:], rank).movedim(-1, 1)
    padded = F.pad(channels_last, (1, 1, 1, 1), mode="reflect")
    return Components(padded.to(device), variance[:rank].float().to(device), basis.to(device))
