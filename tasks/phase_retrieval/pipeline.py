"""The methods, as paths through the paper's figure 1. Nothing here sees a true image."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, TypeVar

import torch
from torch import Tensor

from phase_retrieval.final import finish
from phase_retrieval.initialisation import Schedule, initialise
from phase_retrieval.iterative import Loop, iterate
from phase_retrieval.network import Weights
from phase_retrieval.prdeep import Regulariser, prdeep
from phase_retrieval.timing import Timed

T = TypeVar("T")
Method = Literal["hio", "dnn1", "dnn_hio", "dir", "prdeep"]
NETWORKS: dict[Method, tuple[str, ...]] = {
    "hio": (),
    "dnn1": ("dnn1",),
    "dnn_hio": ("dnn1",),
    "dir": ("dnn1", "dnn2"),
    "prdeep": ("denoiser",),
}


class Runner(Protocol):
    """Calls a function on each of some inputs, perhaps from a cache."""

    def __call__(self, fn: Callable[..., T], inputs: Iterable[Mapping[str, Any]]) -> list[T]: ...


def directly(fn: Callable[..., T], inputs: Iterable[Mapping[str, Any]]) -> list[T]:
    return [fn(**arguments) for arguments in inputs]


@dataclass(frozen=True)
class Problem:
    """(H, W) magnitudes with zero frequency at the corner, the image's shape, and the seed of the starts."""

    y: Tensor
    support: tuple[int, int]
    seed: int


@dataclass(frozen=True)
class Solver:
    method: Method
    networks: Mapping[str, Weights]
    device: torch.device
    schedule: Schedule = field(default_factory=Schedule)
    loop: Loop = field(default_factory=Loop)
    regulariser: Regulariser = field(default_factory=Regulariser)


@dataclass(frozen=True)
class Solution:
    """The (h, w) image after each step, in order, and the seconds that each stage took."""

    steps: dict[str, Tensor]
    seconds: dict[str, float]
    rounds: int | None = None

    @property
    def image(self) -> Tensor:
        return list(self.steps.values())[-1]

    def then(self, title: str, stage: str, result: Timed[Tensor]) -> "Solution":
        return Solution(
            self.steps | {title: result.value}, self.seconds | {stage: result.seconds}, self.rounds
        )


def solve(problems: Sequence[Problem], solver: Solver, run: Runner = directly) -> list[Solution]:
    """Reconstruct each problem. The expensive stages go through `run`, with only the inputs they need."""
    device, networks = solver.device, solver.networks
    starts = run(initialise, [{**vars(p), "schedule": solver.schedule, "device": device} for p in problems])
    solutions = [Solution({}, {}).then("HIO", "initialisation", start) for start in starts]
    inputs = [{"y": p.y, "start": s.value, "device": device} for p, s in zip(problems, starts, strict=True)]

    if solver.method == "prdeep":
        prior = {"denoiser": networks["denoiser"], "regulariser": solver.regulariser}
        results = run(prdeep, [each | prior for each in inputs])
        return [s.then("prDeep", "prdeep", result) for s, result in zip(solutions, results, strict=True)]
    if solver.method == "dnn1":
        return [s.then("DNN-1", "dnn1", finish(s.image, networks["dnn1"], device)) for s in solutions]
    if solver.method in ("dnn_hio", "dir"):
        loops = run(iterate, [each | {"dnn1": networks["dnn1"], "loop": solver.loop} for each in inputs])
        solutions = [
            Solution(s.steps | loop.value.steps, s.seconds | {"iterative": loop.seconds}, loop.value.rounds)
            for s, loop in zip(solutions, loops, strict=True)
        ]
    if solver.method == "dir":
        return [s.then("DNN-2", "dnn2", finish(s.image, networks["dnn2"], device)) for s in solutions]
    return solutions
