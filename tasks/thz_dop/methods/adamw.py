"""`method=adamw`."""

from collections.abc import Iterator

from harness import Context, plugin
from thz_dop.files.memory import room_for
from thz_dop.methods.optimisation.direct import Direct
from thz_dop.methods.optimisation.fit import Fit
from thz_dop.methods.options import WithAdamW
from thz_dop.methods.starts import Start, starting_maps
from thz_dop.problem.interface import Problem, Step


class AdamWParams(WithAdamW):
    init: Start


@plugin(checks=[room_for(lambda nz, pixels: 400 * pixels)])
def adamw(problem: Problem, params: AdamWParams, ctx: Context) -> Iterator[Step]:
    """Optimise each pixel's four values with AdamW."""
    estimator = Direct(problem, starting_maps(params.init, problem, ctx), params.weight_decay)
    return Fit(estimator, params.lr, params.iterations).steps(ctx)
