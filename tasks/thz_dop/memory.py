"""Whether a fit will find room, judged from the scan's shape alone."""

import psutil
import torch

from thz_dop.best.whitening import MOST_DEPTHS
from thz_dop.methods import BATCH, Settings


def loading_bytes(nz: int, pixels: int) -> int:
    """Up to three double-precision copies while a scan is read and made noisy, and the noise's tones."""
    return 48 * nz * pixels + 10 * nz**2


def fitting_bytes(nz: int, pixels: int, settings: Settings) -> int:
    """Two copies of the scan, and the method's own tensors, in float32, with room for a fragmented heap."""
    own = 1200 * pixels  # the maps and L-BFGS's history of them
    if settings.method == "ppae":
        own = 1000 * nz * min(pixels, BATCH)
    elif settings.method == "dop":
        channels, skip = settings.architecture
        activations = sum((5 * skip + 16 * c) * pixels // 4**level for level, c in enumerate(channels))
        weights = 2 * nz * (skip + 9 * channels[0]) + sum(c * (10 * skip + 36 * c) for c in channels)
        factoring = 80 * nz * min(pixels, 2 * nz)
        own = 4 * activations + 20 * weights + factoring
    if settings.uses_best:  # its search and windows, and the eigenvectors along z
        own = max(own, (3000 + 40 * nz) * pixels + 50 * nz**2)
    return 16 * nz * pixels + own


def require_memory(shape: tuple[int, int, int], settings: Settings, device: torch.device, name: str) -> None:
    """Raise ValueError if the scan `name`, of `shape` (NZ, NX, NY), can't be loaded or fitted."""
    nz, nx, ny = shape
    if settings.uses_best and nz > MOST_DEPTHS:
        raise ValueError(
            f"best takes at most {MOST_DEPTHS:,} depths, got NZ = {nz:,} in {name}; crop it along z"
        )
    host = room = psutil.virtual_memory().available
    if device.type == "cuda":
        room = torch.cuda.get_device_properties(device).total_memory
    needs = (loading_bytes(nz, nx * ny), fitting_bytes(nz, nx * ny, settings))
    for need, available, where in zip(
        needs, (host, room), ("main", "GPU" if device.type == "cuda" else "main"), strict=True
    ):
        if need > available:
            raise ValueError(
                f"{name} is too large for memory: {nz}×{nx}×{ny} samples need about {need / 1e9:,.1f} GB "
                f"of {where} memory, and {available / 1e9:,.1f} GB is available"
            )
