"""Contenders that compete with each other, in a search or in a grid that races, and whose turn it is."""

import math
from typing import Any, NamedTuple

from harness.search.contender import Contender, Observation
from harness.search.proposals import Search
from harness.search.race import LEADERS, Scatter, next_to_run
from harness.sweep.schema import Sweep

RESERVED = 0.3  # of `stop.trials`, for the race that ends a search
MOST_RESERVED = 8  # contenders' worth of seeds
FIRST_CHECK = 24  # proposals, at which the leader gets all its seeds, and again whenever they have doubled


class MoreSeeds(NamedTuple):
    contender: Contender
    seeds: int  # that it has then


class Rivalry:
    """The race comes after the proposals, as seeds spent on an early leader would be wasted."""

    def __init__(self, sweep: Sweep, search: Search | None = None, most_trials: float = math.inf) -> None:
        self.search, self._most_trials = search, most_trials
        self._seeds, self._races = len(sweep.seeds), sweep.races
        self._entries: dict[Contender, dict[str, Any]] = {}  # with the values that were searched
        self.held_back = False  # a slot has had to wait for results

    def enter(self, contender: Contender, values: dict[str, Any]) -> None:
        self._entries[contender] = values

    @property
    def is_running(self) -> bool:
        return any(contender.missing for contender in self._entries)

    def next_step(self, in_time: bool) -> Search | MoreSeeds | None:
        """A search stands for its next proposal."""
        search, room = self.search, self._room()
        if not (search and search.left and (in_time or not self._entries)):
            return self._race(room)
        size = len(search.pool)
        if self._races and room - size < self._reserve(size):
            more = self._race(room)
            if more or (self._entries and self.is_running):
                return more
        elif more := self._interim_winner():
            return more
        if room < size * self._seeds:
            return None
        if search.must_wait(ended=sum(not contender.missing for contender in self._entries)):
            self.held_back = True
            return None
        return search

    def _room(self) -> float:
        if self._most_trials == math.inf:
            return math.inf
        return self._most_trials - sum(each.released * len(each.ledgers) for each in self._entries)

    def _reserve(self, size: int) -> float:
        each = size * (self._seeds - 1)
        return max(LEADERS * each, min(RESERVED * self._most_trials, MOST_RESERVED * each))

    def _race(self, room: float) -> MoreSeeds | None:
        alive = [contender for contender in self._entries if contender.costs] if self._races else []
        resting = [
            place
            for place, each in enumerate(alive)
            if not each.missing and 0 < (self._seeds - each.released) * len(each.ledgers) <= room
        ]
        costs = [contender.costs for contender in alive]
        chosen = next_to_run(costs, resting, self._seeds) if resting else None
        return MoreSeeds(alive[chosen[0]], chosen[1]) if chosen else None

    def _interim_winner(self) -> MoreSeeds | None:
        """So that a long search has a result to show while it runs."""
        whole = sum(contender.released == self._seeds for contender in self._entries)
        return (
            self._race(self._room()) if self._races and len(self._entries) >= FIRST_CHECK * 2**whole else None
        )

    def observed(self) -> list[Observation]:
        observations = {
            contender: contender.observation(values) for contender, values in self._entries.items()
        }
        if self._races:
            costs = {each: each.costs for each in self._entries if each.costs}
            scatter = Scatter.of([each for each in costs.values() if len(each) == self._seeds], self._seeds)
            for contender, each in costs.items():
                observations[contender] = observations[contender]._replace(costs=(scatter.expected(each),))
        return list(observations.values())

    def most_trials_left(self, in_time: bool) -> int:
        """Besides those that have been released."""
        search = self.search
        proposed = search.left * len(search.pool) * self._seeds if search and in_time else 0
        alive = (each for each in self._entries if each.costs or each.missing)
        raced = sum((self._seeds - each.released) * len(each.ledgers) for each in alive)
        return int(max(0, min(self._room(), proposed + raced)))
