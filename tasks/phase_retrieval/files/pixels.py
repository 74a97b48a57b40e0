"""Decoding one image file the way a viewer shows it, or one NumPy array."""

import warnings
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

MAX_PIXELS = 150_000_000
FLIPS: dict[int, tuple[int, ...]] = {2: (1,), 3: (0, 1), 4: (0,), 6: (1,), 7: (0, 1), 8: (0,)}  # by EXIF tag
LUMA = np.array([0.299, 0.587, 0.114], np.float32)  # ITU-R 601, as in Pillow's convert("L")
# What white may be in a file of more than 8 bits: 0–1 floats, 8-bit values, a 12-bit camera, 16 bits.
WHITES = (1, 255, 4095, 65535)
OVERSHOOT = 0.25  # how far filtering may leave floats outside their range


def read_samples(path: Path) -> NDArray[Any]:
    """The upright (h, w) picture in the file's own units; colour as its luma, over a black background."""
    if path.suffix.lower() == ".npy":
        return _array(path)
    try:
        # Warnings are about metadata, or a size that is checked below. Pillow gets an open file because,
        # given a path, it maps an uncompressed TIFF with a quarter-turn orientation into scrambled rows.
        with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
            deep = _deep_tiff(path) if file.read(2) in (b"II", b"MM") else None
            return _with_pillow(file) if deep is None else deep
    except UnidentifiedImageError:
        raise ValueError(f"cannot read the image {path}: it is damaged, or in no known format") from None
    except Exception as error:  # decoders meet a damaged file with errors of every type
        raise ValueError(f"cannot read the image {path}: {error}") from None


def _array(path: Path) -> NDArray[Any]:
    """Mapped, so that its shape can be refused before it is read."""
    try:
        samples: NDArray[Any] = np.lib.format.open_memmap(path, mode="r").squeeze()
        if samples.ndim != 2:
            raise ValueError(f"it must be 2-D, got shape {samples.shape}")
        if samples.dtype.kind not in "bfiuc":
            raise ValueError(f"it holds {samples.dtype}")
        _check_size(*samples.shape)
    except Exception as error:  # a damaged header fails in the tokeniser, the parser or the mapping
        raise ValueError(f"cannot read {path} as a NumPy array of numbers: {error}") from None
    return samples


def _check_size(height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise ValueError(f"an image may have at most {MAX_PIXELS:,} pixels, got {height}×{width}")


def _with_pillow(file: BinaryIO) -> NDArray[Any]:
    with Image.open(file) as image:
        _check_size(image.height, image.width)
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith(("I", "F")):
            return np.asarray(image)
        if not image.has_transparency_data:
            return np.asarray(image.convert("L"))
        colour = image.convert("RGBA")
        black = Image.new("L", image.size)
        return np.asarray(Image.composite(colour.convert("L"), black, colour.getchannel("A")))


def _deep_tiff(path: Path) -> NDArray[Any] | None:
    """A TIFF of more than 8 bits, which Pillow may truncate or refuse; None for those that Pillow reads."""
    with tifffile.TiffFile(path) as tiff:
        page = tiff.series[0].keyframe
        if (planes := tiff.series[0].size // page.size) > 1:
            raise ValueError(f"a TIFF must hold one picture, got a stack of {planes}")
        _check_size(page.imagelength, page.imagewidth)
        codecs = tifffile.TIFF
        decodable = page.compression in codecs.DECOMPRESSORS and page.predictor in codecs.UNPREDICTORS
        if page.bitspersample < 16 or not decodable:
            return None
        samples = page.asarray()
        orientation = page.tags.valueof("Orientation", 1)
    if "S" in page.axes:
        samples = np.moveaxis(samples, page.axes.index("S"), -1)
        grey = samples[..., :3] @ LUMA if samples.shape[-1] >= 3 else samples[..., 0]
        if tifffile.EXTRASAMPLE.UNASSALPHA in page.extrasamples and samples[..., -1].any():
            grey = grey * (samples[..., -1] / samples[..., -1].max())
        samples = grey
    if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE and samples.dtype.kind == "u":
        samples = ~samples
    if orientation > 4:
        samples = samples.T
    return np.flip(samples, FLIPS.get(orientation, ()))


def read_grey(path: Path) -> NDArray[np.float32]:
    """(h, w) grey levels from 0 to 255. Deeper files are scaled from the first of WHITES that holds them."""
    samples = read_samples(path)
    grey = np.array(samples.real, np.float32, order="C")
    if samples.dtype == np.uint8:
        return grey
    if samples.dtype.kind == "c" or not np.isfinite(grey).all():
        raise ValueError(f"pixels must be real and finite, got complex, NaN or infinite ones in {path}")
    peak, slack = float(grey.max()), OVERSHOOT * (samples.dtype.kind == "f")
    white = next((white for white in WHITES if peak <= white * (1 + slack)), peak)
    if grey.min() < -slack * white:
        raise ValueError(f"pixels must not be negative, got {grey.min():g} in {path}")
    return (grey / np.float32(white / 255)).clip(0, 255)
