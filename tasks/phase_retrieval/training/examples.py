"""What a network learns from: patches of image pairs, scaled as they are at inference."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from phase_retrieval.networks.inference import level


@dataclass(frozen=True)
class Noise:
    """Gaussian noise whose deviation, in 0–255 units, is uniform between two bounds, or its logarithm is."""

    low: float
    high: float
    log: bool = False

    def deviation(self, rng: np.random.Generator) -> float:
        if self.log:
            return math.exp(rng.uniform(math.log(self.low), math.log(self.high)))
        return rng.uniform(self.low, self.high)


@dataclass(frozen=True)
class Pairs:
    """(count, h, w) images in 0–255 units. The inputs are as many images, or noise to add to the truths."""

    truths: Tensor
    inputs: Tensor | Noise


@dataclass(frozen=True)
class Examples:
    training: Pairs
    validation: Pairs


NOISE = {"denoiser": Noise(5, 55), "prior": Noise(3, 80, log=True)}  # the levels at which each is called


def example(
    pairs: Pairs, index: int, window: tuple[slice, slice], rng: np.random.Generator
) -> tuple[Tensor, Tensor]:
    """Part of a pair as the network sees it, (input channels + truth, h, w), and the level that scaled it."""
    truth = pairs.truths[index][window]
    if isinstance(pairs.inputs, Tensor):
        scale = level(pairs.inputs[index])
        return torch.stack([pairs.inputs[index][window], truth]) / scale - 1, scale
    sigma = pairs.inputs.deviation(rng)
    noisy = truth + sigma * torch.from_numpy(rng.standard_normal(truth.shape, dtype=np.float32))
    scale = (level(pairs.truths[index]) ** 2 + sigma**2).sqrt()
    return torch.stack([noisy / scale - 1, (sigma / scale).expand_as(truth), truth / scale - 1]), scale


def random_patches(pairs: Pairs, count: int, side: int, rng: np.random.Generator) -> Tensor:
    """Each in one of its eight orientations."""
    patches = []
    for index in rng.integers(len(pairs.truths), size=count):
        top, left = (rng.integers(whole - side + 1) for whole in pairs.truths.shape[1:])
        patch, _ = example(pairs, index, np.s_[top : top + side, left : left + side], rng)
        if rng.integers(2):
            patch = patch.mT
        patches.append(patch.rot90(int(rng.integers(4)), (1, 2)))
    return torch.stack(patches)
