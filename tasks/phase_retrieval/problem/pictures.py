"""Contact sheets of the first cases, under the same names and on the same scales for every method."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont
from torch import Tensor

from phase_retrieval.problem.scoring import PEAK, orient, score
from phase_retrieval.problem.solving import Solved

PICTURED = 8  # cases
PER_ROW = 4
ERROR_GAIN = 4  # white is an error of 64 grey levels
SIDE, CAPTION, GAP = 256, 20, 4  # pixels


class Tile(NamedTuple):
    caption: str
    image: Tensor  # 0–255


def sheets(cases: Sequence[Solved]) -> dict[str, NDArray[np.uint8]]:
    strips = [_strip(solved) for solved in cases]
    if cases[0].case.truth is None:
        names = [solved.case.source.name for solved in cases]
        tiles = {"reconstruction": [Tile(n, strip[-1].image) for n, strip in zip(names, strips, strict=True)]}
    else:
        tiles = {
            "truth": [strip[0] for strip in strips],
            "reconstruction": [strip[-1] for strip in strips],
            "error": [_error(strip[0], strip[-1]) for strip in strips],
        }
    return {name: _sheet(_wrapped(row)) for name, row in tiles.items()} | {"stages": _sheet(strips)}


def displayed(image: Tensor, solved: Solved) -> Tensor:
    """One of a case's steps in 0–255, turned as it is scored. Without a truth, the result's peak is white."""
    case = solved.case
    if case.truth is None:
        return image * PEAK / solved.solution.image.max()
    return orient(image * case.grey, case.truth)


def _strip(solved: Solved) -> list[Tile]:
    """The truth if there is one, and then each step."""
    truth = solved.case.truth
    steps = [Tile(title, displayed(image, solved)) for title, image in solved.solution.steps.items()]
    if truth is None:
        return steps
    caption = "{0}: {psnr:.2f} dB, SSIM {ssim:.2f}"
    scored = [Tile(caption.format(title, **score(image, truth)), image) for title, image in steps]
    return [Tile(solved.case.source.name, truth), *scored]


def _error(truth: Tile, result: Tile) -> Tile:
    difference = (result.image.clamp(0, PEAK) - truth.image).abs()
    return Tile(f"{ERROR_GAIN} x |error|: {truth.caption}", ERROR_GAIN * difference)


def _wrapped(tiles: list[Tile]) -> list[list[Tile]]:
    return [tiles[first : first + PER_ROW] for first in range(0, len(tiles), PER_ROW)]


def _sheet(rows: Sequence[Sequence[Tile]]) -> NDArray[np.uint8]:
    across, down = SIDE + GAP, SIDE + CAPTION + GAP
    page = Image.new("L", (max(map(len, rows)) * across - GAP, len(rows) * down - GAP), 255)
    font = ImageFont.load_default(13)
    for i, row in enumerate(rows):
        for j, (caption, image) in enumerate(row):
            label = Image.new("L", (SIDE, CAPTION), 255)
            ImageDraw.Draw(label).text((2, 3), caption.encode("ascii", "replace").decode(), 0, font)
            page.paste(label, (j * across, i * down))
            page.paste(_fitted(image), (j * across, i * down + CAPTION))
    return np.asarray(page)


def _fitted(image: Tensor) -> Image.Image:
    """Scaled to fit a square of SIDE."""
    grey = image.nan_to_num().clamp(0, PEAK).round().byte()
    picture = Image.fromarray(grey.numpy())
    zoom = SIDE / max(picture.size)
    width, height = (max(1, round(side * zoom)) for side in picture.size)
    return picture.resize((width, height), Image.Resampling.BOX)
