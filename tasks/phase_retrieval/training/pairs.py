"""Training pairs: a crop of an image, and what the pipeline makes of its simulated measurement."""

from dataclasses import dataclass

import torch
from torch import Tensor

from phase_retrieval.networks.design import Network
from phase_retrieval.pipeline.initialisation import Schedule, initialise
from phase_retrieval.pipeline.iterative import Loop, iterate
from phase_retrieval.problem.measurement import measure
from phase_retrieval.problem.scoring import orient


@dataclass(frozen=True)
class Pair:
    """An (h, w) truth, its reconstruction in the same orientation, and the seed of its noise."""

    truth: Tensor
    estimate: Tensor
    seed: int


def hio_pair(truth: Tensor, seed: int, alpha: float, schedule: Schedule, device: torch.device) -> Pair:
    """A pair for DNN-1."""
    y, _ = measure(truth, alpha, seed)
    start = initialise(y, (truth.shape[0], truth.shape[1]), schedule, seed + 1, device)
    return Pair(truth, orient(start, truth), seed)


def iterated_pair(pair: Pair, alpha: float, dnn1: Network, loop: Loop, device: torch.device) -> Pair:
    """A pair for DNN-2: the same measurement, taken on through the iterative stage."""
    y, _ = measure(pair.truth, alpha, pair.seed)
    image = iterate(y, pair.estimate, dnn1, loop, device).image
    return Pair(pair.truth, orient(image, pair.truth), pair.seed)
