"""The driver's logic under orders of events that real Ray would take very many runs to produce."""

import shutil
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.running.coordinator import Coordinator
from harness.running.messages import Lost, Started, Update
from harness.search.agenda import Agenda
from harness.sweep.plan import Plan
from harness.tracking.outbox import Outbox
from harness.tracking.reading import read_outbox
from lab import Lab

STEPS = [5, 15, 45]


class Shuffler:
    """Plays workers that answer in a random order, and sometimes die."""

    def __init__(self, random, slots, workers, fragile):
        self.random, self.slots, self.workers, self.fragile = random, slots, workers, fragile
        self.trials, self.answers, self.pending = {}, {}, {}

    @property
    def has_room(self):
        return len(self.trials) + len(self.pending) < self.slots

    def keep_idle_workers(self, keep): ...

    def start(self, name, job):
        self.pending[name] = self.trial(name, job)

    def trial(self, name, job):
        yield Started()
        loss = job.given["x"] + job.seed
        for step in STEPS:
            if self.fragile and self.random.random() < 0.1:
                yield Lost("killed")
            self.answers[name] = None
            yield Update(rung=(step, loss))
            if not self.answers.pop(name):
                yield Update(result={"outcome": "pruned", "metrics": {}})
        yield Update(result={"outcome": "finished", "metrics": {"loss": loss}})

    def answer(self, name, carry_on):
        assert self.answers[name] is None
        self.answers[name] = carry_on

    def poll(self):
        ready = [name for name in self.trials if self.answers.get(name, True) is not None]
        ready += list(self.pending) if len(self.trials) < self.workers else []
        assert ready, "every trial waits for another"
        name = self.random.choice(ready)
        message = next(self.trials.setdefault(name, self.pending.pop(name, None)))
        if isinstance(message, Lost) or getattr(message, "result", None):
            del self.trials[name]
        return [(name, message)]


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    return Lab(tmp_path_factory.mktemp("shuffled"))


@given(
    random=st.randoms(use_true_random=True),
    xs=st.permutations(range(7)),
    seeds=st.integers(1, 4),
    slots=st.integers(1, 6),
    workers=st.integers(1, 6),
    fragile=st.booleans(),
    interruptions=st.lists(st.integers(1, 80), max_size=3),
)
def test_pruned_sweeps_always_end_whole(lab, random, xs, seeds, slots, workers, fragile, interruptions):
    shutil.rmtree(lab.out, ignore_errors=True)
    lab.sweep(grid={"x": xs}, seeds=seeds, prune="asha", retries=100)
    plan = Plan.load(str(lab.folder / "s.yaml"), [], lab.out)
    for events in [*interruptions, 100_000]:
        known, outbox = read_outbox(lab.out), Outbox(lab.out)
        outbox.begin(plan.record({}))
        agenda = Agenda(plan, outbox.sweep, known, outbox)
        coordinator = Coordinator(plan, agenda, outbox, lab.out / "work", lab.out / "cache")
        runner = Shuffler(random, slots, workers, fragile)
        while (events := events - 1) and coordinator.step(runner, False):
            pass
        coordinator.close()
        outbox.seal()
    known = read_outbox(lab.out)
    assert events and len(known.configurations) == 7 and len(known.trials) == 7 * seeds
    for record in known.configurations.values():
        trials = [known.trials[f"{record.key}/{seed}"] for seed in range(seeds)]
        assert Counter(trial.outcome for trial in trials) == {record.outcome: seeds} == record.outcomes
        assert {trial.rungs[-1][0] for trial in trials} == {record.pruned_at or 45}
        assert record.metrics["loss"]["mean"] == pytest.approx(record.params["x"] + (seeds - 1) / 2)
        assert record.outcome == "finished" or record.params["x"] > 0
