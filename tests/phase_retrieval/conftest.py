import numpy as np
import pytest
import torch
from PIL import Image
from scipy.ndimage import gaussian_filter

from phase_retrieval.network import DESIGNS
from phase_retrieval.weights import SHIPPED, load_weights


@pytest.fixture(scope="session")
def picture():
    """Makes a seeded 8-bit image of bright shapes on a darker ground."""

    def make(height=32, width=32, seed=0):
        field = gaussian_filter(np.random.default_rng(seed).standard_normal((height, width)), 2)
        return (60 + 140 * (field > 0) + 40 * field / np.abs(field).max()).astype(np.uint8)

    return make


@pytest.fixture(scope="session")
def image(picture):
    return lambda *arguments, **keywords: torch.from_numpy(picture(*arguments, **keywords)).float()


@pytest.fixture
def folder(tmp_path, picture):
    """Makes a folder with a different picture under each name."""

    def make(*names, at="images", seed=0):
        for index, name in enumerate(names):
            path = tmp_path / at / name
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(picture(40, 48, seed + index)).save(path)
        return tmp_path / at

    return make


@pytest.fixture(scope="session")
def shipped():
    return {name: load_weights(SHIPPED, name) for name in DESIGNS}
