"""The parameters that the paper's methods share."""

from typing import Annotated

from pydantic import Field

from harness import Params
from thz_dop.methods.optimisation.estimator import WEIGHT_DECAY

LearningRate = Annotated[float, Field(gt=0, allow_inf_nan=False, description="The first learning rate")]


class Iterative(Params):
    lr: LearningRate = 0.01
    iterations: int = Field(1200, ge=0, description="Optimiser steps; epochs for ppae")


class WithAdamW(Iterative):
    weight_decay: float = Field(WEIGHT_DECAY, ge=0, allow_inf_nan=False, description="AdamW's weight decay")
