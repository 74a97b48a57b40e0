"""Finding the files of one kind in a folder."""

from collections.abc import Sequence
from pathlib import Path

from harness import files_in
from phase_retrieval.files.selection import Source

IMAGES = (".bmp", ".gif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp")


def find_images(folder: Path) -> list[Source]:
    if not folder.is_dir():
        raise ValueError(f"images are given as a folder, got the file {folder}")
    return find_files(folder, IMAGES, "an image")


def find_files(folder: Path, suffixes: Sequence[str], kind: str) -> list[Source]:
    """Every file of a kind under a folder, without hidden files, such as macOS's `._name.png`."""
    sources = [_source(path, folder) for path in files_in(folder) if path.suffix.lower() in suffixes]
    if not sources:
        raise ValueError(f"the folder must hold {kind} ({' '.join(suffixes)}), got none in {folder}")
    return sources


def _source(path: Path, folder: Path) -> Source:
    relative = path.relative_to(folder)
    return Source(path, relative.as_posix(), relative.parts[0] if len(relative.parts) > 1 else "")
