"""`method=dop`, and its slot for a network."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

import torch
from pydantic import Field, field_validator

from harness import Context, Plugin, Slot
from thz_dop.methods.optimisation.deep_prior import DeepPrior, Precision
from thz_dop.methods.optimisation.fit import Fit
from thz_dop.methods.options import WithAdamW
from thz_dop.methods.starts import STARTS, at_random, starting_maps
from thz_dop.problem.interface import Problem, Step

NETWORKS = Slot(group="thz_dop.networks", arguments=("in_channels", "out_channels"), default="proposed")
# A network has no physics start, so that `method=dop,adamw init=physics` leaves its weights random.
NETWORK_STARTS = replace(STARTS, choices={"random": at_random, "physics": at_random}, default="random")


class DopParams(WithAdamW):
    network: Annotated[Plugin, NETWORKS] = Field(description="What turns the scan into maps")
    init: Annotated[Plugin, NETWORK_STARTS] = Field(description="Maps that the network only corrects")
    precision: Precision = Field("auto", description="auto runs a U-net in bfloat16 where that is faster")

    @field_validator("init")
    @classmethod
    def random_is_called_so(cls, init: Plugin) -> Plugin:
        return replace(init, name="random") if init.function is at_random else init


def dop(problem: Problem, params: DopParams, ctx: Context) -> Iterator[Step]:
    """The deep optimization prior: optimise the weights of a network that reads the scan."""
    start = starting_maps(params.init, problem, ctx)
    torch.manual_seed(problem.seed)
    network = params.network(2 * len(problem.data), 5)
    estimator = DeepPrior(problem, network, start, params.weight_decay, params.precision, params.network.name)
    return Fit(estimator, params.lr, params.iterations).steps(ctx)
