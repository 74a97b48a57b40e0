"""`method=ppae`."""

from collections.abc import Iterator

from harness import Context, plugin
from thz_dop.files.memory import room_for
from thz_dop.methods.optimisation.fit import Fit
from thz_dop.methods.optimisation.per_pixel import BATCH, PerPixel
from thz_dop.methods.options import LearningRate, WithAdamW
from thz_dop.problem.interface import Problem, Step


class PpaeParams(WithAdamW):
    lr: LearningRate = 0.001


@plugin(checks=[room_for(lambda nz, pixels: 1000 * nz * min(pixels, BATCH))])
def ppae(problem: Problem, params: PpaeParams, ctx: Context) -> Iterator[Step]:
    """Train a per-pixel autoencoder on the scan's own profiles."""
    return Fit(PerPixel(problem, params.weight_decay), params.lr, params.iterations).steps(ctx)
