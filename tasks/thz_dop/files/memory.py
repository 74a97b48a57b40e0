"""Whether a trial will find room, judged from the scans' shapes alone."""

from collections.abc import Callable
from pathlib import Path

import psutil
import torch

from thz_dop.files.cases import find_cases
from thz_dop.files.scans import scan_shape
from thz_dop.problem.model import Sampling

Shapes = dict[str, tuple[int, int, int]]
Need = Callable[[int, int], int]  # bytes, from NZ and the number of pixels


def shapes_of(scan: Path | None, truth: Path | None, size: int) -> Shapes:
    """Each scan's (NZ, NX, NY), under the name that an error gives it."""
    if scan:
        return {str(case.scan): scan_shape(case.scan) for case in find_cases(scan, truth)}
    return {f"size={size}": (len(Sampling().z), size, size)}


def require_room_to_load(shapes: Shapes) -> None:
    """Up to three double-precision copies while a scan is read and made noisy, and the noise's tones."""
    require(shapes, lambda nz, pixels: 48 * nz * pixels + 10 * nz**2, on_gpu=False)


def require_room_to_solve(shapes: Shapes, own: Need) -> None:
    """For three single-precision copies of the scan, and a method's `own` tensors."""
    require(shapes, lambda nz, pixels: 24 * nz * pixels + own(nz, pixels), torch.cuda.is_available())


def room_for(own: Need) -> Callable[[Path | None, Path | None, int], None]:
    """The same, as one of a plug-in's checks."""

    def check_memory(scan: Path | None, truth: Path | None, size: int) -> None:
        require_room_to_solve(shapes_of(scan, truth, size), own)

    return check_memory


def require(shapes: Shapes, need: Need, on_gpu: bool) -> None:
    room = torch.cuda.get_device_properties().total_memory if on_gpu else psutil.virtual_memory().available
    for name, (nz, nx, ny) in shapes.items():
        if (needed := need(nz, nx * ny)) > room:
            raise ValueError(
                f"{name} is too large for memory: {nz}×{nx}×{ny} samples need about {needed / 1e9:,.1f} GB "
                f"of {'GPU' if on_gpu else 'main'} memory, and {room / 1e9:,.1f} GB is available"
            )
