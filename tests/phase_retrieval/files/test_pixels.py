import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from phase_retrieval.files import pixels
from phase_retrieval.files.pixels import read_grey


def colour(grey):
    return np.dstack([grey] * 3)


def pillow(convert, **options):
    return lambda path, grey: convert(grey).save(path, **options)


def tiff(convert, **options):
    return lambda path, grey: tifffile.imwrite(path, convert(grey), **options)


def deep(grey):
    return grey.astype(np.uint16) * 257


WRITERS = {
    "plain.PNG": pillow(Image.fromarray),
    "deep.png": pillow(lambda grey: Image.fromarray(deep(grey))),
    "deep.pgm": pillow(lambda grey: Image.fromarray(deep(grey))),
    "colour.bmp": pillow(lambda grey: Image.fromarray(colour(grey))),
    "opaque.png": pillow(lambda grey: Image.fromarray(grey).convert("RGBA")),
    "grey-alpha.png": pillow(lambda grey: Image.fromarray(grey).convert("LA")),
    "palette.gif": pillow(Image.fromarray),
    "cmyk.tif": pillow(lambda grey: Image.fromarray(grey).convert("CMYK")),
    "lzw.tif": pillow(lambda grey: Image.fromarray(deep(grey)), compression="tiff_lzw"),
    "float-predictor.tif": pillow(
        lambda grey: Image.fromarray(grey.astype(np.float32)),
        compression="tiff_adobe_deflate",
        tiffinfo={317: 3},
    ),
    "really-png.tif": pillow(Image.fromarray, format="PNG"),
    "big-endian.TIFF": tiff(deep, byteorder=">"),
    "colour16.tif": tiff(lambda grey: colour(deep(grey)), photometric="rgb"),
    "planar.tif": tiff(lambda grey: np.stack([deep(grey)] * 3), photometric="rgb", planarconfig="separate"),
    "alpha16.tif": tiff(
        lambda grey: np.dstack([colour(deep(grey)), deep(grey * 0 + 255)]), photometric="rgb"
    ),
    "white-is-zero.tif": tiff(lambda grey: ~deep(grey), photometric="miniswhite"),
    "camera12.tif": tiff(lambda grey: (grey * (4095 / 255)).round().astype(np.uint16)),
    "widened.tif": tiff(lambda grey: grey.astype(np.uint16)),
    "unit-float.tif": tiff(lambda grey: grey / 255),
    "float.tif": tiff(lambda grey: grey.astype(np.float32)),
    "unit-float.npy": lambda path, grey: np.save(path, np.asfortranarray(grey / 255)),
    "one-plane.tif": tiff(lambda grey: deep(grey)[None]),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_way_of_saving_reads_the_same(name, picture, tmp_path):
    grey = picture(20, 28)
    WRITERS[name](tmp_path / name, grey)
    np.testing.assert_allclose(read_grey(tmp_path / name), grey, atol=0.04)


def test_colour_is_pillows_luma(picture, tmp_path):
    photo = Image.fromarray(np.dstack([picture(seed=seed) for seed in range(3)]))
    photo.save(tmp_path / "a.png")
    np.testing.assert_array_equal(read_grey(tmp_path / "a.png"), photo.convert("L"))


def test_transparent_pixels_are_black(picture, tmp_path):
    grey = picture()
    opaque = grey > 128
    Image.fromarray(np.dstack([colour(grey), opaque * np.uint8(255)])).save(tmp_path / "a.png")
    np.testing.assert_array_equal(read_grey(tmp_path / "a.png"), grey * opaque)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied(orientation, picture, tmp_path):
    grey = picture(20, 28)
    stored = Image.fromarray(grey)
    stored.getexif()[274] = orientation
    stored.save(tmp_path / "a.png", exif=stored.getexif())
    for name, samples in {"b.tif": grey, "c.tif": deep(grey)}.items():
        tifffile.imwrite(tmp_path / name, samples, extratags=[(274, "H", 1, orientation)])
    for name in ("a.png", "b.tif", "c.tif"):
        np.testing.assert_array_equal(read_grey(tmp_path / name), ImageOps.exif_transpose(stored))


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        (np.ones((5, 8, 8), np.uint8), "a stack of 5"),
        (np.full((8, 8), np.nan), "real and finite"),
        (np.full((8, 8), -7, np.int16), "must not be negative, got -7"),
    ],
)
def test_ambiguous_files_are_refused_by_name(samples, message, tmp_path):
    tifffile.imwrite(tmp_path / "bad.tif", samples)
    with pytest.raises(ValueError, match=message) as error:
        read_grey(tmp_path / "bad.tif")
    assert "bad.tif" in str(error.value)


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.tif"])
@pytest.mark.parametrize("kept", [0, 0.02, 0.6])
def test_truncated_files_are_refused_by_name(name, kept, picture, tmp_path):
    path = tmp_path / name
    Image.fromarray(picture(64, 64)).save(path)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(ValueError, match=f"cannot read the image .*{name}"):
        read_grey(path)


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_the_size_limit(name, picture, tmp_path, monkeypatch):
    monkeypatch.setattr(pixels, "MAX_PIXELS", 1000)
    Image.fromarray(deep(picture())).save(tmp_path / name)
    with pytest.raises(ValueError, match="at most 1,000 pixels, got 32×32"):
        read_grey(tmp_path / name)
