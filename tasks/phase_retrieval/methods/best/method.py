"""`method=best`"""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from harness import Context, Plugin, plugin
from phase_retrieval.methods.best.tournament import Tournament, reconstruct
from phase_retrieval.methods.learned import Learned, checks_for, denoiser_for
from phase_retrieval.methods.timing import timed_stages
from phase_retrieval.problem.interface import Problem, Setup, Solution, Solver, prepared
from phase_retrieval.training.params import network_slot


class Best(Learned):
    network: Annotated[Plugin, network_slot("resunet")] = Field(description="the prior's design")
    effort: float = Field(Tournament.effort, ge=0.01, le=100, description="best's time, against its usual")
    best_heat: float = Field(Tournament.heat, gt=0, le=10, description="first σ of a resolution, by contrast")
    best_cool: float = Field(Tournament.cool, gt=0, le=10, description="last σ of a coarse one, likewise")
    best_sigma: float = Field(Tournament.sigma, gt=0, le=100, description="last σ of the whole image, by α")
    best_hold: float = Field(Tournament.hold, ge=0, le=0.75, description="share of iterations at that σ")
    best_gain: float = Field(Tournament.gain, gt=0, le=3.5, description="last gain on the measurement")
    best_memory: float = Field(Tournament.memory, ge=0, le=1, description="last gain on past misfits")
    best_jitter: float = Field(Tournament.jitter, ge=0, le=2, description="last added noise, by σ")
    best_doubt: float = Field(Tournament.doubt, ge=0, le=100, description="shrinks faint magnitudes, by α²")


@plugin(checks=checks_for("prior"))
@prepared
def best(setup: Setup, params: Best, ctx: Context) -> Solver:
    """Annealing with a learned denoiser, from thumbnails to the whole image."""
    prior = denoiser_for("prior", setup, params, ctx)
    settings = {name.removeprefix("best_"): value for name, value in params if name.startswith("best_")}
    plan = Tournament(params.effort, **settings)

    def solve(problems: Sequence[Problem]) -> list[Solution]:
        results = timed_stages(reconstruct, map(vars, problems), ctx, prior=prior, plan=plan)
        return [
            Solution(winners.steps, {"best": seconds}, {"noise_alpha": winners.alpha})
            for winners, seconds in results
        ]

    return solve
