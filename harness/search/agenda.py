"""Which trial comes next: the grid or its searches, and after them `then`."""

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from harness.records import ConfigurationRecord, SweepRecord
from harness.results.ranking import rank
from harness.search.asha import Rungs
from harness.search.contender import Contender
from harness.search.ledger import Ledger
from harness.search.reuse import Stock
from harness.sweep.grid import GridPoint
from harness.sweep.plan import Plan
from harness.task.identity import digest
from harness.tracking.outbox import Outbox

if TYPE_CHECKING:
    from harness.search.proposals import Search


class Turn(NamedTuple):
    """A trial that is due."""

    contender: Contender
    ledger: Ledger
    seed: int


class Agenda:
    """Without an outbox it records nothing, and shows what a run would do."""

    def __init__(self, plan: Plan, sweep: SweepRecord, stock: Stock, outbox: Outbox | None) -> None:
        self._plan, self._sweep, self._stock, self._outbox = plan, sweep, stock, outbox
        prune = plan.sweep.prune
        rules = [plan.objectives, prune and prune.model_dump(), plan.conditions, plan.sweep.pool]
        self._rules = digest(rules)[:12] if prune else ""
        self._rungs: dict[object, Rungs] = {}  # by who competes on them
        self._queue: deque[Turn] = deque()
        self._open: dict[str, Contender] = {}
        self._complete: dict[str, ConfigurationRecord] = {}
        self.results: dict[str, ConfigurationRecord] = {}  # of each contender that has ended, in that order
        self.reused = 0
        self.notes: list[str] = []
        self._groups: dict[str, dict[str, list[dict[str, Any]]]] = defaultdict(dict)  # each rival's values
        self._searches: deque[Search] = deque()
        self._askers: dict[str, list[Search]] = defaultdict(list)
        self._carried = plan.sweep.then is None
        for pool in plan.pools:
            if pool[0].searched:
                self._begin_search(pool)
            else:
                records = [plan.configuration(point.given) for point in pool]
                self._admit(records, pool[0].group, rivals=records[0].posed(plan.conditions))
        self._carry_on()

    def _begin_search(self, pool: Sequence[GridPoint]) -> None:
        from harness.search.proposals import Search

        search = Search(self._plan, pool, self._stock.proposed_in(pool[0]))
        for records in search.earlier():
            self._admit(records, search.group, search, search)
        if search.left:
            self._searches.append(search)

    def _admit(
        self, asked: Sequence[ConfigurationRecord], group: str, rivals: object, search: "Search | None" = None
    ) -> None:
        """A contender is pruned against those that were admitted with equal `rivals`, if it has any."""
        place = {"plan": self._sweep.plan, "setup": self._sweep.setup, "pool_size": len(asked)}
        claims = [self._stock.claim(replace(record, **place)) for record in asked]  # type: ignore[arg-type]
        key = claims[0].record.key
        if not self._carried:
            self._groups[group][key] = [record.given for record in asked]
        if search:
            self._askers[key].append(search)
        if key in self._complete:
            self._meet_again(key, asked[0])
        elif key not in self._open:
            ledgers = [Ledger(claim, self._plan, self._outbox) for claim in claims]
            self._begin(Contender(ledgers, self._rungs_of(rivals), self._rules))

    def _meet_again(self, key: str, asked: ConfigurationRecord) -> None:
        record = self._complete[key]
        if (record.phase, asked.phase) == ("chooses", "reports"):
            self._complete[key] = replace(record, phase="both", changed_ms=record.changed_ms + 1)
            if self._outbox:
                self._outbox.append(self._complete[key])
        self._tell(key)

    def _rungs_of(self, rivals: object) -> Rungs | None:
        if (prune := self._plan.sweep.prune) and rivals is not None and rivals not in self._rungs:
            self._rungs[rivals] = Rungs(prune, next(iter(self._sweep.objectives.values())))
        return self._rungs.get(rivals)

    def _begin(self, contender: Contender) -> None:
        self._open[contender.key] = contender
        contender.take_over()
        for ledger in contender.ledgers:
            self.reused += len(ledger.done)
            self._queue.extend(Turn(contender, ledger, seed) for seed in ledger.missing)
        if not contender.missing:
            self._close(contender)

    def has_next(self) -> bool:
        """Optuna is asked only now, when there is a worker for its answer, so that it knows the most."""
        while not self._queue and self._searches:
            search = self._searches.popleft()
            if records := search.propose():
                self._admit(records, search.group, search, search)
            if search.left:
                self._searches.append(search)
            self._carry_on()
        return bool(self._queue)

    def take(self) -> Turn | None:
        return self._queue.popleft() if self.has_next() else None

    def put_back(self, turn: Turn) -> None:
        self._queue.appendleft(turn)

    def finish(self, contender: Contender) -> None:
        self._close(contender)
        self._carry_on()

    def _close(self, contender: Contender) -> None:
        del self._open[contender.key]
        self._complete.update((ledger.record.key, ledger.record) for ledger in contender.ledgers)
        self.results[contender.key] = contender.result()
        self._tell(contender.key)

    def _tell(self, key: str) -> None:
        for search in self._askers.pop(key, ()):
            search.tell(self.results[key])

    def _carry_on(self) -> None:
        if self._carried or self._open or self._searches:
            return
        self._carried = True
        for rivals in self._groups.values():
            records = [self.results[key] for key in rivals]
            winner = rank(records, self._sweep.objectives)[0]
            if any(record.outcome == "failed" for record in records):
                self.notes.append(f"`then` chose {winner.label} while a rival of it had failed")
            if winner.outcome != "finished":
                self.notes.append(
                    f"`then` leaves out {winner.label} and its rivals, as none of them finished"
                )
                continue
            for chosen in rivals[winner.key]:
                for given in self._plan.followers(chosen):
                    self._admit([self._plan.follower(given)], "", rivals=None)

    def trials_left(self) -> int:
        """At most this many, besides those that have been handed out."""
        sweep = self._plan.sweep
        unproposed = sum(search.left * len(search.pool) for search in self._searches) * len(sweep.seeds)
        later = 0 if self._carried else self._plan.followers_planned * len(sweep.later_seeds)
        return len(self._queue) + unproposed + later

    def probe(self, count: int) -> None:
        """Next try one seed each of the last configuration, and of others from all over the grid."""
        firsts = {turn.ledger.record.key: turn for turn in reversed(self._queue)}
        keys = [*list(firsts)[:1], *sorted(firsts)[:count]]  # a key is a hash, so its order is arbitrary
        self._queue = deque(dict.fromkeys([*(firsts[key] for key in keys), *self._queue]))

    def _begun(self) -> list[Ledger]:
        return [ledger for each in self._open.values() for ledger in each.ledgers if ledger.record.changed_ms]

    def interrupt(self) -> None:
        """Leave no configuration recorded as running."""
        for ledger in self._begun():
            ledger.publish("interrupted")

    def records(self) -> Iterable[ConfigurationRecord]:
        return [*self._complete.values(), *(ledger.record for ledger in self._begun())]
