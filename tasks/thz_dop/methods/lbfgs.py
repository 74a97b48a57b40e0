"""`method=lbfgs`."""

from collections.abc import Iterator

from harness import Context, plugin
from thz_dop.files.memory import room_for
from thz_dop.methods.optimisation.fit import Fit
from thz_dop.methods.optimisation.quasi_newton import QuasiNewton
from thz_dop.methods.options import Iterative
from thz_dop.methods.starts import Start, starting_maps
from thz_dop.problem.interface import Problem, Step


class LbfgsParams(Iterative):
    init: Start


@plugin(checks=[room_for(lambda nz, pixels: 1200 * pixels)])  # the maps, and its history of them
def lbfgs(problem: Problem, params: LbfgsParams, ctx: Context) -> Iterator[Step]:
    """Optimise each pixel's four values with L-BFGS."""
    estimator = QuasiNewton(problem, starting_maps(params.init, problem, ctx))
    return Fit(estimator, params.lr, params.iterations).steps(ctx)
