"""`method=hio`: the initialisation alone."""

from collections.abc import Sequence

from pydantic import Field

from harness import Context, Params
from phase_retrieval.methods.timing import timed_stages
from phase_retrieval.pipeline.initialisation import Schedule, initialise
from phase_retrieval.problem.interface import Problem, Setup, Solution, Solver, prepared


class Hio(Params):
    m: int = Field(Schedule.m, ge=1, description="random starts")
    s: int = Field(Schedule.s, ge=1, description="HIO iterations of each start")
    n: int = Field(Schedule.n, ge=0, description="further HIO iterations of the best start")
    beta: float = Field(Schedule.beta, gt=0, le=2, description="HIO's feedback β")


@prepared
def hio(setup: Setup, params: Hio, ctx: Context) -> Solver:
    """Hybrid input-output, from the best of many random starts."""
    return lambda problems: hio_solutions(problems, params, ctx)


def hio_solutions(problems: Sequence[Problem], params: Hio, ctx: Context) -> list[Solution]:
    """Every method that starts from these shares them, through the stage cache."""
    inputs = [{"y": problem.y, "support": problem.support, "seed": problem.seed} for problem in problems]
    schedule = Schedule(params.m, params.s, params.n, params.beta)
    results = timed_stages(initialise, inputs, ctx, schedule=schedule)
    return [Solution({"HIO": image}, {"initialisation": seconds}) for image, seconds in results]
