"""`method=dnn_hio`: the initialisation, then the iterative stage."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from pydantic import Field

from harness import Context, plugin
from phase_retrieval.methods.dnn1 import Dnn1, dnn1_for
from phase_retrieval.methods.hio import hio_solutions
from phase_retrieval.methods.learned import checks_for
from phase_retrieval.methods.timing import timed_stages
from phase_retrieval.networks.design import Network
from phase_retrieval.pipeline.iterative import Loop, iterate
from phase_retrieval.problem.fourier import Magnitudes
from phase_retrieval.problem.interface import Problem, Setup, Solution, Solver, prepared
from phase_retrieval.training.params import LoopAdditions


class DnnHio(LoopAdditions, Dnn1):
    t: int = Field(Loop.t, ge=1, description="HIO iterations in each DNN-HIO round")
    rounds: int = Field(Loop.rounds, ge=1, description="cap on DNN-HIO rounds")


@plugin(checks=checks_for("dnn1"))
@prepared
def dnn_hio(setup: Setup, params: DnnHio, ctx: Context) -> Solver:
    """HIO, then DNN-1 and short HIO runs in turn."""
    network = dnn1_for(setup, params, ctx)
    return lambda problems: [concluded(solution) for solution in iterated(problems, network, params, ctx)]


def iterated(problems: Sequence[Problem], dnn1: Network, params: DnnHio, ctx: Context) -> list[Solution]:
    """Up to the end of the loop. kept_hio marks where the initialisation fits the measurement better."""
    starts = hio_solutions(problems, params, ctx)
    inputs = [{"y": problem.y, "start": start.image} for problem, start in zip(problems, starts, strict=True)]
    loop = Loop(params.t, params.rounds, params.beta, params.relaxation, params.turn)
    results = timed_stages(iterate, inputs, ctx, dnn1=dnn1, loop=loop)
    solutions = []
    for problem, start, (result, seconds) in zip(problems, starts, results, strict=True):
        before, after = Magnitudes(problem.y).residual(torch.stack([start.image, result.image]))
        counts = {"dnn_hio_rounds": result.rounds, "kept_hio": float(before < after)}
        solutions.append(replace(start.then(result.steps, iterative=seconds), counts=counts))
    return solutions


def concluded(solution: Solution) -> Solution:
    """With noise the loop nearly always fits better. Without it HIO can be exact, and networks do harm."""
    return solution.then({"HIO, kept": solution.steps["HIO"]}) if solution.counts["kept_hio"] else solution
