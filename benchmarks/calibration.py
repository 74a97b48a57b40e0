"""How often verdicts and the winner's interval are right, on simulated scores whose truth is known.

Each ranking goes through the product's own ordering, tests and intervals. Only the store is left out.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from harness.records import ConfigurationRecord
from harness.results.contests import Contest, ranked
from harness.results.entries import Entry
from harness.results.ranking import statistics
from harness.results.scores import Scores
from harness.results.tables import markdown_table
from harness.search.race import next_to_run

Array = NDArray[np.float64]

REPEATS = {2: 4000, 5: 2000, 24: 1000, 100: 500}  # by the number of configurations
SEEDS = (2, 3, 5, 12, 20)


@dataclass(eq=False)
class Simulated(Entry):
    values: dict[str, Scores] = field(default_factory=dict)

    def scores(self, metric: str, with_cases: bool) -> Scores:
        return self.values[metric]


class World(NamedTuple):
    """Lower is better."""

    truths: Array  # of the first objective
    scores: list[dict[str, Array]]  # each configuration's, by metric: by seed, or by seed and case
    first_seeds: int = 0  # configuration n starts at seed n times this
    on_the_front: bool = False  # whether all are, in truth


class Rates(NamedTuple):
    false_worse: float  # rankings that call a configuration worse which is as good as the winner
    covered: float  # winners' intervals that hold the winner's true value
    found: float  # of the configurations that are truly worse, those that are called so


def entry_of(number: int, scores: dict[str, Array], first_seed: int, seeds: int) -> Simulated:
    values = {}
    for metric, array in scores.items():
        means = (array.mean(axis=1) if array.ndim > 1 else array).tolist()
        rows = enumerate(array.tolist() if array.ndim > 1 else [], first_seed)
        by_case = {seed: {("", case): value for case, value in enumerate(row)} for seed, row in rows}
        values[metric] = Scores(dict(enumerate(means, first_seed)), by_case)
    record = ConfigurationRecord(str(number), str(number), "", "", {}, {}, seeds=len(means))
    record.outcome = "finished" if len(means) == seeds else "pruned"
    record.metrics = {metric: statistics(list(found.by_seed.values())) for metric, found in values.items()}
    return Simulated(None, record, [record], values=values)  # type: ignore[arg-type]


def rates(make: Callable[[Generator], World], repeats: int, seed: int = 0) -> Rates:
    rng = np.random.default_rng(seed)
    false_worse = covered = found = truly_worse = 0
    for _ in range(repeats):
        world = make(rng)
        seeds = max(len(scores["y"]) for scores in world.scores)
        entries = [entry_of(n, scores, n * world.first_seeds, seeds) for n, scores in enumerate(world.scores)]
        objectives = dict.fromkeys(world.scores[0], "min")
        contest = Contest(ranked(entries, objectives), objectives)
        winner = contest.entries[0]
        truth = world.truths[int(winner.record.key)]
        worse = np.array([contest.verdict(entry) == "worse" for entry in entries])
        false_worse += worse.any() if world.on_the_front else worse[world.truths <= truth].any()
        low, high = contest.interval(winner)
        covered += low <= truth <= high
        behind = world.truths > world.truths.min()
        found, truly_worse = found + worse[behind].sum(), truly_worse + behind.sum()
    return Rates(false_worse / repeats, covered / repeats, found / max(1, truly_worse))


def plain(truths: Array, noise: Array, **options: int) -> World:
    scores = noise + truths.reshape(-1, *[1] * (noise.ndim - 1))
    return World(truths, [{"y": row} for row in scores], **options)


def normal(count: int, seeds: int, lead: float = 0) -> Callable[[Generator], World]:
    """One configuration may `lead` the others, by so many standard deviations."""
    truths = lead * (np.arange(count) > 0)
    return lambda rng: plain(truths, rng.normal(size=(count, seeds)))


def heavy(count: int, seeds: int, lead: float = 0) -> Callable[[Generator], World]:
    """Student's t with three degrees of freedom, scaled to a standard deviation of 1."""
    truths = lead * (np.arange(count) > 0)
    return lambda rng: plain(truths, rng.standard_t(3, (count, seeds)) / np.sqrt(3))


def raced(world: World) -> World:
    """With only the seeds that the product's racing gives each."""
    full = [scores["y"].tolist() for scores in world.scores]
    seeds, costs = len(full[0]), [row[:1] for row in full]
    while turn := next_to_run(costs, [n for n, row in enumerate(costs) if len(row) < seeds], seeds):
        number, given = turn
        costs[number] = full[number][:given]
    return world._replace(scores=[{"y": np.array(row)} for row in costs])


def with_cases(count: int, seeds: int, cases: int, by_seed: float = 0, lead: float = 0) -> Callable:
    """Cases differ by 3, each suits a configuration by 1, and each score has noise of 1.

    `by_seed` moves all the cases of one trial together, as a training run does.
    """

    def make(rng: Generator) -> World:
        noise = rng.normal(0, 3, cases) + rng.normal(size=(count, 1, cases))
        noise = noise + rng.normal(size=(count, seeds, cases)) + by_seed * rng.normal(size=(count, seeds, 1))
        return plain(lead * (np.arange(count) > 0), noise)

    return make


def situations(count: int, seeds: int) -> dict[str, Callable[[Generator], World]]:
    equal, shape = np.zeros(count), (count, seeds)
    one_noisy = np.where(np.arange(count) == 0, 100, 1)[:, None]

    def front(rng: Generator) -> World:
        truths = np.linspace(0, 1, count)
        scores = [{"y": rng.normal(y, 1, seeds), "z": rng.normal(-y, 1, seeds)} for y in truths]
        return World(truths, scores, on_the_front=True)

    return {
        "True values spread by half the noise": lambda rng: plain(
            rng.normal(0, 0.5, count), rng.normal(size=shape)
        ),
        "Half are far behind": lambda rng: plain(8.0 * (np.arange(count) % 2), rng.normal(size=shape)),
        "Noise of unequal sizes": lambda rng: plain(
            equal, rng.normal(size=shape) * rng.lognormal(size=(count, 1))
        ),
        "One is 100 times noisier": lambda rng: plain(equal, rng.normal(size=shape) * one_noisy),
        "A seed moves all of them": lambda rng: plain(
            equal, rng.normal(size=shape) + rng.normal(0, 3, seeds)
        ),
        "No seed in common": lambda rng: plain(equal, rng.normal(size=shape), first_seeds=seeds),
        "Raced": lambda rng: raced(plain(equal, rng.normal(size=shape))),
        "Counts out of 50": lambda rng: plain(equal, rng.binomial(50, 0.2, shape) - 10.0),
        "Skewed noise (log-normal)": lambda rng: plain(equal, rng.lognormal(size=shape) - np.exp(0.5)),
        "Two objectives, all on the front": front,
        "20 cases": with_cases(count, seeds, 20),
        "20 cases that a seed moves together": with_cases(count, seeds, 20, by_seed=1),
    }


def percent(*shares: float, digits: int = 1) -> str:
    return " / ".join(f"{100 * share:.{digits}f}" for share in shares)


def by_size(title: str, cell: Callable[[int, int], str]) -> None:
    rows = [[str(count), *(cell(count, seeds) for seeds in SEEDS)] for count in REPEATS]
    table = markdown_table([["Configurations", *(f"{seeds} seeds" for seeds in SEEDS)], *rows])
    print(f"{title}\n\n{table}\n", flush=True)


def main(scale: float) -> None:
    def errors(make: Callable[[Generator], World], count: int, share: float = 1) -> str:
        return percent(*rates(make, round(REPEATS[count] * scale * share))[:2])

    def power(noise: Callable, count: int, seeds: int) -> str:
        repeats = round(REPEATS[count] * scale / 10)
        return percent(*(rates(noise(count, seeds, lead), repeats).found for lead in (2, 5, 10)), digits=0)

    for noise in (normal, heavy):
        by_size(
            f"Identical, with {noise.__name__} noise: false worse % / covered %",
            lambda count, seeds, noise=noise: errors(noise(count, seeds), count),
        )
        by_size(
            f"Rivals found worse, %, at a lead of 2 / 5 / 10 standard deviations of {noise.__name__} noise",
            lambda count, seeds, noise=noise: power(noise, count, seeds),
        )
    sizes = [(2, 2), (2, 5), (5, 3), (24, 5)]
    columns = [
        [errors(make, count, 0.5) for make in situations(count, seeds).values()] for count, seeds in sizes
    ]
    heading = ["Situation", *(f"{count} × {seeds} seeds" for count, seeds in sizes)]
    print(markdown_table([heading, *zip(situations(2, 2), *columns, strict=True)]), end="\n\n")
    wrong = percent(*rates(with_cases(5, 1, 236), round(1000 * scale))[:2])
    found = percent(rates(with_cases(5, 1, 236, lead=0.5), round(200 * scale)).found, digits=0)
    print(f"5 configurations, one seed and 236 cases: {wrong}; a lead of 0.5 is found in {found}%")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="a factor for the number of repeats")
    main(parser.parse_args().scale)
