"""`init=`: where a fit begins. A start is a plug-in that returns maps, as a method does."""

from typing import Annotated

from pydantic import Field

from harness import Context, Plugin, Slot
from thz_dop.methods.optimisation.physics import physics_guess
from thz_dop.problem.answers import checked_maps
from thz_dop.problem.interface import Problem
from thz_dop.problem.model import Maps


def at_random(problem: Problem) -> None:
    """Random maps, from the trial's seed. For dop, random weights, under either name."""


STARTS = Slot(
    group="thz_dop.starts",
    choices={"physics": physics_guess, "random": at_random},
    arguments=("problem",),
    default="physics",
    context=True,
)
Start = Annotated[Plugin, STARTS, Field(description="Where the maps begin")]


def starting_maps(init: Plugin, problem: Problem, ctx: Context) -> Maps | None:
    if init.function is at_random:
        return None
    return checked_maps(
        init(problem, ctx=ctx.within("init")), problem.data.shape[1:], f"the start {init.name}"
    )
