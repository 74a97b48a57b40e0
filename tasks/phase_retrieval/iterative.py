"""Stage 2: DNN-1 and short HIO runs in turn."""

from dataclasses import dataclass

import torch
from torch import Tensor

from phase_retrieval.hio import Magnitudes, hio
from phase_retrieval.network import Network, Weights
from phase_retrieval.timing import timed

TOLERANCE = 1e-3
TITLES = ("first DNN-1", "first DNN-HIO", "last DNN-1", "last DNN-HIO")


@dataclass(frozen=True)
class Loop:
    """t HIO iterations with feedback β in each round, for at most `rounds` rounds."""

    t: int = 5
    rounds: int = 50
    beta: float = 0.9


@dataclass(frozen=True)
class Iterated:
    """The (h, w) outputs of the first and of the last round, by title. The last of them is the result."""

    steps: dict[str, Tensor]
    rounds: int


@timed
def iterate(y: Tensor, start: Tensor, dnn1: Weights, loop: Loop, device: torch.device) -> Iterated:
    """Repeat u = DNN-1(x), x = HIO(u) until ‖u − previous u‖ < TOLERANCE · ‖u‖."""
    magnitudes, network = Magnitudes(y.to(device)), Network(dnn1, device)

    def one_round(image: Tensor) -> tuple[Tensor, Tensor]:
        restored = network(image)
        return restored, hio(magnitudes, restored[None], loop.t, loop.beta)[0]

    restored, image = first = one_round(start.to(device))
    rounds = 1
    while rounds < loop.rounds:
        previous, (restored, image), rounds = restored, one_round(image), rounds + 1
        if torch.dist(restored, previous) < TOLERANCE * restored.norm():
            break
    return Iterated(
        {title: x.cpu() for title, x in zip(TITLES, (*first, restored, image), strict=True)}, rounds
    )
