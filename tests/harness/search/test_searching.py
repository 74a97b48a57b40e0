"""Racing, stopping and proposing, through the coordinator, with workers that look their costs up."""

import json
import random
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import InputError
from harness.records import outcome_of
from harness.running.coordinator import Coordinator
from harness.search.agenda import Agenda
from harness.search.reuse import Stock
from harness.sweep.plan import Plan
from harness.tracking.outbox import Outbox
from harness.tracking.reading import read_outbox
from harness.trial.messages import Result, Update

TASK = """
from typing import Annotated, Literal
from pydantic import model_validator
from harness import Condition, Metric, Params, task

class Optim(Params):
    name: Literal["adam", "sgd"] = "adam"
    lr: float = 0.1
    momentum: float | None = None
    decay: float = 0

    @model_validator(mode="after")
    def _sensible(self):
        if self.name == "adam" and self.momentum is not None:
            raise ValueError("adam has no momentum")
        return self

class P(Params):
    x: float = 0.25
    sigma: Annotated[float, Condition] = 0
    optim: Optim = Optim(decay=7)

@task(metrics={"loss": Metric("min")})
def fit(params: P, ctx): ...
"""
X = {"x": {"low": -1, "high": 1}}


class Run:
    """One command. `cost` gets a job, and the workers end in a random order."""

    def __init__(self, folder, cost, workers=1, most=10**6, dice=random, **keys):
        (folder / "fit.py").write_text(TASK)
        (folder / "s.yaml").write_text(json.dumps({"task": "fit.py", **keys}))
        plan, outbox = Plan.load(str(folder / "s.yaml"), [], folder / "out"), Outbox(folder / "outbox")
        stock = Stock(plan, read_outbox(outbox.folder), "")
        outbox.begin(stock.sweep({}))
        self.agenda = Agenda(plan, outbox.sweep, stock, outbox)
        coordinator = Coordinator(plan, self.agenda, outbox, folder / "work", folder / "cache")
        self.jobs, running, self.busiest = [], [], 0
        while len(self.jobs) < most:
            while len(running) < workers and (offer := coordinator.offer()):
                running.append(offer)
            if not running:
                assert not coordinator.trials_left()
                break
            self.busiest = max(self.busiest, len(running))
            name, job = running.pop(dice.randrange(len(running)))
            self.jobs.append(job)
            metrics = {} if cost(job) is None else {"loss": float(cost(job))}
            coordinator.receive(name, Update(result=Result(outcome_of(metrics, ["loss"]), metrics)))
        outbox.seal()
        known = read_outbox(outbox.folder)
        self.records = [record for record in known.configurations.values() if record.plan == known.sweep.plan]

    def finished(self, **params):
        found = [r for r in self.records if r.outcome == "finished" and params.items() <= r.params.items()]
        return sorted(found, key=lambda record: record.metrics["loss"]["mean"])


def noisy(job, scatter=0.01):
    x = job.given["x"]
    return (x - 0.5) ** 2 + random.Random(f"{x} {job.seed}").gauss(0, scatter)


@settings(max_examples=25)
@given(
    dice=st.randoms(use_true_random=True),
    seeds=st.integers(2, 6),
    workers=st.integers(1, 8),
    kills=st.lists(st.integers(1, 30), max_size=2),
    searched=st.booleans(),
)
def test_a_race_ends_whole_however_it_is_run(tmp_path_factory, dice, seeds, workers, kills, searched):
    folder = tmp_path_factory.mktemp("race")
    search = {"search": X, "budget": 12, "sampler": "random", "grid": {"sigma": [0, 5]}}
    grid = {"grid": {"sigma": [0, 5], "x": [n / 6 for n in range(12)]}, "prune": "race"}
    keys = {"seeds": seeds, "dice": dice, "workers": workers} | (search if searched else grid)

    def cost(job):
        return noisy(job) + job.given["sigma"]

    runs = [Run(folder, cost, most=most, **keys) for most in [*kills, 10**6, 10**6]]
    trials = Counter((job.given["sigma"], job.given["x"], job.seed) for run in runs for job in run.jobs)
    assert set(trials.values()) == {1} and not runs[-1].jobs
    assert Counter(record.params["sigma"] for record in runs[-1].records) == {0: 12, 5: 12}
    for record in runs[-1].records:
        own = [
            seed for sigma, x, seed in trials if (sigma, x) == (record.params["sigma"], record.params["x"])
        ]
        assert sorted(own) == list(range(record.seeds))
        assert record.outcome == ("finished" if record.seeds == seeds else "pruned")
    for sigma in (0, 5):
        winner, _, *_ = runs[-1].finished(sigma=sigma)
        nearest = min((r.params["x"] - 0.5) ** 2 for r in runs[-1].records if r.params["sigma"] == sigma)
        assert (winner.params["x"] - 0.5) ** 2 < nearest + 0.05


def test_a_race_finds_the_full_grids_winner_for_under_half_its_trials(tmp_path):
    """Seeds differ far more than configurations do, as where each draws its own scene."""
    xs, hits, trials = [n / 20 for n in range(20)], 0, 0
    for repeat in range(40):

        def cost(x, seed, repeat=repeat):
            return (x - 0.5) ** 2 - seed + random.Random(f"{repeat} {x} {seed}").gauss(0, 0.01)

        (folder := tmp_path / str(repeat)).mkdir()
        run = Run(folder, lambda job: cost(job.given["x"], job.seed), grid={"x": xs}, seeds=5, prune="race")
        hits += run.finished()[0].params["x"] == min(
            xs, key=lambda x: sum(cost(x, seed) for seed in range(5))
        )
        trials += len(run.jobs)
    assert hits >= 34 and trials < 40 * 100 / 2


def test_a_first_seed_that_diverges_gets_no_others(tmp_path):
    run = Run(tmp_path, lambda job: job.given["x"] or float("nan"), grid={"x": [0, 1]}, seeds=3, prune="race")
    assert Counter(job.given["x"] for job in run.jobs) == {0: 1, 1: 3}


@pytest.mark.parametrize(("workers", "trials"), [(1, 4), (1, 30), (8, 30)])
def test_stop_bounds_the_trials_and_still_gives_a_winner_with_every_seed(tmp_path, workers, trials):
    keys = {"search": X, "seeds": 4, "stop": {"trials": trials}, "sampler": "tpe", "workers": workers}
    run = Run(tmp_path, noisy, **keys)
    assert trials - 4 < len(run.jobs) <= trials and run.finished()[0].seeds == 4
    assert not Run(tmp_path, noisy, **keys).jobs


def test_a_search_that_is_out_of_time_finishes_its_race(tmp_path):
    run = Run(tmp_path, noisy, search=X, seeds=3, stop={"time": "0.2s"}, sampler="random")
    assert 1 < len(run.records) < 10_000 and [record.seeds for record in run.finished()[:2]] == [3, 3]


def test_the_default_sampler_closes_in_on_the_optimum(tmp_path):
    run = Run(tmp_path, lambda job: noisy(job, scatter=0), search=X, budget=14)
    assert abs(run.finished()[0].params["x"] - 0.5) < 0.01  # 14 random draws do 13% of the time


def test_nested_and_conditional_parameters_start_from_start_and_the_defaults(tmp_path):
    search = {
        "optim.momentum": {"low": 0, "high": 0.99, "when": {"optim.name": "sgd"}},
        "optim.lr": {"low": 1e-5, "high": 1, "log": True},
        "optim.name": {"choices": ["adam", "sgd"]},
    }
    keys = {"search": search, "start": [{"optim.lr": 0.01, "optim.name": "sgd"}], "budget": 20}
    run = Run(tmp_path, lambda job: job.given["optim.lr"], **keys)
    assert [(job.given["optim.lr"], job.given["optim.name"]) for job in run.jobs[:2]] == [
        (0.01, "sgd"),
        (0.1, "adam"),
    ]
    for record in run.records:
        assert (record.params["optim.name"] == "sgd") == (record.params["optim.momentum"] is not None)
        assert record.params["optim.decay"] == 7
    assert len(run.records) == 20
    assert len(Run(tmp_path, lambda job: job.given["optim.lr"], **keys | {"budget": 22}).jobs) == 2


def test_more_slots_than_proposals_leave_half_of_them_to_learn(tmp_path):
    run = Run(tmp_path, noisy, workers=64, search=X, budget=20, sampler="tpe")
    assert run.busiest == 10 and "some slots waited" in next(iter(run.agenda.notes))
    assert Run(tmp_path, noisy, workers=64, search=X, budget=60, sampler="random").busiest == 40


def test_what_followed_from_an_earlier_winner_leaves_the_sweep(tmp_path):
    keys = {"grid": {"x": [0, 1]}, "then": {"keep_best": "x", "seeds": [9]}}
    for cost, winner in [(lambda job: job.given["x"] or None, 1), (lambda job: job.given["x"], 0)]:
        assert [r.params["x"] for r in Run(tmp_path, cost, **keys).records if r.phase == "reports"] == [
            winner
        ]


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"search": X, "start": {"x": 5}}, "start: x must be a value that its search can choose, got 5"),
        (
            {
                "search": {
                    "optim.momentum": {"choices": [None, 1]},
                    "optim.name": {"choices": ["adam", "sgd"]},
                },
                "start": {"optim.momentum": 1, "optim.name": "adam"},
            },
            "start: optim: adam has no momentum",
        ),
        ({"search": X, "start": {"sigma": 0}}, "unknown searched parameter 'sigma'"),
        ({"search": X, "stop": {"time": "soon"}}, "a time like 90s"),
        ({"search": X, "stop": {"trials": 2}, "seeds": 3}, "takes 3, got 2"),
        ({"stop": {"trials": 2}}, "belongs to a search"),
        ({"search": {"optim.lrr": X["x"]}}, "Did you mean 'optim.lr'"),
        (
            {"search": {"x": X["x"] | {"when": {"optim.name": "sgd"}}}},
            "when: unknown parameter of this sweep",
        ),
        ({"search": {"x": {"choices": [1], "when": {"x": 1}}}}, "goes round in a circle"),
        ({"prune": "rcae"}, "Did you mean 'race'"),
    ],
)
def test_a_search_that_cannot_be_meant_is_refused(tmp_path, keys, said):
    with pytest.raises(InputError, match=said):
        Run(tmp_path, noisy, **keys)
