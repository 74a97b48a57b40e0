"""Contact sheets of reconstructions."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont
from torch import Tensor

CELL, CAPTION, GAP = 256, 20, 4  # pixels


def sheet(rows: Sequence[Sequence[tuple[str, Tensor]]]) -> NDArray[np.uint8]:
    """Rows of captioned 0–255 images, each scaled to fit a square cell."""
    across, down = CELL + GAP, CELL + CAPTION + GAP
    page = Image.new("L", (max(map(len, rows)) * across - GAP, len(rows) * down - GAP), 255)
    font = ImageFont.load_default(13)
    for i, row in enumerate(rows):
        for j, (caption, image) in enumerate(row):
            tile = Image.fromarray(image.nan_to_num().clamp(0, 255).round().byte().numpy())
            zoom = CELL / max(tile.size)
            size = (max(1, round(tile.width * zoom)), max(1, round(tile.height * zoom)))
            label = Image.new("L", (CELL, CAPTION), 255)
            ImageDraw.Draw(label).text((2, 3), caption.encode("ascii", "replace").decode(), 0, font)
            page.paste(label, (j * across, i * down))
            page.paste(tile.resize(size, Image.Resampling.BOX), (j * across, i * down + CAPTION))
    return np.asarray(page)
