"""The driver's logic under orders of events that real Ray would take very many runs to produce."""

import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.running.coordinator import Coordinator
from harness.running.messages import Started
from harness.search.agenda import Agenda
from harness.search.reuse import Stock
from harness.sweep.plan import Plan
from harness.tracking.outbox import Outbox
from harness.tracking.reading import read_outbox
from harness.trial.messages import Lost, Result, Update
from lab import Lab

STEPS = [5, 15, 45]


class Shuffler:
    """Plays workers that answer in a random order, and sometimes die."""

    def __init__(self, random, slots, workers, fragile):
        self.random, self.slots, self.workers, self.fragile = random, slots, workers, fragile
        self.trials, self.answers, self.pending = {}, {}, {}

    def cancel_some(self, coordinator):
        coordinator.cancel(turn for turn in coordinator.unfinished() if self.random.random() < 0.2)

    def trial(self, name, job):
        yield Started()
        loss = job.given["x"] + job.seed
        for step in STEPS if job.prune else ():
            if self.fragile and self.random.random() < 0.1:
                yield Lost("killed")
            self.answers[name] = None
            yield Update(rung=(step, loss))
            if not self.answers.pop(name):
                yield Update(result=Result("pruned"))
        yield Update(result=Result("finished", {"loss": loss}))

    def step(self, coordinator):
        """False once there is nothing left to do."""
        while len(self.trials) + len(self.pending) < self.slots and (offer := coordinator.offer()):
            self.pending[offer[0]] = self.trial(*offer)
        if not (self.trials or self.pending):
            return False
        ready = [name for name in self.trials if self.answers.get(name, True) is not None]
        ready += [name for name in self.trials if name in coordinator.cancelled]
        ready += list(self.pending) if len(self.trials) < self.workers else []
        assert ready, "every trial waits for another"
        name = self.random.choice(ready)
        killed = name in self.trials and name in coordinator.cancelled
        if killed and (self.answers.get(name, True) is None or self.random.random() < 0.5):
            message = Lost("cancelled")
        else:
            message = next(self.trials.setdefault(name, self.pending.pop(name, None)))
        if isinstance(message, Lost) or getattr(message, "result", None):
            del self.trials[name]
        for waiting, carry_on in coordinator.receive(name, message).items():
            assert self.answers[waiting] is None
            self.answers[waiting] = carry_on
        return True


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
    pooled=st.integers(1, 2),
    race=st.booleans(),
    interruptions=st.lists(st.integers(1, 80), max_size=3),
    cancelling=st.booleans(),
)
def test_pruned_sweeps_always_end_whole(
    lab, random, xs, seeds, slots, workers, fragile, pooled, race, interruptions, cancelling
):
    shutil.rmtree(lab.out, ignore_errors=True)
    lab.sweep(
        grid={"x": xs, "y": list(range(pooled))},
        pool="y",
        seeds=seeds,
        prune="both" if race else "asha",
        retries=100,
    )
    plan = Plan.load(str(lab.folder / "s.yaml"), [], lab.out)
    for events in [*interruptions, *[50_000] * cancelling, 100_000]:
        cancels = events == 50_000
        known, outbox = read_outbox(lab.out), Outbox(lab.out)
        stock = Stock(plan, known, "")
        outbox.begin(stock.sweep({}))
        agenda = Agenda(plan, outbox.sweep, stock, outbox)
        coordinator = Coordinator(plan, agenda, outbox, lab.out / "work", lab.out / "cache")
        runner = Shuffler(random, slots, workers, fragile)
        while (events := events - 1) and runner.step(coordinator):
            if cancels and random.random() < 0.1:
                runner.cancel_some(coordinator)
        assert not cancels or (events and not coordinator.trials_left())
        coordinator.close()
        outbox.seal()
    known = read_outbox(lab.out)
    assert events and len(known.configurations) == 7 * pooled
    assert len({(record.params["x"], record.pruned_at) for record in known.configurations.values()}) == 7
    for record in known.configurations.values():
        trials = [trial for trial in known.trials.values() if trial.configuration == record.key]
        if race and record.outcome == "pruned":  # a later command may not need a seed that was cancelled
            trials = [trial for trial in trials if trial.outcome != "interrupted"]
        assert len(trials) == record.seeds and (
            record.seeds == seeds or (race and record.outcome == "pruned")
        )
        assert {trial.outcome for trial in trials} == {"pruned" if record.pruned_at else "finished"}
        assert {trial.rungs[-1][0] for trial in trials if trial.rungs} == {record.pruned_at or 45}
        assert record.metrics["loss"]["mean"] == pytest.approx(record.params["x"] + (record.seeds - 1) / 2)
        assert record.outcome == "finished" or record.params["x"] > 0
