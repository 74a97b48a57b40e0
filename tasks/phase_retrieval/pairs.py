"""Training pairs: a crop of an image, and what the pipeline makes of its simulated measurement."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from phase_retrieval.images import Fit, fingerprint, load_image, load_truth
from phase_retrieval.initialisation import Schedule, initialise
from phase_retrieval.iterative import Loop, iterate
from phase_retrieval.measurement import measure
from phase_retrieval.network import Weights
from phase_retrieval.scoring import orient


@dataclass(frozen=True)
class Pair:
    """An (h, w) truth, its reconstruction in the same orientation, and the seed of its noise."""

    truth: Tensor
    estimate: Tensor
    seed: int


def training_crop(path: Path, size: int, fit: Fit, crop: int, seed: int) -> tuple[Tensor, int]:
    """The `crop`-th random crop of an image, mirrored if `crop` is odd, and a seed of its own."""
    centre = load_truth(path, size, fit)
    rng = np.random.default_rng([seed, fingerprint(centre), crop])
    image = load_image(path, size, fit, (rng.random(), rng.random()))
    image = image if image.any() else centre  # a black crop has no spectrum
    return image.flip(1) if crop % 2 else image, int(rng.integers(2**62))


def hio_pair(truth: Tensor, seed: int, alpha: float, schedule: Schedule, device: torch.device) -> Pair:
    """A pair for DNN-1."""
    y, _ = measure(truth, alpha, seed)
    start = initialise(y, (truth.shape[0], truth.shape[1]), schedule, seed + 1, device).value
    return Pair(truth, orient(start, truth), seed)


def iterated_pair(pair: Pair, alpha: float, dnn1: Weights, loop: Loop, device: torch.device) -> Pair:
    """A pair for DNN-2: the same measurement, taken on through the iterative stage."""
    y, _ = measure(pair.truth, alpha, pair.seed)
    *_, image = iterate(y, pair.estimate, dnn1, loop, device).value.steps.values()
    return Pair(pair.truth, orient(image, pair.truth), pair.seed)
