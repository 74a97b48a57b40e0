import csv
import itertools
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.ndimage import gaussian_filter

from harness.task.loading import load_task
from harness.task.preflight import Preflight
from harness.trial.context import Context, Scope
from harness.trial.messages import Surroundings
from phase_retrieval.networks.resunet import ResUNet
from phase_retrieval.networks.unet import UNet
from phase_retrieval.networks.weights import load_network

SMALL = {"size": 32, "m": 2, "s": 5, "n": 10, "rounds": 2, "prdeep_iterations": 1, "effort": 0.02}
SHORT_TRAINING = {"width": 2, "epochs": 2, "crops": 1, "train_m": 1, "train_n": 5, "train_rounds": 2}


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
    designs = {"dnn1": UNet, "dnn2": UNet, "denoiser": UNet, "prior": ResUNet}
    return {role: load_network(role, design) for role, design in designs.items()}


@pytest.fixture(scope="session")
def blocks():
    """Gives the code blocks of one language in a page of the docs."""

    def read(page, language):
        text = (Path(__file__).parents[2] / "docs" / page).read_text(encoding="utf-8")
        return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)

    return read


@dataclass
class Trial:
    metrics: dict
    files: Path
    points: list

    def __getitem__(self, metric):
        return self.metrics[metric]

    @property
    def table(self):
        with (self.files / "per_image.csv").open(encoding="utf-8") as file:
            return {row["image"]: row for row in csv.DictReader(file)}


@pytest.fixture
def trial(tmp_path):
    """Checks and runs one small trial in this process. A test's trials share a stage cache."""
    numbers, tasks, out = itertools.count(), {}, tmp_path / "out"

    def run(task="phase_retrieval", seed=0, **given):
        if task not in tasks:
            tasks[task] = load_task(task, tmp_path)
        params = Preflight(tasks[task], out)(SMALL | SHORT_TRAINING | given).params
        files, points = out / str(next(numbers)), []
        surroundings = Surroundings(out / "cache", False, 1, "a processor", [str(tmp_path)] * 2)
        ctx = Context(surroundings, Scope(seed, files, None, points.extend, list))
        return Trial(tasks[task].task(params, ctx), files, points)

    return run


@pytest.fixture
def computed(tmp_path):
    """Counts a stage's entries in the cache of `trial`."""
    return lambda stage: len(list((tmp_path / "out" / "cache").glob(f"{stage}-*.stage")))


@pytest.fixture
def own(tmp_path):
    """Saves a plug-in called `mine`, and gives the value that names it."""
    numbers = itertools.count()

    def save(code):
        file = tmp_path / f"own{next(numbers)}.py"
        imports = "import time, numpy as np, torch\nfrom torch import nn\n"
        file.write_text(f"{imports}from phase_retrieval.problem.interface import Solution, prepared\n{code}")
        return f"{file}:mine"

    return save
