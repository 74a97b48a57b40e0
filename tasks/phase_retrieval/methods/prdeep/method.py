"""`method=prdeep`: the initialisation, then steps with a denoiser as the prior."""

from collections.abc import Sequence

from pydantic import Field

from harness import Context, plugin
from phase_retrieval.methods.hio import Hio, hio_solutions
from phase_retrieval.methods.learned import Learned, checks_for, denoiser_for
from phase_retrieval.methods.prdeep.descent import Regulariser, descend
from phase_retrieval.methods.timing import timed_stages
from phase_retrieval.problem.interface import Problem, Setup, Solution, Solver, prepared


class PrDeep(Learned, Hio):
    prdeep_iterations: int = Field(Regulariser.iterations, ge=1, description="steps at each denoiser level")
    prdeep_lambda: float = Field(Regulariser.weight, ge=0, le=1e6, description="weight λ of prDeep's prior")


@plugin(checks=checks_for("denoiser"))
@prepared
def prdeep(setup: Setup, params: PrDeep, ctx: Context) -> Solver:
    """HIO, then regularisation by denoising (Metzler et al., 2018)."""
    denoiser = denoiser_for("denoiser", setup, params, ctx)
    regulariser = Regulariser(params.prdeep_lambda, params.prdeep_iterations)

    def solve(problems: Sequence[Problem]) -> list[Solution]:
        starts = hio_solutions(problems, params, ctx)
        inputs = [{"y": each.y, "start": start.image} for each, start in zip(problems, starts, strict=True)]
        results = timed_stages(descend, inputs, ctx, denoiser=denoiser, regulariser=regulariser)
        return [
            start.then({"prDeep": image}, prdeep=seconds)
            for start, (image, seconds) in zip(starts, results, strict=True)
        ]

    return solve
