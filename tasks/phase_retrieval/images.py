"""Finding images in a folder, and reading them as grey levels from 0 to 255."""

import hashlib
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from phase_retrieval.pixels import read_grey

Fit = Literal["crop", "resize"]
SUFFIXES = (".bmp", ".gif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp")


@dataclass(frozen=True)
class Source:
    """An image file, its path inside the folder, and its group: the top subfolder, or "" outside any."""

    path: Path
    name: str
    group: str


def find_images(folder: Path) -> list[Source]:
    """Every image under a folder, without hidden files, such as macOS's `._name.png`, and other strays."""
    if not folder.is_dir():
        raise ValueError(f"images are given as a folder, got the file {folder}")
    sources = [_source(path, folder) for path in _walk(folder, ()) if path.suffix.lower() in SUFFIXES]
    if not sources:
        raise ValueError(f"an image folder must hold an image ({' '.join(SUFFIXES)}), got none in {folder}")
    return sources


def _walk(folder: Path, parents: tuple[Path, ...]) -> list[Path]:
    """Follows links, which is how data sets are often assembled, but not round in a circle."""
    if folder.resolve() in parents:
        return []
    entries = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX")))
    inside = (*parents, folder.resolve())
    return [path for entry in entries for path in (_walk(entry, inside) if entry.is_dir() else [entry])]


def _source(path: Path, folder: Path) -> Source:
    relative = path.relative_to(folder)
    return Source(path, relative.as_posix(), relative.parts[0] if len(relative.parts) > 1 else "")


def select(sources: list[Source], limit: int | None) -> list[Source]:
    """The first `limit` of an order that takes the groups in turn and spreads over each group's names.

    A larger limit only adds images. The spread is the bit-reversed order (first, middle, quarters, …),
    since neighbouring names tend to be the same kind of image.
    """
    groups: dict[str, list[Source]] = {}
    for source in sources:
        groups.setdefault(source.group, []).append(source)
    spread = [
        [group[index] for index in sorted(range(len(group)), key=lambda index: f"{index:032b}"[::-1])]
        for group in groups.values()
    ]
    return [source for turn in zip_longest(*spread) for source in turn if source][:limit]


def _resized(grey: NDArray[np.float32], height: int, width: int) -> NDArray[np.float32]:
    return np.asarray(Image.fromarray(grey).resize((width, height), Image.Resampling.BICUBIC)).clip(0, 255)


def load_image(path: Path, size: int, fit: Fit, position: tuple[float, float] = (0.5, 0.5)) -> Tensor:
    """A (size, size) float32 image: the whole picture resized, or a crop at `position` (0 to 1 each way).

    A picture too small to crop is first enlarged until it covers the square.
    """
    grey = read_grey(path)
    if fit == "resize":
        grey = _resized(grey, size, size)
    elif (shortest := min(grey.shape)) < size:
        grey = _resized(_cut(grey, shortest, position), size, size)
    return torch.from_numpy(_cut(grey, size, position).copy())


def _cut(grey: NDArray[np.float32], size: int, position: tuple[float, float]) -> NDArray[np.float32]:
    top, left = (int((side - size) * share) for side, share in zip(grey.shape, position, strict=True))
    return grey[top : top + size, left : left + size]


def load_truth(path: Path, size: int, fit: Fit) -> Tensor:
    """An image to measure and score."""
    image = load_image(path, size, fit)
    if not image.any():
        raise ValueError(f"an image must not be all black, got no signal in {path} (size={size}, fit={fit})")
    return image


def fingerprint(image: Tensor) -> int:
    """The same for the same grey levels, whatever the file's name, format or bit depth."""
    return int.from_bytes(hashlib.sha256(image.round().byte().numpy().tobytes()).digest()[:8])
