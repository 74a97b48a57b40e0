"""Random crops of the training images, of which the first validate."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from phase_retrieval.files.images import Fit, fingerprint, load_image, load_truth
from phase_retrieval.problem.cases import draw_seed
from phase_retrieval.training.examples import Examples, Noise, Pairs


@dataclass(frozen=True)
class Crops:
    """(count, h, w) images, a seed for each, and how many of the first are held out for validation."""

    truths: Tensor
    seeds: Sequence[int]
    held_out: int

    def examples(self, inputs: Tensor | Noise) -> Examples:
        """With an input image for each crop, or with noise to add to them."""

        def pairs(part: slice) -> Pairs:
            return Pairs(self.truths[part], inputs if isinstance(inputs, Noise) else inputs[part])

        return Examples(pairs(slice(self.held_out, None)), pairs(slice(self.held_out)))


def crops_of(files: Sequence[Path], size: int, fit: Fit, each: int, validation: float, seed: int) -> Crops:
    """`each` crops of every image. Whole images are held out, so that no crop of one is trained on."""
    crops = [_crop(path, size, fit, crop, seed) for path in files for crop in range(each)]
    truths, seeds = zip(*crops, strict=True)
    return Crops(torch.stack(truths), seeds, each * math.ceil(validation * len(files)))


def _crop(path: Path, size: int, fit: Fit, crop: int, seed: int) -> tuple[Tensor, int]:
    """The `crop`-th random crop of an image, mirrored if `crop` is odd, and a seed of its own."""
    centre = load_truth(path, size, fit)
    rng = np.random.default_rng([seed, fingerprint(centre), crop])
    image = load_image(path, size, fit, (rng.random(), rng.random()))
    image = image if image.any() else centre  # a black crop has no spectrum
    return image.flip(1) if crop % 2 else image, draw_seed(rng)
