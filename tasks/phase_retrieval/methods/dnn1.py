"""`method=dnn1`: the initialisation, then DNN-1 once."""

from harness import Context, plugin
from phase_retrieval.methods.hio import Hio, hio_solutions
from phase_retrieval.methods.learned import Learned, checks_for
from phase_retrieval.networks.design import Network
from phase_retrieval.networks.inference import Restorer
from phase_retrieval.pipeline.final import finish
from phase_retrieval.problem.interface import Setup, Solution, Solver, prepared
from phase_retrieval.training.lessons import dnn1_lesson
from phase_retrieval.training.params import Dnn1Training
from phase_retrieval.training.trainer import Trainer


class Dnn1(Dnn1Training, Learned, Hio):
    pass


@plugin(checks=checks_for("dnn1"))
@prepared
def dnn1(setup: Setup, params: Dnn1, ctx: Context) -> Solver:
    """HIO, then one pass of DNN-1."""
    restorer = Restorer(dnn1_for(setup, params, ctx), ctx.device)
    return lambda problems: [
        finished(start, "DNN-1", restorer, ctx) for start in hio_solutions(problems, params, ctx)
    ]


def dnn1_for(setup: Setup, params: Dnn1, ctx: Context) -> Network:
    if not params.trains("dnn1"):
        return params.load("dnn1")
    trainer = Trainer(setup, params, ctx)
    return trainer.teach(dnn1_lesson(trainer, params))


def finished(solution: Solution, title: str, restorer: Restorer, ctx: Context) -> Solution:
    """After one more pass of a network, which is too quick to be worth a stage."""
    began = ctx.clock()
    image = finish(solution.image, restorer)
    return solution.then({title: image}, **{restorer.role: ctx.clock() - began})
