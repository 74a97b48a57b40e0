"""Stage 2: DNN-1 and short HIO runs in turn."""

from dataclasses import dataclass

import torch
from torch import Tensor

from phase_retrieval.networks.design import Network
from phase_retrieval.networks.inference import Restorer
from phase_retrieval.pipeline.hio import hio
from phase_retrieval.problem.fourier import Magnitudes

TOLERANCE = 1e-3


@dataclass(frozen=True)
class Loop:
    """t HIO iterations with feedback β in each round, for at most `rounds` rounds.

    Two additions keep the loop from settling on artefacts; relaxation=1 and turn=False is the paper's loop.
    DNN-1's correction is multiplied by a gain that falls from `relaxation` to 1 over the rounds. With
    `turn`, DNN-1 sees the image in the next of its eight orientations in each round.
    """

    t: int = 5
    rounds: int = 50
    beta: float = 0.9
    relaxation: float = 2.5
    turn: bool = True


@dataclass(frozen=True)
class Iterated:
    """The (h, w) outputs of the first and of the last round, by title. The last of them is the result."""

    steps: dict[str, Tensor]
    rounds: int

    @property
    def image(self) -> Tensor:
        return self.steps["last DNN-HIO"]


def iterate(y: Tensor, start: Tensor, dnn1: Network, loop: Loop, device: torch.device) -> Iterated:
    """Repeat u = DNN-1(x), x = HIO(x + gain · (u − x)) until ‖u − previous u‖ < TOLERANCE · ‖u‖."""
    magnitudes, restorer = Magnitudes(y.to(device)), Restorer(dnn1, device)
    image, steps = start.to(device), dict[str, Tensor]()
    for done in range(loop.rounds):
        gain = 1 + (loop.relaxation - 1) * (loop.rounds - 1 - done) / max(loop.rounds - 1, 1)
        restored = restorer.turned(image, done if loop.turn else 0)
        image = hio(magnitudes, image.lerp(restored, gain)[None], loop.t, loop.beta)[0]
        settled = done > 0 and torch.dist(restored, steps["last DNN-1"]) < TOLERANCE * restored.norm()
        steps = steps or {"first DNN-1": restored, "first DNN-HIO": image}
        steps |= {"last DNN-1": restored, "last DNN-HIO": image}
        if settled:
            break
    return Iterated({title: x.cpu() for title, x in steps.items()}, done + 1)
