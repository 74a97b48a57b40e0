"""Every pixel's square neighbourhood, a band of rows at a time."""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn import functional as F

BAND_SAMPLES = {"cpu": 2**17, "cuda": 2**23}  # of one map: a CPU wants its cache, a GPU few launches


def offsets(radius: int, like: Tensor) -> Tensor:
    """(side², 2), in the order of a flattened window."""
    line = torch.arange(-radius, radius + 1, dtype=like.dtype, device=like.device)
    return torch.stack(torch.meshgrid(line, line, indexing="ij"), -1).flatten(0, 1)


def window(maps: Tensor, radius: int) -> Tensor:
    """Maps (C, NX, NY) → a view (C, side, side, NX, NY) of each pixel's neighbours, with 0 past an edge."""
    _, nx, ny = maps.shape
    return F.pad(maps, (radius,) * 4).unfold(1, nx, 1).unfold(2, ny, 1)


def bands(view: Tensor, cost: int = 1) -> Iterator[tuple[slice, Tensor]]:
    """A `window` by bands of rows, which are `cost` times narrower where many maps are worked on at once."""
    _, side, _, nx, ny = view.shape
    count = max(1, BAND_SAMPLES[view.device.type] // (cost * ny * side**2))
    for start in range(0, nx, count):
        rows = slice(start, start + count)
        yield rows, view[..., rows, :]
