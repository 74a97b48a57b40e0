"""The methods: paths through the paper's figure 1, and `best`. Nothing here sees a true image."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, TypeVar

import torch
from torch import Tensor

from phase_retrieval.best import Tournament, best
from phase_retrieval.final import finish
from phase_retrieval.hio import Magnitudes
from phase_retrieval.initialisation import Schedule, initialise
from phase_retrieval.iterative import Iterated, Loop, iterate
from phase_retrieval.network import Weights
from phase_retrieval.prdeep import Regulariser, prdeep
from phase_retrieval.timing import Timed

T = TypeVar("T")
Method = Literal["hio", "dnn1", "dnn_hio", "dir", "prdeep", "best"]
NETWORKS: dict[Method, tuple[str, ...]] = {
    "hio": (),
    "dnn1": ("dnn1",),
    "dnn_hio": ("dnn1",),
    "dir": ("dnn1", "dnn2"),
    "prdeep": ("denoiser",),
    "best": ("prior",),
}


class Runner(Protocol):
    """Calls a function on each of some inputs, perhaps from a cache."""

    def __call__(self, fn: Callable[..., T], inputs: Iterable[Mapping[str, Any]]) -> list[T]: ...


def directly(fn: Callable[..., T], inputs: Iterable[Mapping[str, Any]]) -> list[T]:
    return [fn(**arguments) for arguments in inputs]


@dataclass(frozen=True)
class Problem:
    """(H, W) magnitudes with zero frequency at the corner, the image's shape, and the seed of the starts.

    Only `best` uses the noise level α, and estimates it where it is None.
    """

    y: Tensor
    support: tuple[int, int]
    seed: int
    alpha: float | None = None


@dataclass(frozen=True)
class Solver:
    method: Method
    networks: Mapping[str, Weights]
    device: torch.device
    schedule: Schedule = field(default_factory=Schedule)
    loop: Loop = field(default_factory=Loop)
    regulariser: Regulariser = field(default_factory=Regulariser)
    tournament: Tournament = field(default_factory=Tournament)


@dataclass(frozen=True)
class Solution:
    """The (h, w) image after each step, in order, and the seconds that each stage took."""

    steps: dict[str, Tensor]
    seconds: dict[str, float]
    counts: dict[str, float] = field(default_factory=dict)

    @property
    def image(self) -> Tensor:
        return list(self.steps.values())[-1]

    def then(self, title: str, stage: str, result: Timed[Tensor]) -> "Solution":
        return Solution(self.steps | {title: result.value}, self.seconds | {stage: result.seconds})


def solve(problems: Sequence[Problem], solver: Solver, run: Runner = directly) -> list[Solution]:
    """Reconstruct each problem. The expensive stages go through `run`, with only the inputs they need."""
    # Once glibc has freed a block this large, it stops returning smaller ones to the system. Otherwise each
    # FFT and convolution gets fresh pages for its output, and a fifth of the time goes on faulting them in.
    torch.empty(30 * 2**20, dtype=torch.uint8)
    device, networks = solver.device, solver.networks
    posed = [{"y": p.y, "support": p.support, "seed": p.seed, "device": device} for p in problems]
    if solver.method == "best":
        common = {"prior": networks["prior"], "plan": solver.tournament}
        found = run(
            best, [each | common | {"alpha": p.alpha} for each, p in zip(posed, problems, strict=True)]
        )
        return [Solution(r.value.steps, {"best": r.seconds}, {"noise_alpha": r.value.alpha}) for r in found]
    starts = run(initialise, [each | {"schedule": solver.schedule} for each in posed])
    solutions = [Solution({}, {}).then("HIO", "initialisation", start) for start in starts]
    inputs = [{"y": p.y, "start": s.value, "device": device} for p, s in zip(problems, starts, strict=True)]

    if solver.method == "hio":
        return solutions
    if solver.method == "dnn1":
        return [s.then("DNN-1", "dnn1", finish(s.image, "dnn1", networks["dnn1"], device)) for s in solutions]
    if solver.method == "prdeep":
        prior = {"denoiser": networks["denoiser"], "regulariser": solver.regulariser}
        results = run(prdeep, [each | prior for each in inputs])
        return [s.then("prDeep", "prdeep", result) for s, result in zip(solutions, results, strict=True)]
    loops = run(iterate, [each | {"dnn1": networks["dnn1"], "loop": solver.loop} for each in inputs])
    return [_conclude(*each, solver) for each in zip(problems, solutions, loops, strict=True)]


def _conclude(problem: Problem, start: Solution, loop: Timed[Iterated], solver: Solver) -> Solution:
    """End `dnn_hio` or `dir`, with the initialisation if that fits the measurement better than the loop did.

    With noise the loop nearly always fits better. Without it HIO can be exact, and networks only do harm.
    """
    solution = Solution(start.steps | loop.value.steps, start.seconds | {"iterative": loop.seconds})
    before, after = Magnitudes(problem.y).residual(torch.stack([start.image, solution.image]))
    if solver.method == "dir":
        solution = solution.then(
            "DNN-2", "dnn2", finish(solution.image, "dnn2", solver.networks["dnn2"], solver.device)
        )
    kept = {"HIO, kept": start.image} if before < after else {}
    counts: dict[str, float] = {"dnn_hio_rounds": loop.value.rounds, "kept_hio": len(kept)}
    return Solution(solution.steps | kept, solution.seconds, counts)
