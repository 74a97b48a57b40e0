"""The search at one point of the grid: what it has tried, and what it tries next."""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from harness.errors import InputError
from harness.records import ConfigurationRecord, value_of
from harness.search.contender import Observation, seed_costs
from harness.search.reuse import Stock
from harness.sweep.grid import GridPoint
from harness.sweep.plan import Plan
from harness.task.identity import digest

if TYPE_CHECKING:
    from harness.search.samplers import Kind, Space

FEWEST_RESULTS = 4  # for a model
NEIGHBOURS = 20  # tried when a model proposes a known point, before points are drawn at random
DRAWS = 1000  # random draws without a new point, before the space counts as used up
LARGEST_GP = 250  # observations; its time grows with their cube
WIDEST_GP = 20  # dimensions


class Proposal(NamedTuple):
    values: dict[str, Any]
    records: list[ConfigurationRecord]  # one for each grid point of the pool


class Known(NamedTuple):
    observation: Observation
    seeds: int  # a mean over fewer may only have met the easy ones


class Search:
    """Proposes distinct settings up to the budget, counting those of earlier runs."""

    def __init__(self, plan: Plan, pool: Sequence[GridPoint], stock: Stock) -> None:
        self._plan, self.pool, self._stock = plan, pool, stock
        self._axes = {name: plan.sweep.search[name] for name in pool[0].searched}
        self._seen: set[str] = set()
        self._tried: list[dict[str, Any]] = []
        self._refused: list[Observation] = []
        self._number = 0
        self._ahead: Proposal | None = None
        self._startup = min(8, max(5, plan.sweep.proposals // 4))
        self.left = plan.sweep.proposals
        self.seconds = 0.0  # that the last proposal took

    def earlier(self) -> Iterator[Proposal]:
        """What earlier runs proposed, if it is still inside the space."""
        for stored in sorted(self._stock.proposed_in(self.pool[0]), key=lambda record: record.number):
            values = self._values_in(stored.given)
            if self.left and values is not None and (proposal := self._unseen(values)):
                self._number = max(self._number, stored.number)
                yield self._adopt(proposal, stored.number)

    def must_wait(self, ended: int) -> bool:
        """With many slots, half of the budget is held back until there are results to learn from."""
        sweep = self._plan.sweep
        blind = len(self._tried) if ended < FEWEST_RESULTS else len(self._tried) - ended
        return sweep.sampler != "random" and blind >= max(self._startup + 1, sweep.proposals // 2)

    def think_ahead(self, observed: Sequence[Observation]) -> None:
        self._ahead = self._ahead or self._next(observed)

    @property
    def has_thought_ahead(self) -> bool:
        return self._ahead is not None

    def propose(self, observed: Sequence[Observation]) -> Proposal | None:
        proposal, self._ahead = self._ahead or self._next(observed), None
        if not proposal:
            self.left = 0
            return None
        self._number += 1
        return self._adopt(proposal, self._number)

    def _adopt(self, proposal: Proposal, number: int) -> Proposal:
        self._seen.add(proposal.records[0].identity)
        self._tried.append(proposal.values)
        self.left -= 1
        placed = zip(proposal.records, self.pool, strict=True)
        return Proposal(
            proposal.values, [replace(record, cell=at.key, number=number) for record, at in placed]
        )

    def _next(self, observed: Sequence[Observation]) -> Proposal | None:
        began = time.monotonic()
        proposal = next(filter(None, map(self._unseen, self._candidates(observed))), None)
        self.seconds = time.monotonic() - began
        return proposal

    def _candidates(self, observed: Sequence[Observation]) -> Iterator[dict[str, Any]]:
        # Seeded by how far the search has come, so that a continued one doesn't start over.
        seed, suggest = int(digest([self.pool[0].name, self._number])[:7], 16), self._space.suggest
        while self._starts:
            start = self._starts.pop(0)
            if not any(all(tried.get(name, v) == v for name, v in start.items()) for tried in self._tried):
                yield suggest("random", [], seed, start)
        stored = (each.observation for each in self._known)
        known = [*(each for each in stored if each.values not in self._tried), *observed]
        if (kind := self._kind(known)) != "random":
            objectives = len(self._plan.objectives)
            yield (best := suggest(kind, [*self._refused, *known], seed, {}))
            if not self._records(best):  # so that the model learns to avoid it
                self._refused.append(Observation(best, (math.inf,) * objectives, reached=-1))
            for attempt in range(NEIGHBOURS):
                changed = list(best)[(seed + attempt) % len(best)]
                yield suggest("random", [], seed + attempt, {n: v for n, v in best.items() if n != changed})
        for attempt in range(DRAWS):
            yield suggest("random", [], seed + NEIGHBOURS + attempt, {})

    def _kind(self, known: Sequence[Observation]) -> "Kind":
        sweep = self._plan.sweep
        if len(known) < self._startup or sum(bool(each.costs) for each in known) < FEWEST_RESULTS:
            return "random"
        if sweep.sampler != "auto":
            return sweep.sampler
        conditional = any(axis.when.keys() & self._axes for axis in self._axes.values())
        if conditional or self._plan.searches_plugins or len(self._plan.objectives) > 1:
            return "tpe"
        expected = len(known) if sweep.stop.time else max(len(known), sweep.proposals)
        return "gp" if expected <= LARGEST_GP and len(self._axes) <= WIDEST_GP else "tpe"

    @cached_property
    def _space(self) -> "Space":
        from harness.search.samplers import Space

        return Space(self._axes, self._plan.whole, self.pool[0].given)

    @cached_property
    def _starts(self) -> list[dict[str, Any]]:
        """The sweep's, the task's defaults, and the best that the store knows, which costs no trial."""
        defaults = self._plan.defaults(self.pool[0].given, list(self._axes))
        defaults = {name: value for name, value in defaults.items() if self._axes[name].holds(value)}
        own = [
            {name: start[name] for name in start if name in self._axes} for start in self._plan.sweep.start
        ]
        starts = [*(defaults | start for start in own if start), defaults]
        surest_first = sorted(self._known, key=lambda known: (-known.seeds, known.observation.costs))
        starts += [known.observation.values for known in surest_first[:1]]
        return [start for start in starts if start]

    @cached_property
    def _known(self) -> list[Known]:
        """The points of this space at which the store has results that this search didn't ask for."""
        found, identities = [], set(self._seen)
        for stored in self._stock.related():
            values = self._values_in({**stored.params, **stored.given})
            records = [] if values is None or stored.identity in identities else self._records(values)
            if records and values is not None and records[0].identity == stored.identity:
                identities.add(stored.identity)
                if costs := seed_costs(self._plan, [self._stock.finished(record) for record in records]):
                    means = tuple(math.fsum(column) / len(costs) for column in zip(*costs, strict=True))
                    found.append(Known(Observation(values, means), len(costs)))
        return found

    def _values_in(self, stored: Mapping[str, Any]) -> dict[str, Any] | None:
        """None if they lie outside the space."""
        values: dict[str, Any] = {}
        for name, axis in self._axes.items():
            if axis.applies(self.pool[0].given | values):
                values[name] = value_of(stored, name)
                if values[name] is None:
                    values[name] = stored.get(name.partition(".")[2])  # without the plug-in's name
                if not axis.holds(values[name]):
                    return None
        return values

    def _records(self, values: dict[str, Any]) -> list[ConfigurationRecord]:
        try:
            return [self._plan.configuration(point.given | values) for point in self.pool]
        except InputError:  # a combination that the task refuses
            return []

    def _unseen(self, values: dict[str, Any]) -> Proposal | None:
        records = self._records(values)
        return Proposal(values, records) if records and records[0].identity not in self._seen else None
