"""The searches to beat, on simulated workers whose trials all take about as long."""

import heapq
from collections.abc import Iterator

import numpy as np
import optuna
from optuna.distributions import CategoricalDistribution, IntDistribution

from search_tables import Position, Table

optuna.logging.set_verbosity(optuna.logging.ERROR)


def duration(dice: np.random.Generator) -> float:
    return dice.uniform(0.5, 1.5)


def one_seed(table: Table, repeat: int, workers: int) -> Iterator[Position | None]:
    """Stock Optuna: TPE with its defaults, and one seed for each proposal."""
    return _tpe(table, repeat, workers, optuna.samplers.TPESampler(seed=repeat), seeds=1)


def all_seeds(table: Table, repeat: int, workers: int) -> Iterator[Position | None]:
    """Release 0.2.0: TPE on the mean over all seeds."""
    sampler = optuna.samplers.TPESampler(seed=repeat, multivariate=True, constant_liar=True)
    return _tpe(table, repeat, workers, sampler, table.seeds)


def _tpe(
    table: Table, repeat: int, workers: int, sampler: optuna.samplers.BaseSampler, seeds: int
) -> Iterator[Position | None]:
    """The best so far, after each trial. A point that is proposed again costs no trial."""
    study, dice = optuna.create_study(sampler=sampler), np.random.default_rng(repeat)
    space = {
        name: CategoricalDistribution(range(size))
        if name in table.unordered
        else IntDistribution(0, size - 1)
        for name, size in table.sizes.items()
    }
    asked: dict[Position, optuna.Trial] = {}
    seen: dict[Position, list[float]] = {}

    def propose() -> Position:
        """After three repeats, a random point."""
        for attempt in range(10_000):
            if attempt >= 3:
                study.enqueue_trial({name: int(dice.integers(size)) for name, size in table.sizes.items()})
            trial = study.ask(space)
            position = tuple(trial.params[name] for name in space)
            if position not in seen:
                asked[position], seen[position] = trial, []
                return position
            if seeds == 1 and seen[position]:  # as a study without any check for repeats would learn
                study.tell(trial, seen[position][0])
            else:
                study.tell(trial, state=optuna.trial.TrialState.FAIL)
        raise RuntimeError("the table is used up")

    waiting: list[tuple[Position, int]] = []
    running: list[tuple[float, Position, int]] = []
    now, best = 0.0, (np.inf, None)
    while True:
        while len(running) < workers:
            if not waiting:
                position = propose()
                waiting = [(position, seed) for seed in range(seeds)]
            heapq.heappush(running, (now + duration(dice), *waiting.pop(0)))
        now, position, seed = heapq.heappop(running)
        seen[position].append(table.cost(position, seed, repeat))
        if len(seen[position]) == seeds:
            study.tell(asked[position], mean := float(np.mean(seen[position])))
            best = (mean, position) if mean < best[0] else best
        yield best[1]
