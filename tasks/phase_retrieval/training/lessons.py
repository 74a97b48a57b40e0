"""What DNN-1 and DNN-2 learn from. Each pair is a stage, so racing trials share the making of them."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import torch

from phase_retrieval.networks.design import Network
from phase_retrieval.pipeline.initialisation import Schedule
from phase_retrieval.pipeline.iterative import Loop
from phase_retrieval.training.examples import Examples
from phase_retrieval.training.pairs import Pair, hio_pair, iterated_pair
from phase_retrieval.training.trainer import Lesson, Trainer

if TYPE_CHECKING:
    from phase_retrieval.training.params import Dnn1Training, Dnn2Training


def dnn1_lesson(trainer: Trainer, params: "Dnn1Training") -> Lesson:
    return Lesson("dnn1", _examples(trainer, _hio_pairs(trainer, params)), trainer.recipe)


def dnn2_lesson(trainer: Trainer, params: "Dnn2Training") -> tuple[Network, Lesson]:
    """DNN-1, which this trains to make the pairs, and DNN-2's lesson."""
    pairs = _hio_pairs(trainer, params)
    dnn1 = trainer.teach(Lesson("dnn1", _examples(trainer, pairs), trainer.recipe))
    loop = Loop(params.train_t, params.train_rounds, relaxation=params.relaxation, turn=params.turn)
    common = {"alpha": params.train_alpha, "dnn1": dnn1, "loop": loop, "device": trainer.ctx.device}
    pairs = trainer.ctx.stages(iterated_pair, [common | {"pair": pair} for pair in pairs])
    # DNN-2's job is close to DNN-1's, so it starts from those weights and needs a third of the epochs.
    recipe = replace(trainer.recipe, epochs=math.ceil(params.epochs / 3))
    return dnn1, Lesson("dnn2", _examples(trainer, pairs), recipe, dnn1.weights)


def _hio_pairs(trainer: Trainer, params: "Dnn1Training") -> list[Pair]:
    schedule = Schedule(params.train_m, params.train_s, params.train_n)
    common = {"alpha": params.train_alpha, "schedule": schedule, "device": trainer.ctx.device}
    crops = zip(trainer.crops.truths, trainer.crops.seeds, strict=True)
    return trainer.ctx.stages(hio_pair, [common | {"truth": truth, "seed": seed} for truth, seed in crops])


def _examples(trainer: Trainer, pairs: list[Pair]) -> Examples:
    return trainer.crops.examples(torch.stack([pair.estimate for pair in pairs]))
