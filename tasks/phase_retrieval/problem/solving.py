"""Calling a method on the cases, and timing it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING

from phase_retrieval.problem.allocator import keep_freed_memory
from phase_retrieval.problem.answers import as_solution
from phase_retrieval.problem.cases import Case
from phase_retrieval.problem.interface import Problem, Setup, Solution, WrongOutput

if TYPE_CHECKING:
    from harness import Context, Plugin

CASES_AT_ONCE = 8  # enough for racing trials to share the work, and few enough to keep memory flat


@dataclass(frozen=True)
class Solved:
    case: Case
    solution: Solution
    seconds: float


def solve(cases: Iterator[Case], method: "Plugin", setup: Setup, ctx: "Context") -> Iterator[Solved]:
    keep_freed_memory()
    if getattr(method.function, "is_prepared", False):
        return _in_batches(cases, method, setup, ctx)
    return (_alone(case, method, ctx) for case in cases)


def context_of(case: Case, ctx: "Context") -> "Context":
    """Its curves and files go under cases/NAME/."""
    return ctx.within("cases").within(case.source.name)


def _posed(case: Case) -> Problem:
    """A copy, so that a method that changes y doesn't change what it is scored against."""
    return replace(case.problem, y=case.problem.y.clone())


def _alone(case: Case, method: "Plugin", ctx: "Context") -> Solved:
    problem, own = _posed(case), context_of(case, ctx)
    began = ctx.clock()
    answer = method(problem, ctx=own)
    seconds = ctx.clock() - began
    return Solved(case, as_solution(answer, problem.support, method.name), seconds)


def _in_batches(cases: Iterator[Case], method: "Plugin", setup: Setup, ctx: "Context") -> Iterator[Solved]:
    solver = method(setup, ctx=ctx)
    if not callable(solver):
        raise WrongOutput(
            f"the prepared method {method.name} must return a function that solves a list of problems, "
            f"got a {type(solver).__name__}"
        )
    while batch := list(islice(cases, CASES_AT_ONCE)):
        problems = [_posed(case) for case in batch]
        began = ctx.clock()
        answers = solver(problems)
        seconds = ctx.clock() - began
        if not isinstance(answers, list | tuple) or len(answers) != len(batch):
            raise WrongOutput(f"the method {method.name} must return a list with an image for each problem")
        solutions = [
            as_solution(answer, case.problem.support, method.name)
            for answer, case in zip(answers, batch, strict=True)
        ]
        for case, solution, share in zip(batch, solutions, _shares(solutions), strict=True):
            yield Solved(case, solution, share * seconds)


def _shares(solutions: Sequence[Solution]) -> list[float]:
    """Of a batch's time: by the seconds that the solutions report, or equal if one reports none."""
    reported = [sum(solution.seconds.values()) for solution in solutions]
    weights = reported if all(seconds > 0 for seconds in reported) else [1.0] * len(solutions)
    return [weight / sum(weights) for weight in weights]
