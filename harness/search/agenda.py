"""Which trial comes next: the grid or its searches, their races, and after them `then`."""

import math
import time
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from harness.records import ConfigurationRecord, SweepRecord
from harness.search.asha import Rungs
from harness.search.contender import Contender
from harness.search.ledger import Ledger
from harness.search.proposals import Proposal, Search
from harness.search.reuse import Stock
from harness.search.rivalry import MoreSeeds, Rivalry
from harness.search.winners import Groups
from harness.sweep.grid import GridPoint
from harness.sweep.plan import Plan
from harness.tracking.outbox import Outbox

PATIENCE = 0.02  # the share of its time that a worker may wait for a proposal that knows the latest result
HELD_BACK = (
    "some slots waited, so that half of the search's proposals could learn from results. "
    "A larger budget, or sampler=random, keeps them all busy"
)


class Turn(NamedTuple):
    """A trial that is due."""

    contender: Contender
    ledger: Ledger
    seed: int


class Agenda:
    """Without an outbox it records nothing, and shows what a run would do."""

    def __init__(self, plan: Plan, sweep: SweepRecord, stock: Stock, outbox: Outbox | None) -> None:
        self._plan, self._sweep, self._stock, self._outbox = plan, sweep, stock, outbox
        self._queue: deque[Turn] = deque()
        self._contenders: dict[str, Contender] = {}  # by the key of each of their configurations
        self._running: set[Contender] = set()
        self._rungs: dict[object, Rungs] = {}  # by who competes on them
        self._rivalries: dict[Rivalry, bool] = {}  # those that aren't over, and whether each has had news
        self._entered: dict[Contender, list[Rivalry]] = defaultdict(list)
        self._groups = Groups(plan) if plan.sweep.then else None
        self._deadline: float | None = None
        self.results: list[ConfigurationRecord] = []  # of the contenders, as they come to rest
        self.reused = 0
        self.notes: dict[str, None] = {}
        races: dict[object, Rivalry] = defaultdict(lambda: Rivalry(plan.sweep))
        for pool in plan.pools:
            if pool[0].searched:
                self._begin_search(pool)
                continue
            records = [plan.configuration(point.given) for point in pool]
            condition = records[0].posed(plan.conditions)
            rivalry = races[pool[0].group if plan.sweep.then else condition] if plan.sweep.races else None
            self._enter(Proposal({}, records), pool[0].group, condition, rivalry)
        self._settle(list(self._rivalries))

    def _begin_search(self, pool: Sequence[GridPoint]) -> None:
        search = Search(self._plan, pool, self._stock)
        rivalry = Rivalry(self._plan.sweep, search, self._plan.trials_per_search)
        self._rivalries[rivalry] = True
        for proposal in search.earlier():
            self._enter(proposal, pool[0].group, rivalry, rivalry)

    def _enter(self, proposal: Proposal, group: str, rivals: object, rivalry: Rivalry | None) -> None:
        """A contender is pruned against those that have entered with equal `rivals`."""
        if (asha := self._plan.sweep.asha) and rivals not in self._rungs:
            self._rungs[rivals] = Rungs(asha, next(iter(self._sweep.objectives.values())))
        contender = self._admit(proposal.records, self._rungs.get(rivals), self._plan.sweep.races)
        if self._groups:
            self._groups.add(group, contender, proposal.records)
        if rivalry:
            rivalry.enter(contender, proposal.values)
            self._entered[contender].append(rivalry)
            self._rivalries[rivalry] = True

    def _admit(self, asked: Sequence[ConfigurationRecord], rungs: Rungs | None, races: bool) -> Contender:
        sweep = self._sweep
        placed = [
            replace(record, plan=sweep.plan, setup=sweep.setup, pool_size=len(asked)) for record in asked
        ]
        claims = [self._stock.claim(record) for record in placed]
        if known := self._contenders.get(claims[0].record.key):
            return known
        ledgers = [Ledger(claim, self._plan, self._outbox) for claim in claims]
        contender = Contender(self._plan, ledgers, rungs, races)
        self._contenders.update((claim.record.key, contender) for claim in claims)
        contender.take_over()
        self.reused += sum(len(ledger.done) for ledger in ledgers)
        self._set_going(contender)
        return contender

    def _set_going(self, contender: Contender) -> None:
        self._running.add(contender)
        for ledger in contender.ledgers:
            self._queue.extend(Turn(contender, ledger, seed) for seed in ledger.due())
        if not contender.missing:
            self._rest(contender)

    def _rest(self, contender: Contender) -> None:
        self._running.remove(contender)
        contender.rest()
        self.results.append(contender.result)
        self._rivalries.update((rivalry, True) for rivalry in self._entered.get(contender, ()))

    def finish(self, contender: Contender) -> None:
        """All the trials that it was given have ended."""
        self._rest(contender)
        self._settle(self._entered.get(contender, ()))

    def _settle(self, rivalries: Iterable[Rivalry]) -> None:
        """Drop those that are over and, once all are, carry on with `then`."""
        for rivalry in rivalries:
            if not rivalry.is_running and not rivalry.next_step(self._in_time):
                self._rivalries.pop(rivalry, None)
        if self._groups and not (self._rivalries or self._running):
            groups, self._groups = self._groups, None
            followers, notes = groups.followers()
            self.notes.update(dict.fromkeys(notes))
            for record in followers:
                contender = self._admit([record], rungs=None, races=False)
                self._report(contender, record)
            self._disown(self._stock.unclaimed(self._sweep.plan))

    def _report(self, contender: Contender, asked: ConfigurationRecord) -> None:
        """A configuration that has chosen may have to report too, with all its seeds."""
        for ledger in contender.ledgers:
            if (ledger.record.identity, ledger.record.phase) == (asked.identity, "chooses"):
                ledger.also_report()
        if contender not in self._running and contender.costs and contender.released < len(self._sweep.seeds):
            self._give(MoreSeeds(contender, len(self._sweep.seeds)))

    def _disown(self, records: Iterable[ConfigurationRecord]) -> None:
        """What followed from an earlier winner belongs to an earlier version of the sweep."""
        for record in records:
            if self._outbox:
                self._outbox.append(replace(record, plan=f"{record.plan}-earlier"))

    def _give(self, more: MoreSeeds) -> None:
        more.contender.release(more.seeds)
        self._set_going(more.contender)

    @property
    def _in_time(self) -> bool:
        return self._deadline is None or time.monotonic() < self._deadline

    def has_next(self) -> bool:
        """A rivalry is asked only now, when there is a worker for its answer, so that it knows the most."""
        while not self._queue and (rivalry := self._next_rivalry()):
            del self._rivalries[rivalry]  # so that it goes to the back
            self._rivalries[rivalry] = self._step(rivalry)
            if rivalry.held_back:
                self.notes[HELD_BACK] = None
            if not self._queue:
                self._settle([rivalry])
        return bool(self._queue)

    def _next_rivalry(self) -> Rivalry | None:
        return next((rivalry for rivalry, has_news in self._rivalries.items() if has_news), None)

    def _step(self, rivalry: Rivalry) -> bool:
        """False if it has to wait for a result."""
        step = rivalry.next_step(self._in_time)
        if isinstance(step, MoreSeeds):
            self._give(step)
        elif step and (proposal := step.propose(rivalry.observed())):
            self._enter(proposal, step.pool[0].group, rivalry, rivalry)
        return step is not None

    def think_ahead(self, trial_s: float) -> None:
        """While every worker is busy, prepare a proposal that one would otherwise wait for too long."""
        rivalry = None if self._queue else self._next_rivalry()
        if rivalry and (search := rivalry.search) and not search.has_thought_ahead:
            worth_it = PATIENCE * trial_s < search.seconds < trial_s
            if worth_it and rivalry.next_step(self._in_time) is search:
                search.think_ahead(rivalry.observed())

    def take(self) -> Turn | None:
        if self._deadline is None:
            self._deadline = time.monotonic() + (self._plan.sweep.stop.time or math.inf)
        return self._queue.popleft() if self.has_next() else None

    def queued(self) -> list[Turn]:
        return list(self._queue)

    def put_back(self, turn: Turn) -> None:
        self._queue.appendleft(turn)

    def trials_left(self) -> int:
        """At most this many, besides those that have been handed out."""
        unreleased = sum(rivalry.most_trials_left(self._in_time) for rivalry in self._rivalries)
        later = self._plan.followers_planned * len(self._plan.sweep.later_seeds) if self._groups else 0
        return len(self._queue) + unreleased + later

    def probe(self, count: int) -> None:
        """Next try one seed each of the last configuration, and of others from all over the grid."""
        firsts = {turn.ledger.record.key: turn for turn in reversed(self._queue)}
        keys = [*list(firsts)[:1], *sorted(firsts)[:count]]  # a key is a hash, so its order is arbitrary
        self._queue = deque(dict.fromkeys([*(firsts[key] for key in keys), *self._queue]))

    def interrupt(self) -> None:
        """Leave no configuration recorded as running."""
        for ledger in (ledger for contender in self._running for ledger in contender.ledgers):
            ledger.publish("interrupted")

    def records(self) -> list[ConfigurationRecord]:
        ledgers = (ledger for each in dict.fromkeys(self._contenders.values()) for ledger in each.ledgers)
        return [ledger.record for ledger in ledgers if ledger.record.changed_ms]
