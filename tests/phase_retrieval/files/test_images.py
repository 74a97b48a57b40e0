from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from phase_retrieval.files.folders import find_images
from phase_retrieval.files.images import load_image, load_truth
from phase_retrieval.files.selection import Source, select


def test_subfolders_are_groups_and_strays_are_skipped(folder):
    images = folder("top.JPG", "cells/a.png", "cells/day 2/b.TIF")
    for stray in ("notes.txt", "Thumbs.db", "._top.JPG", "__MACOSX/a.png", ".ipynb_checkpoints/a.png"):
        (images / stray).parent.mkdir(exist_ok=True)
        (images / stray).write_text("not an image")
    (images / "linked").symlink_to(folder("c.png", at="elsewhere"))
    (images / "cells" / "loop").symlink_to(images)
    found = {source.name: source.group for source in find_images(images)}
    assert found == {
        "top.JPG": "",
        "cells/a.png": "cells",
        "cells/day 2/b.TIF": "cells",
        "linked/c.png": "linked",
    }


def test_an_empty_folder_is_refused(tmp_path):
    with pytest.raises(ValueError, match="must hold an image"):
        find_images(tmp_path)


@settings(max_examples=50, derandomize=True)
@given(st.lists(st.integers(1, 20), min_size=1, max_size=4), st.integers(1, 30))
def test_a_limit_covers_the_groups_and_only_ever_adds_images(sizes, limit):
    sources = [Source(Path(), f"{g}/{i}", str(g)) for g, size in enumerate(sizes) for i in range(size)]
    chosen, everything = select(sources, limit), select(sources, None)
    assert sorted(everything, key=sources.index) == sources
    assert chosen == everything[:limit]
    assert len({source.group for source in chosen}) == min(limit, len(sizes))


def test_a_limit_spreads_over_the_names():
    sources = [Source(Path(), str(index), "") for index in range(16)]
    assert [source.name for source in select(sources, 4)] == ["0", "8", "4", "12"]


def test_fitting(picture, tmp_path):
    grey, path = picture(41, 60), tmp_path / "a.png"
    Image.fromarray(grey).save(path)
    np.testing.assert_array_equal(load_image(path, 32, "crop"), grey[4:36, 14:46])
    np.testing.assert_allclose(
        load_image(path, 32, "resize"), Image.fromarray(grey).resize((32, 32)), atol=1.5
    )
    enlarged = Image.fromarray(grey[:, 9:50]).resize((64, 64))
    np.testing.assert_allclose(load_image(path, 64, "crop"), enlarged, atol=1.5)


def test_a_black_image_is_refused(tmp_path):
    Image.new("L", (32, 32)).save(tmp_path / "dark.png")
    with pytest.raises(ValueError, match=r"all black.*dark\.png"):
        load_truth(tmp_path / "dark.png", 32, "crop")
