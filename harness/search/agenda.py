"""Which trial comes next: the grid or its searches, and after them `then`."""

from collections import defaultdict, deque
from collections.abc import Iterable
from typing import TYPE_CHECKING

from harness.records import ConfigurationRecord, SweepRecord
from harness.results.ranking import rank
from harness.search.asha import Climb, Ladder
from harness.search.ledger import Ledger
from harness.search.reuse import Stock
from harness.sweep.plan import Plan
from harness.task.identity import digest
from harness.tracking.outbox import Outbox

if TYPE_CHECKING:
    from harness.search.proposals import Search


class Agenda:
    """Without an outbox it records nothing, and shows what a run would do."""

    def __init__(self, plan: Plan, sweep: SweepRecord, stock: Stock, outbox: Outbox | None) -> None:
        self._plan, self._sweep, self._stock, self._outbox = plan, sweep, stock, outbox
        prune = plan.sweep.prune
        self.pruning = digest([plan.objectives, prune.model_dump()])[:12] if prune else ""
        self._queue: deque[tuple[Ledger, int]] = deque()
        self.open: dict[str, Ledger] = {}
        self.complete: dict[str, ConfigurationRecord] = {}
        self.reused = 0
        self.notes: list[str] = []
        self._groups: dict[str, list[str]] = defaultdict(list)
        self._searches: deque[tuple[Search, str, Ladder | None]] = deque()
        self._askers: dict[str, list[Search]] = defaultdict(list)
        self._carried = plan.sweep.then is None
        if plan.sweep.search:
            self._begin_searches()
        else:
            ladder = self._ladder()
            for cell in plan.cells:
                self._admit(plan.configuration(cell.given), cell.group, ladder)
        self._carry_on()

    def _ladder(self) -> Ladder | None:
        prune = self._plan.sweep.prune
        return Ladder(prune, next(iter(self._sweep.objectives.values()))) if prune else None

    def _begin_searches(self) -> None:
        from harness.search.proposals import Search

        for cell in self._plan.cells:
            search, ladder = Search(self._plan, cell, self._stock.proposed_in(cell)), self._ladder()
            for record in search.earlier():
                self._admit(record, cell.group, ladder, search)
            if search.left:
                self._searches.append((search, cell.group, ladder))

    def _admit(
        self, asked: ConfigurationRecord, group: str, ladder: Ladder | None, search: "Search | None" = None
    ) -> None:
        claim = self._stock.claim(asked)
        record, stored, seeds = claim.record, claim.stored, self._plan.sweep.seeds
        self._groups[group].append(record.key)
        if search:
            self._askers[record.key].append(search)
        if record.key in self.complete:
            self._tell(self.complete[record.key])
        if record.key in self.complete or record.key in self.open:
            return
        record.plan, record.setup = self._sweep.plan, self._sweep.setup
        if stored and not record.cell:  # a search can be continued after a grid has used its points
            record.cell, record.number = stored.cell, stored.number
        climb = Climb(ladder, len(seeds)) if ladder else None
        ledger = self.open[record.key] = Ledger(claim, self._plan, climb, self._outbox)
        ledger.reuse(claim, self.pruning)
        self.reused += len(ledger.done)
        self._queue.extend((ledger, seed) for seed in ledger.missing)
        if ledger.complete:
            self._close(ledger)

    def has_next(self) -> bool:
        """Optuna is asked only now, when there is a worker for its answer, so that it knows the most."""
        while not self._queue and self._searches:
            search, group, ladder = self._searches.popleft()
            if record := search.propose():
                self._admit(record, group, ladder, search)
            if search.left:
                self._searches.append((search, group, ladder))
            self._carry_on()
        return bool(self._queue)

    def take(self) -> tuple[Ledger, int] | None:
        return self._queue.popleft() if self.has_next() else None

    def put_back(self, ledger: Ledger, seed: int) -> None:
        self._queue.appendleft((ledger, seed))

    def finish(self, ledger: Ledger) -> None:
        self._close(ledger)
        self._carry_on()

    def _close(self, ledger: Ledger) -> None:
        del self.open[ledger.record.key]
        self.complete[ledger.record.key] = ledger.record
        self._tell(ledger.record)

    def _tell(self, record: ConfigurationRecord) -> None:
        for search in self._askers.pop(record.key, ()):
            search.tell(record)

    def _carry_on(self) -> None:
        if self._carried or self.open or self._searches:
            return
        self._carried = True
        ladders: dict[int, Ladder | None] = defaultdict(self._ladder)
        for keys in list(self._groups.values()):
            records = [self.complete[key] for key in keys]
            winner = rank(records, self._sweep.objectives)[0]
            if any(record.outcome == "failed" for record in records):
                self.notes.append(f"`then` chose {winner.label} while a rival of it had failed")
            if winner.outcome != "finished":
                self.notes.append(
                    f"`then` leaves out {winner.label} and its rivals, as none of them finished"
                )
                continue
            # Winners compete with each other under the same values of the second grid, not across them.
            for position, given in enumerate(self._plan.followers(winner.given)):
                self._admit(self._plan.configuration(given), "", ladders[position])

    def trials_left(self) -> int:
        """At most this many, besides those that have been handed out."""
        unknown = sum(search.left for search, _, _ in self._searches)
        if not self._carried:
            unknown += self._plan.followers_planned
        return len(self._queue) + unknown * len(self._plan.sweep.seeds)

    def probe(self, count: int) -> None:
        """Next try one seed each of the last configuration, and of others from all over the grid."""
        firsts = {item[0].record.key: item for item in reversed(self._queue)}
        keys = [*list(firsts)[:1], *sorted(firsts)[:count]]  # a key is a hash, so its order is arbitrary
        self._queue = deque(dict.fromkeys([*(firsts[key] for key in keys), *self._queue]))

    def records(self) -> Iterable[ConfigurationRecord]:
        begun = (ledger.record for ledger in self.open.values() if ledger.record.changed_ms)
        return [*self.complete.values(), *begun]
