"""`method=dir`: all three stages of the paper's figure 1."""

from collections.abc import Sequence

from harness import Context, plugin
from phase_retrieval.methods.dnn1 import finished
from phase_retrieval.methods.dnn_hio import DnnHio, concluded, iterated
from phase_retrieval.methods.learned import checks_for
from phase_retrieval.networks.design import Network
from phase_retrieval.networks.inference import Restorer
from phase_retrieval.problem.interface import Problem, Setup, Solution, Solver, prepared
from phase_retrieval.training.lessons import dnn2_lesson
from phase_retrieval.training.params import Dnn2Training
from phase_retrieval.training.trainer import Trainer


class Dir(Dnn2Training, DnnHio):
    pass


@plugin(checks=checks_for("dnn1", "dnn2"))
@prepared
def deep_iterative(setup: Setup, params: Dir, ctx: Context) -> Solver:
    """Deep iterative reconstruction: HIO, the DNN-HIO loop, then DNN-2."""
    dnn1, dnn2 = _networks(setup, params, ctx)
    final = Restorer(dnn2, ctx.device)

    def solve(problems: Sequence[Problem]) -> list[Solution]:
        solutions = iterated(problems, dnn1, params, ctx)
        return [concluded(finished(solution, "DNN-2", final, ctx)) for solution in solutions]

    return solve


def _networks(setup: Setup, params: Dir, ctx: Context) -> tuple[Network, Network]:
    if not params.trains("dnn1"):
        return params.load("dnn1"), params.load("dnn2")
    trainer = Trainer(setup, params, ctx)
    dnn1, lesson = dnn2_lesson(trainer, params)
    return dnn1, trainer.teach(lesson)
