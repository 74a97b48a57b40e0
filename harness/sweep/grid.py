"""The points of a sweep's grid, and which of them are searched, pooled and carried on together."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter
from typing import Any

from harness.errors import InputError, errors_about
from harness.records import text, value_of
from harness.sweep.schema import Sweep
from harness.task.definition import Params
from harness.task.identity import digest
from harness.task.nesting import spread
from harness.task.parameters import flat_values, names_in_reach, qualified_values, typed
from harness.task.plugins import plugins_in
from harness.task.preflight import Preflight


@dataclass(frozen=True)
class GridPoint:
    """One combination of the grid's values. With a search, it is where Optuna chooses the rest."""

    given: dict[str, Any]
    key: str
    name: str = ""  # like the key, but the same when the data changes
    searched: tuple[str, ...] = ()  # the dimensions that reach its plug-ins
    setting: str = ""  # the same for points that differ only in pooled conditions
    group: str = ""  # the points of a group compete for `then`


def combinations(grids: Sequence[Mapping[str, list[Any]]]) -> Iterator[dict[str, Any]]:
    for grid in grids:
        for values in itertools.product(*grid.values()):
            yield dict(zip(grid, values, strict=True))


class Grid:
    """`conditions` are those that aren't pooled."""

    def __init__(self, sweep: Sweep, preflight: Preflight, conditions: list[str], any_plugin: bool) -> None:
        """`any_plugin` says that the search chooses a plug-in, so that any name may reach one."""
        self._sweep, self._preflight = sweep, preflight
        self._conditions, self._any_plugin = conditions, any_plugin
        order = TopologicalSorter({name: axis.when for name, axis in sweep.search.items()}).static_order()
        self._order = [name for name in order if name in sweep.search]
        self._ends = {name: axis.choices or [axis.low, axis.high] for name, axis in sweep.search.items()}
        points = {point.key: point for point in map(self._point, combinations(sweep.grid))}
        self.points = list(points.values())
        pools = defaultdict(list)
        for point in self.points:
            pools[point.setting or point.key].append(point)
        self.pools = list(pools.values())
        if sweep.pool:
            self._check_balance()
        with errors_about("start"):
            for start in sweep.start:
                self._first_valid(self._around(point.given, start) for point in self.points)

    def _point(self, values: dict[str, Any]) -> GridPoint:
        sweep, content = self._sweep, self._preflight.content
        given = sweep.params | values
        checked = self._preflight(self.sample(given))
        if not (sweep.search or sweep.then or sweep.pool):
            return GridPoint(given, checked.identity)
        reach = names_in_reach(checked.params)
        fixed = self._fixed(checked.params, given)
        free = [*sweep.pool, *(sweep.then.keep_best if sweep.then else ())]
        shown = (given if self._any_plugin else {}) | flat_values(checked.params, given)
        rivalry = {name: value_of(shown, name) for name in [*values, *self._conditions] if name not in free}
        return GridPoint(
            given,
            key=digest(fixed, content),
            name=digest(fixed, lambda path: ""),
            searched=tuple(name for name in self._possible(given) if self._any_plugin or name in reach),
            setting=digest({name: fixed[name] for name in fixed if name not in sweep.pool}, content),
            group=digest(rivalry, content),
        )

    def _possible(self, given: dict[str, Any]) -> list[str]:
        """The dimensions whose `when` can hold, each after those that it depends on."""
        search, possible = self._sweep.search, []
        for name in self._order:
            rules = search[name].when.items()
            if all(
                other in possible or (other in given and given[other] in values) for other, values in rules
            ):
                possible.append(name)
        return possible

    def _active(self, given: dict[str, Any], corner: dict[str, Any]) -> dict[str, Any]:
        values = dict(given)
        for name in self._order:
            if self._sweep.search[name].applies(values):
                values[name] = corner[name]
        return values

    def _fixed(self, params: Params, given: dict[str, Any]) -> dict[str, Any]:
        """The values that the search leaves alone."""
        values = given | typed(params) if self._any_plugin else qualified_values(params)
        leaves = dict(leaf for name, value in values.items() for leaf in spread(name, value, value))
        searched = list(self._sweep.search)
        for plugin in plugins_in(params):
            reaching = (f"{plugin.name}.{name}" for name in self._sweep.search)
            searched += [name for name in reaching if name not in given]
        prefixes = tuple(f"{name}." for name in searched)
        return {name: value for name, value in leaves.items() if not f"{name}.".startswith(prefixes)}

    def _check_balance(self) -> None:
        """Means over different conditions can't be compared."""
        first: dict[str, list[GridPoint]] = {}
        for pool in self.pools:
            rival = first.setdefault(self._posed(pool[0], self._conditions), pool)
            if rival is not pool and self._pooled_values(rival) != self._pooled_values(pool):
                names = ", ".join(self._sweep.pool)
                raise InputError(
                    f"pool: every setting needs the same values of {names}, but those of "
                    f"{text(pool[0].given)} differ from those of {text(rival[0].given)}"
                )

    def _pooled_values(self, pool: list[GridPoint]) -> set[str]:
        return {self._posed(point, self._sweep.pool) for point in pool}

    def _posed(self, point: GridPoint, names: list[str]) -> str:
        values = flat_values(self._preflight(self.sample(point.given)).params, point.given)
        return digest([value_of(values, name) for name in names], self._preflight.content)

    def sample(self, given: dict[str, Any]) -> dict[str, Any]:
        """A valid point of a search, having checked that each end and choice is valid with some other.

        A task may refuse some combinations, such as a window wider than its image. The search skips those.
        """
        valid = given
        for name, values in self._ends.items():
            for value in values:
                valid = self._first_valid([self._around(given, {name: value})])
        return valid

    def _around(self, given: dict[str, Any], held: dict[str, Any]) -> list[dict[str, Any]]:
        """Corners of the search with the `held` values: those in which they apply, if there are any."""
        corners = combinations([self._ends | {name: [value] for name, value in held.items()}])
        points = [self._active(given, corner) for corner in itertools.islice(corners, 256)]
        return [point for point in points if held.keys() <= point.keys()] or points

    def _first_valid(self, candidates: Iterable[list[dict[str, Any]]]) -> dict[str, Any]:
        errors = []
        for candidate in itertools.chain.from_iterable(candidates):
            try:
                self._preflight(candidate)
                return candidate
            except InputError as error:
                errors.append(error)
        raise errors[0]
